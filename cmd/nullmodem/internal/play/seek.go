package play

import (
	"errors"
	"fmt"
	"time"
)

// seekSlice is how long a seek runs before it shows where it is, and may be called off.
const seekSlice = 100 * time.Millisecond

// Position is how far a recording has played.
type Position struct {
	// Frame of its Frames have run, at Rate a second.
	Frame  int     `json:"frame"`
	Frames int     `json:"frames"`
	Rate   float64 `json:"rate"`
	Ended  bool    `json:"ended"`
}

// Position is zero unless the game is a recording.
func (c *Controls) Position() Position {
	p := c.replay
	if p == nil || p.takenOver != nil {
		return Position{}
	}
	return Position{Frame: p.frame, Frames: p.reader.Frames, Rate: p.reader.Header.Rate(), Ended: p.ended}
}

// Seek moves a recording towards the point at which so many frames have run, and shows the
// picture there. A long way takes several calls.
func (c *Controls) Seek(frame int) (arrived bool, err error) {
	p := c.replay
	if p == nil {
		return true, nil
	}
	frame = min(max(frame, 1), p.reader.Frames)
	// A state has no picture, so at least one frame runs after it.
	switch from := p.reader.Nearest(frame - 1); {
	case frame < p.frame && from < 0:
		p.config.warn(fmt.Sprintf("the recording cannot go back, since %s has no save states", p.console.Info().Name))
	case frame < p.frame || from > p.frame:
		err = p.jump(from)
	}
	defer func(was bool) { p.silent = was }(p.silent)
	p.silent = true
	for until, last := time.Now().Add(seekSlice), false; err == nil && !last && p.isBefore(frame); {
		last = p.frame+1 == frame || time.Now().After(until)
		err = p.runStep(last)
	}
	return !p.isBefore(frame), err
}

// PlayFromHere ends a recording, and gives the viewer the first seat of its game as that stands.
func (c *Controls) PlayFromHere() error {
	p := c.replay
	switch {
	case p == nil:
		return errors.New("no recording is being played")
	case p.reader.Header.Second != "":
		return errors.New("a recording of two linked consoles can only be watched")
	}
	state, err := p.console.Save(nil)
	if err == nil {
		p.takenOver = state
	}
	return err
}

func (p *replay) isBefore(frame int) bool { return p.frame < frame && !p.ended }

// jump loads the state or keyframe at a frame.
func (p *replay) jump(frame int) error {
	part, err := p.reader.StateAt(frame)
	if err != nil {
		return err
	}
	p.frame, p.ended, p.wrongAt, p.part.Inputs = frame, false, -1, nil
	if err := p.load(part); err != nil {
		return err
	}
	return p.readSteps()
}
