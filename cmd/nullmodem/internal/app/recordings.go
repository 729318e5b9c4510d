package app

import (
	"path/filepath"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
)

// maxRecordings is how many of the newest are listed.
const maxRecordings = 500

// Recording describes a past match.
type Recording struct {
	File    string    `json:"file"`
	Game    string    `json:"game"`
	Room    string    `json:"room"`
	Players []string  `json:"players"`
	Began   time.Time `json:"began"`
	Seconds int       `json:"seconds"`
}

// Recordings lists the newest recordings in the home folder.
func (a *App) Recordings() ([]Recording, error) {
	files, err := recording.List(play.RecordingsDir(a.Play.Dir))
	list := []Recording{}
	for _, file := range files[:min(len(files), maxRecordings)] {
		if h, err := recording.Summarize(file.Path); err == nil {
			list = append(list, Recording{
				File: filepath.Base(file.Path), Game: h.Title, Room: h.Room, Players: withoutRepeats(h.Players),
				Began: h.Began, Seconds: int(h.Length.Round(time.Second).Seconds()),
			})
		}
	}
	return list, err
}

// RecordingPath returns the path of a [Recording.File]. It never leads out of their folder.
func (a *App) RecordingPath(file string) string {
	return filepath.Join(play.RecordingsDir(a.Play.Dir), filepath.Base(file))
}
