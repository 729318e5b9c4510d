// Package ahead removes a game's own input lag from its picture, by run-ahead.
//
// Most games show a press some frames after they read it. Until then their pictures do not
// depend on it, so a second console that runs so many frames ahead, on the pads as they are
// held now, shows only what the game is going to show. It starts again from the first
// console's state whenever a pad changes. The first console only ever saves its state, so
// its sound, fingerprints and saves are as they would be with no run-ahead.
//
// The lag is measured before any is removed, and every real press checks it: if the game
// answers sooner, that picture is shown, and less is removed from then on.
package ahead

import (
	"image"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/nullmodem-net/nullmodem/emu"
)

const (
	// MaxLag is the most frames that are removed.
	MaxLag = 4
	// awaitStillFor is how many frames a rise waits for a picture that repeats, and so can be
	// passed over unseen. Then it drops one that does not, unless the game's lag varies.
	awaitStillFor = 120
	// The two consoles may take so much of a frame's time at a press: to run further ahead, and
	// to stay as far. The gap keeps a cost near the limit from moving the picture to and fro.
	riseShare, keepShare = 0.8, 0.95
	// retimeEvery is how often, in frames, the second console is timed while it costs too much to use.
	retimeEvery = 8
)

// Runner chooses the picture to show for a console. It belongs to the console's goroutine.
type Runner struct {
	console emu.Console
	// The second console belongs to the prober until the lag is measured. Both are nil once
	// there is nothing to remove.
	prober *prober
	second emu.Console
	measurement

	pads      []emu.Pad
	frame     int  // the last that the console ran
	changedAt int  // the first with other pads than the second console has had, or -1
	stale     bool // the second console must load the first's state
	secondAt  int  // the last frame that the second console ran
	state     []byte

	frames, waited int // how far ahead the picture is, and for how long it could be further
	shown          [MaxLag + 2]picture
	lastShown      uint64
}

// picture is the checksum of a frame's.
type picture struct {
	frame int
	sum   uint64
}

func sumOf(p *image.RGBA) uint64 {
	if p == nil {
		return 0
	}
	return xxh3.Hash(p.Pix)
}

// New returns a runner for a console that can save. open switches on a second one like it,
// and is called on another goroutine.
func New(console emu.Console, open func() (emu.Console, error)) *Runner {
	return &Runner{console: console, prober: newProber(open), changedAt: -1, stale: true}
}

// Close releases the second console.
func (r *Runner) Close() {
	if r.prober != nil {
		r.second = r.prober.finish()
	}
	if r.second != nil {
		_ = r.second.Close() // it keeps nothing
	}
	r.prober, r.second, r.frames = nil, nil, 0
}

// Status returns the game's lag, which is -1 until it is measured, and how much is removed.
func (r *Runner) Status() (lag, removed int) {
	if r.samples < enoughSamples {
		return -1, 0
	}
	return r.lag, r.frames
}

// Ran is told of every frame that the console runs.
func (r *Runner) Ran(frame int, pads []emu.Pad) {
	if frame != r.frame+1 {
		r.Jumped()
	}
	if r.changedAt < 0 && !slices.Equal(pads, r.pads) {
		r.changedAt, r.stale = frame, true
	}
	r.frame, r.pads = frame, append(r.pads[:0], pads...)
}

// Jumped says that the console has been changed by something other than its pads.
func (r *Runner) Jumped() {
	r.stale = true
	clear(r.shown[:])
}

// Show returns what to show in place of the console's latest frame. late is by how many
// frames other players' inputs arrive too late. So much lag stays: it hides the wrong guess.
func (r *Runner) Show(own emu.Frame, late int) emu.Frame {
	defer func() { r.changedAt = -1 }()
	if r.prober != nil {
		r.measure()
	}
	if r.second == nil {
		return own
	}
	frame, err := r.runAhead(own, late)
	if err != nil || r.lag == 0 { // the game plays on without it
		r.Close()
		return own
	}
	return frame
}

