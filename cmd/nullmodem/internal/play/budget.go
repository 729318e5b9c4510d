package play

import (
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

// firstRetry is in steps. A game that guesses little times few saves, so those of a busy
// moment would hold it back for good. From then on it tries again, ever more rarely.
const firstRetry = 1200

// budget works out how many frames this machine can run again within one.
type budget struct {
	frame time.Duration
	// A console may put off a save until its next step, so the two are timed together.
	// guesses are those of the steps that had a save before them.
	steps, guesses, restores timings
	saved                    bool
	saveTook                 time.Duration

	judged  int // steps.count when the limit was last worked out
	retryAt int // and when it next leaves out the busy moments
	frames  int
}

// timings holds how long something took lately.
type timings struct {
	took  [64]time.Duration
	count int
}

func newBudget(info emu.Info) *budget {
	return &budget{frame: frameTime(info), frames: lockstep.MaxRollback, retryAt: firstRetry}
}

// measure has the budget time a game's steps, and the saves and restores of its rollbacks.
func (b *budget) measure(game *lockstep.Game) {
	game.Step = timed(game.Step, b.noteStep)
	if game.SaveBuffer != nil {
		game.SaveBuffer, game.RestoreBuffer = timed(game.SaveBuffer, b.noteSave), timed(game.RestoreBuffer, b.restores.add)
	} else if save := game.Save; save != nil {
		game.Restore = timed(game.Restore, b.restores.add)
		game.Save = func(buf []byte) ([]byte, error) {
			began := time.Now()
			buf, err := save(buf)
			b.noteSave(time.Since(began))
			return buf, err
		}
	}
}

func timed[T any](f func(T) error, note func(time.Duration)) func(T) error {
	return func(v T) error {
		began := time.Now()
		err := f(v)
		note(time.Since(began))
		return err
	}
}

func (b *budget) noteSave(took time.Duration) { b.saved, b.saveTook = true, took }

func (b *budget) noteStep(took time.Duration) {
	if b.saved {
		b.saved, took = false, took+b.saveTook
		b.guesses.add(took)
	}
	b.steps.add(took)
}

func (t *timings) add(took time.Duration) {
	t.took[t.count%len(t.took)] = took
	t.count++
}

// clockGrain is a little more than the steps in which Windows' clock moves.
const clockGrain = 1100 * time.Microsecond

// usual is the mean of the times up to a grain above the lower quartile. Other programs'
// bursts of work do not move it, and a coarse clock does not round it down.
func (t *timings) usual() time.Duration {
	sorted := t.took
	n := min(t.count, len(sorted))
	slices.Sort(sorted[:n])
	near, _ := slices.BinarySearch(sorted[:n], sorted[n/4]+clockGrain)
	var sum time.Duration
	for _, took := range sorted[:near] {
		sum += took
	}
	return sum / time.Duration(max(near, 1))
}

// keepBest puts the shortest time in place of all the others.
func (t *timings) keepBest() {
	timed := t.took[:min(t.count, len(t.took))]
	for i := range timed {
		timed[i] = slices.Min(timed)
	}
}

// limit returns the most frames to guess, and whether that has just changed.
func (b *budget) limit() (frames int, changed bool) {
	if b.steps.count-b.judged < len(b.steps.took) {
		return b.frames, false
	}
	b.judged = b.steps.count
	if b.judged >= b.retryAt {
		b.retryAt = 4 * b.judged
		b.guesses.keepBest()
		b.restores.keepBest()
	}
	// A rollback restores a state and runs a step. Then it saves and runs one for each guess.
	step := b.steps.usual()
	fit := max(int((b.frame-b.restores.usual()-step)/max(step, b.guesses.usual(), 1)), 0)
	if fit > 0 {
		// The delay is chosen so that the last two guesses are made only when inputs are
		// late. A frame that then runs long is no worse than waiting for them.
		fit = min(fit+1, lockstep.MaxRollback)
	}
	if fit < b.frames || fit > b.frames+1 {
		b.frames, changed = fit, true
	}
	return b.frames, changed
}
