package play

import (
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

// budget works out how many frames this machine can run again within one.
type budget struct {
	frame        time.Duration
	steps, saves timings
	judged       int // steps.count when the limit was last worked out
	frames       int
}

// timings holds how long something took lately.
type timings struct {
	took  [64]time.Duration
	count int
}

func newBudget(info emu.Info) *budget {
	return &budget{frame: frameTime(info), frames: lockstep.MaxRollback}
}

// measure has the budget time a game's steps and saves.
func (b *budget) measure(game *lockstep.Game) {
	step, save := game.Step, game.Save
	game.Step = func(s lockstep.Step) error {
		defer b.steps.add(time.Now())
		return step(s)
	}
	if save != nil {
		game.Save = func(buf []byte) ([]byte, error) {
			defer b.saves.add(time.Now())
			return save(buf)
		}
	}
}

func (t *timings) add(began time.Time) {
	t.took[t.count%len(t.took)] = time.Since(began)
	t.count++
}

// usual is the lower quartile, which other programs' bursts of work do not move.
func (t *timings) usual() time.Duration {
	sorted := t.took
	n := min(t.count, len(sorted))
	slices.Sort(sorted[:n])
	return sorted[n/4]
}

// limit returns the most frames to guess, and whether that has just changed.
func (b *budget) limit() (frames int, changed bool) {
	if b.steps.count-b.judged < len(b.steps.took) {
		return b.frames, false
	}
	b.judged = b.steps.count
	// One of the frames that fit is the new one.
	fit := min(int(b.frame/max(b.steps.usual()+b.saves.usual(), 1))-1, lockstep.MaxRollback)
	if fit = max(fit, 0); fit < b.frames || fit > b.frames+1 {
		b.frames, changed = fit, true
	}
	return b.frames, changed
}