// affordable is how far ahead this machine can run at a press, in a share of a frame's time
// and after a rollback of late frames.
func (r *Runner) affordable(share float64, late int) int {
	spare := time.Duration(share*float64(time.Second)/r.console.Info().FrameRate) - r.copyTime
	return int(spare/max(r.stepTime, 1)) - 1 - late
}

func (r *Runner) runAhead(frame emu.Frame, late int) (_ emu.Frame, err error) {
	most := max(r.affordable(riseShare, late), min(r.frames, r.affordable(keepShare, late)))
	want := max(min(r.lag-late, most), 0)
	if want == 0 && r.lag > late && r.frame%retimeEvery == 0 {
		r.stale = true
		if _, err := r.stepSecond(); err != nil {
			return frame, err
		}
	}
	if r.frames = min(r.frames, want); r.frames == want {
		r.waited = 0
	}
	r.waited++
	r.stale = r.stale || r.secondAt < r.frame || r.secondAt >= r.frame+r.frames
	if r.checkLag(r.frame, sumOf(frame.Picture)); r.lag == 0 {
		return frame, nil
	}
	at, sum := r.frame, sumOf(frame.Picture)
	if !r.stale {
		at = r.secondAt
	}
	for at < r.frame+r.frames || r.frames < min(want, r.lag) && r.rise(sum) {
		if frame, err = r.stepSecond(); err != nil {
			return frame, err
		}
		at, sum = r.secondAt, sumOf(frame.Picture)
		r.checkLag(at, sum)
	}
	r.lastShown = sum
	return frame, nil
}

// rise goes one frame further ahead if the picture with that sum may be passed over.
func (r *Runner) rise(sum uint64) bool {
	if sum != r.lastShown && (r.varies || r.waited < awaitStillFor) {
		return false
	}
	if sum != r.lastShown {
		r.waited = 0
	}
	r.frames++
	return true
}

// checkLag compares a frame's picture with what was shown of it. If they differ, the game has
// answered a press sooner than was measured, or the second console cannot follow the first.
func (r *Runner) checkLag(frame int, sum uint64) {
	shown := &r.shown[frame%len(r.shown)]
	if shown.frame == frame && shown.sum != 0 && shown.sum != sum {
		lag := 0
		if r.changedAt >= 0 {
			lag = frame - r.changedAt
		}
		r.lag, r.varies = min(r.lag, lag), true
		r.frames = min(r.frames, frame-r.frame)
		clear(r.shown[:])
	}
	*shown = picture{frame, sum}
}

func (r *Runner) stepSecond() (_ emu.Frame, err error) {
	if r.stale {
		began := time.Now()
		if r.state, err = r.saveForSecond(r.state[:0]); err != nil {
			return emu.Frame{}, err
		}
		if err := r.second.Restore(r.state); err != nil {
			return emu.Frame{}, err
		}
		r.stale, r.secondAt = false, r.frame
		smooth(&r.copyTime, time.Since(began))
	}
	began := time.Now()
	frame, err := r.second.Step(r.pads, emu.Picture)
	smooth(&r.stepTime, time.Since(began))
	r.secondAt++
	return frame, err
}

// saveForSecond leaves out a core's own files. Each change of them would start the second
// console's core again, and the game would wait for that. If it misses them, checkLag notices.
func (r *Runner) saveForSecond(buf []byte) ([]byte, error) {
	if console, ok := r.console.(interface{ SaveWithoutFiles([]byte) ([]byte, error) }); ok {
		return console.SaveWithoutFiles(buf)
	}
	return r.console.Save(buf)
}

// smooth follows a cost slowly enough that another program's burst of work does not move it.
func smooth(usual *time.Duration, took time.Duration) {
	*usual += (min(took, 2**usual+time.Millisecond) - *usual) / 64
}
