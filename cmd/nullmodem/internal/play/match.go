package play

import (
	"cmp"
	"errors"
	"image"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/linked"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

const (
	// checkEvery is the frames between checkpoints, and between a run's fingerprints.
	checkEvery = 60
	// checkpoints is how many may wait for the log, which can be seconds behind.
	checkpoints = 8
)

// checkpoint is a console after a frame that may not be confirmed yet.
type checkpoint struct {
	frames int
	sum    uint64
	state  []byte // if the recording wants a keyframe
}

// match is one game on one console, however its frames are decided. It turns
// inputs into pads and frames into output, and stores only what is confirmed.
type match struct {
	output
	config  *Config
	console emu.Console
	ports   int
	discs   []string
	// roomPermits, if set, may refuse an action.
	roomPermits func(Action) error
	check       bool // as Config.Check
	// advanced, if set, is told how far the frame loop has got.
	advanced func(lockstep.Progress)
	budget   *budget // of a match that rolls back

	started   bool
	next      int // the frame after the last that ran
	final     int // the frame after the last that is confirmed
	rollbacks int
	pads      []emu.Pad
	input     []byte
	sampled   bool        // somebody plays on this machine
	wentBack  bool        // since the last frame
	picture   *image.RGBA // of the last frame, if that was drawn
	began     time.Time
	ended     time.Time // when the last of Config.Frames first ran; the log confirms it later

	pending    [checkpoints]checkpoint
	confirmed  checkpoint
	savers     []*saver
	recorder   *recording.Writer
	recordPath string
	keeper     *keeper       // of a game that has states
	past       *past         // of a game that can rewind
	mirror     *linked.Saver // of a player in a mirror, in place of savers

	// A console that runs on this machine alone has its Game. With no room it may end so as to go on from a state.
	alone *Game
	loads *State

	err        error // from a callback that cannot return one
	failedSeat *int  // that of another player whose game could not be repaired
	// stopped is why the console stopped in frame stoppedAt, which may be a guess.
	stopped   error
	stoppedAt int

	// goesOn says that the room's next game goes on from this console.
	goesOn bool
}

func newMatch(config *Config, console emu.Console) *match {
	if config.Opened != nil {
		config.Opened(console.Info())
	}
	return &match{config: config, console: console, ports: max(console.Info().Ports, 1), discs: discsOf(console), check: config.Check, began: time.Now()}
}

// keepSave has the match keep the battery of its console, or of one of a pair, in a slot.
func (m *match) keepSave(console emu.Console, slot *saves.Slot) {
	m.keep(console, newSaver(console, slot))
}

// keep has a saver, which may be nil or have served an earlier match, follow a console.
func (m *match) keep(console emu.Console, s *saver) {
	if s != nil {
		s.console, m.savers = console.(batteryConsole), append(m.savers, s)
		battery, _ := console.Battery() // a core that fails here fails its first step too
		s.slot.Begin(len(battery))
	}
}

// game describes the match to the netcode.
func (m *match) game() lockstep.Game {
	game := lockstep.Game{
		Sample: m.sample, Predict: predict, Step: m.step, Fingerprint: m.console.Fingerprint, Steps: m.config.Frames, Check: m.check,
		Confirm: func(step lockstep.Step) { m.err = cmp.Or(m.err, m.confirm(step)) },
	}
	if m.console.Info().CanSave {
		game.Save, game.Restore = m.console.Save, m.console.Restore
		if b, ok := m.console.(emu.StateBuffers); ok {
			game.SaveBuffer, game.RestoreBuffer, game.ReadBuffer = b.SaveBuffer, b.RestoreBuffer, b.ReadBuffer
		}
	}
	if m.budget != nil {
		m.budget.measure(&game)
	}
	return game
}

// isDone reports whether all of Config.Frames are confirmed.
func (m *match) isDone() bool { return m.config.Frames > 0 && m.confirmed.frames >= m.config.Frames }

// begin notes that the console is about to run a frame, as it stands or from a
// state that it has just loaded.
func (m *match) begin(frame int, state []byte) (err error) {
	if m.confirmed, err = m.checkpoint(frame); err != nil {
		return err
	}
	for _, s := range m.savers {
		if err := s.begin(frame, m.started && state != nil); err != nil {
			return err
		}
	}
	if err := m.connectPanel(); err != nil {
		return err
	}
	if !m.started {
		m.started, m.began = true, time.Now()
	}
	m.next, m.final = frame, frame
	m.jumped()
	if m.recorder == nil || !m.console.Info().CanSave {
		return nil
	}
	if state == nil {
		if state, err = m.console.Save(nil); err != nil {
			return err
		}
	}
	m.recorder.State(frame, state)
	return nil
}

func (m *match) checkpoint(frames int) (c checkpoint, err error) {
	c.frames = frames
	c.sum, err = m.console.Fingerprint()
	if err == nil && m.wantsKeyframe(frames) {
		c.state, err = m.console.Save(nil)
	}
	return c, err
}

func (m *match) wantsKeyframe(frame int) bool {
	return m.recorder != nil && m.recorder.WantsKeyframe(frame)
}

// pendingAfter returns the place of the checkpoint after a frame, if it has one.
func (m *match) pendingAfter(frame int) *checkpoint {
	if frames := frame + 1; frames%checkEvery == 0 || frames == m.config.Frames {
		return &m.pending[(frame/checkEvery)%checkpoints]
	}
	return nil
}

func (m *match) sample(frame, local int) []byte {
	m.input, m.sampled = m.input[:0], true
	if m.config.Pads != nil {
		m.input = appendPad(m.input, m.config.Pads(frame, local))
	}
	m.input = withAction(m.input, m.sampleAction(frame, local))
	return m.input
}

// step runs a frame. Seats beyond the console's ports share them, so that friends
// can take turns at a game for one.
func (m *match) step(step lockstep.Step) error {
	if err := m.act(step.Inputs); err != nil {
		return err
	}
	m.pads = m.pads[:0]
	for seat, input := range step.Inputs {
		if readAction(input) != NoAction {
			m.jumped()
		}
		if pad := readPad(input); seat < m.ports {
			m.pads = append(m.pads, pad)
		} else {
			m.pads[seat%m.ports] = merge(m.pads[seat%m.ports], pad)
		}
	}
	frame, err := m.console.Step(m.pads, m.wants(step))
	if err = m.noteSaves(step.Number, err); err != nil {
		return err
	}
	m.next, m.picture = step.Number+1, frame.Picture
	m.keeper.ran(step.Number, step.Again)
	if m.next == m.config.Frames && !step.Again {
		m.ended = time.Now()
	}
	if console, ok := m.console.(emu.Stopper); ok && (m.stopped == nil || step.Number <= m.stoppedAt) {
		m.stopped, m.stoppedAt = console.Stopped(), step.Number
	}
	m.present(step, frame)
	if c := m.pendingAfter(step.Number); c != nil {
		*c, err = m.checkpoint(step.Number + 1)
	}
	return err
}

// noteSaves looks at the batteries after a frame that ended with stepErr, and returns the
// first error. A handheld that has stopped may have saved first.
func (m *match) noteSaves(frame int, stepErr error) error {
	if stepErr != nil && !errors.Is(stepErr, emu.ErrStopped) || frame < m.final {
		return stepErr
	}
	for _, s := range m.savers {
		stepErr = cmp.Or(stepErr, s.note(frame))
	}
	if m.mirror != nil {
		stepErr = cmp.Or(stepErr, m.mirror.Ran(frame))
	}
	return stepErr
}

// confirm stores a frame that can never change, unless the game ended in it.
func (m *match) confirm(step lockstep.Step) error {
	m.final = step.Number + 1
	for _, s := range m.savers {
		s.confirm(step.Number)
	}
	if m.mirror != nil {
		if err := m.mirror.Confirm([2]emu.Pad{readPad(step.Inputs[0]), readPad(step.Inputs[1])}); err != nil {
			return err
		}
	}
	if m.stopped != nil && step.Number >= m.stoppedAt {
		return m.stopped
	}
	if m.recorder != nil {
		m.recorder.Step(step.Number, step.Inputs)
	}
	if c := m.pendingAfter(step.Number); c != nil && c.frames == step.Number+1 {
		m.commit(*c)
	}
	return m.tellOfActions(step)
}

func (m *match) commit(c checkpoint) {
	m.confirmed = c
	if m.recorder != nil {
		m.recorder.Fingerprint(c.sum)
	}
	if c.state != nil && m.wantsKeyframe(c.frames) {
		m.recorder.Keyframe(c.frames, c.state)
	}
}
