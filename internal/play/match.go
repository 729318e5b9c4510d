package play

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/internal/recording"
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
	frames    int
	sum       uint64
	batteries [2][]byte // one for each saver
}

// match is one game on one console, however its frames are decided. It turns
// inputs into pads and frames into output, and stores only what is confirmed.
type match struct {
	config  *Config
	console emu.Console
	ports   int
	pads    []emu.Pad
	input   []byte
	sampled bool        // somebody plays on this machine
	picture *image.RGBA // of the last frame, if that was drawn
	began   time.Time
	ended   time.Time // when the last of Config.Frames first ran; the log confirms it later

	pending   [checkpoints]checkpoint
	confirmed checkpoint
	savers    []*saver
	recorder  *recording.Writer

	next int // the frame after the last that ran
	// stopped is why a pair's own console stopped in frame stoppedAt, which may be a guess.
	stopped   error
	stoppedAt int
}

func newMatch(config *Config, console emu.Console) *match {
	if config.Opened != nil {
		config.Opened(console.Info())
	}
	return &match{config: config, console: console, ports: max(console.Info().Ports, 1), began: time.Now()}
}

// keepSave has the match write the battery of its console, or of one of a pair, to a path.
func (m *match) keepSave(console emu.Console, path string) {
	m.savers = append(m.savers, &saver{config: m.config, console: console, path: path})
}

// record has the match recorded: where the config says, or else under Dir.
func (m *match) record(header recording.Header) error {
	path, flags := m.config.Record, os.O_TRUNC
	if m.config.recorded++; path != "" && m.config.recorded > 1 {
		ext := filepath.Ext(path)
		path = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, ext), m.config.recorded, ext)
	}
	if err := recording.CheckReplaceable(path); err != nil {
		return err
	}
	if header.Began = time.Now(); path == "" {
		dir := RecordingsDir(m.config.Dir)
		if err := errors.Join(os.MkdirAll(dir, 0o700), recording.Prune(dir, recording.MaxFolder)); err != nil {
			return fmt.Errorf("cannot record: %w", err)
		}
		name := header.Began.Format("2006-01-02_150405.000_") + fileName(header.Title) + recording.Ext
		path, flags = filepath.Join(dir, name), os.O_EXCL
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flags, 0o644)
	if err != nil {
		return fmt.Errorf("cannot record: %w", err)
	}
	header.FrameRate = m.console.Info().FrameRate
	m.recorder = recording.NewWriter(file, header)
	return nil
}

// RecordingsDir is where a node's matches are recorded.
func RecordingsDir(dir string) string { return filepath.Join(dir, "recordings") }

// begin notes that the console is about to run a frame, as it stands or from a
// state that it has just loaded.
func (m *match) begin(frame int, state []byte) (err error) {
	if m.confirmed, err = m.checkpoint(frame); err != nil {
		return err
	}
	m.next = frame
	m.offerSaves()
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
	for i := 0; i < len(m.savers) && err == nil; i++ {
		c.batteries[i], err = m.savers[i].read()
	}
	return c, err
}

// pendingAfter returns the place of the checkpoint after a frame, if it has one.
func (m *match) pendingAfter(frame int) *checkpoint {
	if frames := frame + 1; frames%checkEvery == 0 || frames == m.config.Frames {
		return &m.pending[(frame/checkEvery)%checkpoints]
	}
	return nil
}

func (m *match) sample(frame, local int) []byte {
	if m.input, m.sampled = m.input[:0], true; m.config.Pads != nil {
		m.input = appendPad(m.input, m.config.Pads(frame, local))
	}
	return m.input
}

// step runs a frame. Seats beyond the console's ports share them, so that friends
// can take turns at a game for one.
func (m *match) step(step lockstep.Step) error {
	m.pads = m.pads[:0]
	for seat, input := range step.Inputs {
		if pad := readPad(input); seat < m.ports {
			m.pads = append(m.pads, pad)
		} else {
			m.pads[seat%m.ports] = merge(m.pads[seat%m.ports], pad)
		}
	}
	var want emu.Output
	screen := m.config.Screen
	if step.Shown && (screen != nil || m.config.Last != nil) {
		want |= emu.Picture
	}
	if !step.Again && screen != nil {
		want |= emu.Sound
	}
	frame, err := m.console.Step(m.pads, want)
	if err != nil {
		return err
	}
	if m.next = step.Number + 1; m.next == m.config.Frames && !step.Again {
		m.ended = time.Now()
	}
	if p, ok := m.console.(*pair); ok && (m.stopped == nil || step.Number <= m.stoppedAt) {
		m.stopped, m.stoppedAt = p.stopped(), step.Number
		p.warnStalled(m.config.warn)
	}
	if m.picture = frame.Picture; want != 0 && screen != nil {
		screen(frame)
	}
	if c := m.pendingAfter(step.Number); c != nil {
		*c, err = m.checkpoint(step.Number + 1)
	}
	return err
}

// confirm stores a frame that can never change, unless the game ended in it.
func (m *match) confirm(step lockstep.Step) error {
	if m.stopped != nil && step.Number >= m.stoppedAt {
		return m.keepLastSaves(m.stopped)
	}
	if m.recorder != nil {
		m.recorder.Step(step.Number, step.Inputs)
	}
	if c := m.pendingAfter(step.Number); c != nil && c.frames == step.Number+1 {
		m.commit(*c)
	}
	return nil
}

func (m *match) commit(c checkpoint) {
	if m.confirmed = c; m.recorder != nil {
		m.recorder.Fingerprint(c.sum)
	}
	m.offerSaves()
}

// keepLastSaves stores what a handheld saved before it stopped for good, and returns the cause.
func (m *match) keepLastSaves(cause error) error {
	if errors.Is(cause, ngpc.ErrStopped) {
		m.offerFlash()
	}
	return cause
}

// offerFlash stores a handheld's save as it is now, without waiting for a checkpoint.
// Flash reads as a save only once it has been left alone for longer than any guess lasts.
func (m *match) offerFlash() {
	for _, s := range m.savers {
		if battery, err := s.read(); err == nil {
			s.offer(battery)
		}
	}
}

func (m *match) offerSaves() {
	for i, s := range m.savers {
		s.offer(m.confirmed.batteries[i])
	}
}

// store writes out the saves and the recording. They end at the last checkpoint.
func (m *match) store() error {
	var errs []error
	for _, s := range m.savers {
		errs = append(errs, s.close())
	}
	if m.recorder != nil {
		if err := m.recorder.Close(); err != nil && m.config.Record == "" {
			m.config.warn(fmt.Sprintf("the recording is cut short: %v", err)) // nobody asked for it
		} else if err != nil {
			errs = append(errs, fmt.Errorf("cannot write the recording: %w", err))
		}
	}
	return errors.Join(errs...)
}

// finish hands over the last frame, and says that the game is done.
func (m *match) finish(rollbacks int) error {
	if m.config.Last != nil {
		ram, err := m.console.RAM()
		if err == nil {
			err = m.config.Last(m.picture, ram)
		}
		if err != nil {
			return err
		}
	}
	m.config.report(Event{
		Kind: Done, Frames: m.confirmed.frames, Fingerprint: m.confirmed.sum, Rollbacks: rollbacks,
		Took: cmp.Or(m.ended, time.Now()).Sub(m.began),
	})
	return nil
}
