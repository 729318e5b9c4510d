package play

import (
	"math"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/ahead"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

// output gives a match's pictures and sound to [Config.Screen].
type output struct {
	silent bool // the game does not run at its console's speed
	sound  splicer

	ahead  *ahead.Runner // nil unless the game's lag can be removed
	unseen emu.Frame     // a picture that waits for it
	// late is by how many frames other players' inputs arrive too late.
	late int
	// The run-ahead that was last reported.
	lag, removed int
}

// runAhead has the match remove its game's lag, on a second console that it opens like the first.
func (m *match) runAhead(game *Game, setup Setup, on power) {
	if m.config.Screen == nil || m.check || !m.console.Info().CanSave {
		return
	}
	quiet := *m.config
	quiet.Report, on.slot = nil, nil
	m.lag = -1
	m.ahead = ahead.New(m.console, func() (emu.Console, error) { return quiet.open(game, setup, on) })
}

// wants returns what a step should produce.
func (m *match) wants(step lockstep.Step) (want emu.Output) {
	watched := m.config.Screen != nil
	if step.Shown && (watched || m.config.Last != nil) {
		want |= emu.Picture
	}
	if watched && !m.silent && (!step.Again || m.sound.wants(step.Number)) {
		want |= emu.Sound
	}
	return want
}

// present takes what a step has produced.
func (m *match) present(step lockstep.Step, frame emu.Frame) {
	if m.config.Screen == nil {
		return
	}
	if step.Again {
		m.sound.correct(frame.Sound)
		frame.Sound = nil
	} else if !m.silent {
		frame.Sound = m.sound.pass(step.Number, frame.Sound)
	}
	if m.ahead != nil && m.sampled && !m.silent {
		m.ahead.Ran(step.Number, m.pads)
		m.unseen, frame.Picture = emu.Frame{Picture: frame.Picture, Aspect: frame.Aspect}, nil
	}
	if frame.Picture != nil || len(frame.Sound) > 0 {
		m.config.Screen(frame)
	}
}

// jumped says that the console has been changed by something other than its pads.
func (o *output) jumped() {
	if o.ahead != nil {
		o.ahead.Jumped()
	}
}

// showAhead follows the steps of an advance. It is not a part of them, so that its time
// does not count against rollback.
func (m *match) showAhead() {
	if m.unseen.Picture == nil {
		return
	}
	m.config.Screen(m.ahead.Show(m.unseen, m.late))
	m.unseen = emu.Frame{}
	if lag, removed := m.ahead.Status(); lag != m.lag || removed != m.removed {
		m.lag, m.removed = lag, removed
		m.config.report(Event{Kind: RunAhead, Lag: lag, Frames: removed})
	}
}

// noteTrip works out how late inputs are, from their round trip and the input delay.
func (m *match) noteTrip(roundTrip time.Duration, delay int) {
	// An input that is a little late is shown before a screen has drawn the guess. The margin
	// keeps a trip near a whole number of frames from moving the picture to and fro.
	const forgiven, margin = 0.25, 0.15
	trip := float64(roundTrip/2)/float64(frameTime(m.console.Info())) - float64(delay) - forgiven
	if late := float64(m.late); trip > late || trip < late-1-margin {
		m.late = max(int(math.Ceil(trip)), 0)
	}
}
