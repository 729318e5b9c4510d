package page

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
)

// This file has the page's saves and states. Their files and pictures are too large for the
// socket, and go by plain requests.

// These are as web/parts/states.js and saves.js describe them.
type (
	stateView struct {
		File      string    `json:"file"`
		Hash      string    `json:"hash"`
		Game      string    `json:"game"`
		Time      time.Time `json:"time"`
		Players   []string  `json:"players"`
		Automatic bool      `json:"automatic"`
		Picture   bool      `json:"picture"`
		Problem   string    `json:"problem"`
	}
	savesView struct {
		States []stateView       `json:"states"`
		Saves  []play.ListedSave `json:"saves"`
	}
)

func (s *Server) viewState(state play.ListedState) stateView {
	view := stateView{
		File: filepath.Base(state.Path), Hash: state.Setup.Hash, Game: state.Setup.Title, Time: state.Time, Players: []string{},
		Automatic: state.Automatic, Picture: state.HasPicture, Problem: errorText(state.Problem),
	}
	for _, person := range state.Seats {
		isMe := s.app.Node != nil && person.ID == s.app.Node.ID()
		if person.Name != "" && !isMe && !slices.Contains(view.Players, person.Name) {
			view.Players = append(view.Players, person.Name)
		}
	}
	return view
}

// describeStops adds the states from which rooms can be continued, and that of the room's next
// game. They change only as a game ends, so the disk is read only then.
func (s *Server) describeStops(sections map[string]any, now app.Status) {
	sections["nextState"] = nil
	sections["hasStates"] = now.Offline && !now.Replay && now.Ended == "" || now.Session != nil && now.Session.HasStates()
	playing := now.Offline
	if now.Session != nil {
		playing = now.Session.Status().Playing
		if next := now.Session.NextState(); next != nil {
			sections["nextState"] = s.viewState(play.ListedState{State: next})
		}
	}
	if occasion := fmt.Sprint(now.Number, playing); occasion != s.stopsFor {
		s.stopsFor, sections["stops"] = occasion, []stateView{}
		if !playing {
			sections["stops"] = viewAll(s.app.Play.Stops(), s.viewState)
		}
	}
}

// listSaves lists a game's states and saves, or with no game the states of the running one.
func listSaves(s *Server, c command) (any, error) {
	if c.Game == "" {
		hash, err := s.app.RunningGame()
		return savesView{States: viewAll(s.app.Play.States(hash), s.viewState)}, err
	}
	game, err := s.app.LoadGame(c.Game)
	if err != nil {
		return nil, err
	}
	return savesView{viewAll(s.app.Play.States(c.Game), s.viewState), s.app.Play.Saves(game)}, nil
}

func (c command) locals() int { return min(max(c.Locals, 1), maxLocals) }

func (s *Server) handleFiles(mux router) {
	mux.Handle("GET /files/1/picture", s.fileHandler(func(r *http.Request) (string, []byte, error) {
		return s.readState(r, play.StatePicture)
	}))
	mux.Handle("GET /files/1/state", s.fileHandler(func(r *http.Request) (string, []byte, error) {
		return s.readState(r, os.ReadFile)
	}))
	mux.Handle("GET /files/1/save", s.fileHandler(func(r *http.Request) (string, []byte, error) {
		return s.app.ExportSave(r.URL.Query().Get("game"), r.URL.Query().Get("path"))
	}))
	mux.Handle("POST /files/1/import", s.fileHandler(s.importFile))
}

// fileHandler answers a request that has the token with a file, or with the text of an error.
func (s *Server) fileHandler(get func(*http.Request) (name string, data []byte, err error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !same(r.URL.Query().Get("token"), s.guard.token) {
			refuseToken(w)
			return
		}
		name, data, err := get(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		kind := "application/octet-stream"
		if http.DetectContentType(data) == "image/png" {
			kind = "image/png"
		}
		w.Header().Set("Content-Type", kind)
		w.Header().Set("File-Name", url.PathEscape(name))
		_, _ = w.Write(data) // a page that has gone needs none
	})
}

func (s *Server) readState(r *http.Request, read func(path string) ([]byte, error)) (name string, data []byte, err error) {
	path, err := s.app.Play.StatePath(r.URL.Query().Get("file"))
	if err == nil {
		data, err = read(path)
	}
	return filepath.Base(path), data, err
}

func (s *Server) importFile(r *http.Request) (string, []byte, error) {
	query := r.URL.Query()
	if r.ContentLength < 0 {
		return "", nil, errors.New("a file must come with its length")
	}
	if r.ContentLength > emu.MaxState {
		return "", nil, fmt.Errorf("%.200q is over the limit of %d MiB for a save or a state", query.Get("name"), emu.MaxState>>20)
	}
	data, err := io.ReadAll(r.Body)
	if err != nil {
		return "", nil, err
	}
	return "", nil, s.app.Import(query.Get("game"), query.Get("name"), data)
}
