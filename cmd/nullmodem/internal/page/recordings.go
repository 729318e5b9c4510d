package page

import (
	"context"
	"path/filepath"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
)

// maxRecordings is how many of the newest the page lists.
const maxRecordings = 500

type recordingView struct {
	File    string    `json:"file"`
	Game    string    `json:"game"`
	Room    string    `json:"room"`
	Players []string  `json:"players"`
	Began   time.Time `json:"began"`
	Seconds int       `json:"seconds"`
}

func (s *Server) recordings(command) (any, error) {
	files, err := recording.List(play.RecordingsDir(s.config.Play.Dir))
	views := []recordingView{}
	for _, file := range files[:min(len(files), maxRecordings)] {
		if h, err := recording.Summarize(file.Path); err == nil {
			views = append(views, recordingView{
				File: filepath.Base(file.Path), Game: h.Title, Room: h.Room, Players: withoutRepeats(h.Players),
				Began: h.Began, Seconds: int(h.Length.Round(time.Second).Seconds()),
			})
		}
	}
	return views, err
}

func (s *Server) replay(c command) error {
	path := filepath.Join(play.RecordingsDir(s.config.Play.Dir), filepath.Base(c.Path))
	return s.begin(Activity{
		Busy:  "Opening the recording…",
		Alone: func(ctx context.Context, config play.Config) error { return play.Replay(ctx, config, path, nil) },
	}, false)
}
