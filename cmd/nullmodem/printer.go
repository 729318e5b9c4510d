package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/printable"
	"github.com/nullmodem-net/nullmodem/node"
)

// fields are those of an event, beside its name.
type fields map[string]any

// printer says what happens: to a script as JSON lines, or to a person.
type printer struct {
	mu             sync.Mutex
	stdout, stderr io.Writer
	json           bool
	delay          *int     // as a person was last told it
	cheats         []string // likewise
}

// event prints an event. text is for a person, who is spared events without one.
func (p *printer) event(name string, values fields, text ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.json {
		for _, line := range text {
			fmt.Fprintln(p.stdout, printable.Text(line))
		}
		return
	}
	all := fields{"event": name}
	maps.Copy(all, values)
	_ = json.NewEncoder(p.stdout).Encode(all) // with the reader gone there is nobody to tell
}

// warn tells of trouble that the program lives with.
func (p *printer) warn(text string) {
	p.event("warning", fields{"text": text})
	p.note("warning: " + text)
}

// note prints a line on standard error, where a script's user sees it too.
func (p *printer) note(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintln(p.stderr, "nullmodem:", printable.Text(text))
}

// delayNews spares a person a delay that wavers by a frame.
func (p *printer) delayNews(frames int) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.delay != nil && max(frames-*p.delay, *p.delay-frames) < 2 {
		return nil
	}
	p.delay = &frames
	return []string{fmt.Sprintf("Input delay: %d frame(s).", frames)}
}

// report prints what happened to a game.
func (p *printer) report(e play.Event) {
	name := string(e.Kind)
	switch e.Kind {
	case play.Knocking:
		p.event(name, fields{"seconds": node.KnockFor.Seconds()},
			fmt.Sprintf("You have knocked. Waiting up to %.0f minutes for somebody in the room to let you in; Ctrl-C gives up.", node.KnockFor.Minutes()))
	case play.Started:
		text := fmt.Sprintf("Playing as player %d.", e.Seat+1)
		if e.Seat < 0 {
			text = fmt.Sprintf("Following the game from frame %d.", e.Frame)
		}
		p.event(name, fields{"seat": e.Seat, "frame": e.Frame}, text)
	case play.Seat:
		text := fmt.Sprintf("Frame %d: player %d's seat is handed to the game.", e.Frame, e.Seat+1)
		if e.Playing {
			text = fmt.Sprintf("Frame %d: player %d's seat is taken.", e.Frame, e.Seat+1)
		}
		p.event(name, fields{"seat": e.Seat, "playing": e.Playing, "frame": e.Frame}, text)
	case play.WasReset:
		p.event(name, fields{"seat": e.Seat, "frame": e.Frame}, fmt.Sprintf("Frame %d: player %d reset the console.", e.Frame, e.Seat+1))
	case play.DiscChanged:
		p.event(name, fields{"seat": e.Seat, "frame": e.Frame, "disc": e.Disc + 1, "name": e.Text},
			fmt.Sprintf("Frame %d: player %d put in %q.", e.Frame, e.Seat+1, e.Text))
	case play.Cheats:
		p.tellOfCheats(e.Cheats)
	case play.Linked:
		text := "The link to " + e.Text + " is down."
		if e.Playing {
			text = "Linked to " + e.Text + "."
		}
		p.event(name, fields{"name": e.Text, "linked": e.Playing}, text)
	case play.Delay:
		p.event(name, fields{"frames": e.Frames}, p.delayNews(e.Frames)...)
	case play.RunAhead:
		p.event(name, fields{"lag": e.Lag, "frames": e.Frames})
	case play.Desync:
		p.event(name, fields{"frame": e.Frame}, fmt.Sprintf("The games differ after frame %d.", e.Frame))
	case play.Repaired:
		text := fmt.Sprintf("Repaired at frame %d.", e.Frame)
		if e.Text != "" {
			text += " For a bug report, both states are in " + e.Text
		}
		p.event(name, fields{"frame": e.Frame, "states": e.Text}, text)
	case play.Save:
		text := map[play.SaveSource]string{
			play.OwnSave: "The game starts from your save, " + e.Path, play.NoSave: "The game starts with no save.",
			play.HostSave: "The game starts from the host's save. Yours stays as it is.", play.OtherSave: "The game starts from " + e.Path,
		}
		p.event(name, fields{"source": e.Source, "path": e.Path}, text[e.Source])
	case play.StateSaved:
		p.event(name, fields{"path": e.Path}, "The state is in "+e.Path)
	case play.StateLoaded:
		p.event(name, fields{"source": e.Source}, e.Source.AfterState())
	case play.Offered:
		kind, what := "match", "a newer save of this game, from a match or a state"
		if e.Offer.Earlier {
			kind, what = "earlier", "a save of an earlier version of this game"
		}
		p.event(name, fields{"kind": kind, "path": e.Offer.Path, "time": e.Offer.Time.Format(time.RFC3339)})
		p.note(fmt.Sprintf(`you have %s (%s). To play from it, add: --save "%s"`, what, e.Offer.Time.Format("2006-01-02 15:04"), e.Offer.Path))
	case play.Saved:
		p.event(name, fields{"path": e.Path}, "The save is in "+e.Path)
	case play.Recorded:
		p.event(name, fields{"path": e.Path}, "The recording is in "+e.Path)
	case play.Done:
		sum := fmt.Sprintf("%016x", e.Fingerprint)
		p.event(name, fields{"frames": e.Frames, "fingerprint": sum, "seconds": e.Took.Seconds(), "rollbacks": e.Rollbacks},
			fmt.Sprintf("Done: %d frames in %.1f s, %d rollbacks, fingerprint %s.", e.Frames, e.Took.Seconds(), e.Rollbacks, sum))
	case play.Warning:
		p.warn(e.Text)
	}
}
