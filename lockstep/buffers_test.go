package lockstep_test

import (
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

func TestAGameWithBuffersRollsBackAndRepairsFromThem(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{Lane: true, Rollback: lockstep.MaxRollback}, 160*ms)
	bob.corruptAt = 300
	buffers, saves := map[*machine]map[int][]byte{ann: {}, bob: {}}, 0
	for c, own := range buffers {
		save, restore := c.game.Save, c.game.Restore
		c.game.Save = func(buf []byte) ([]byte, error) {
			saves++
			return save(buf)
		}
		c.game.SaveBuffer = func(buffer int) (err error) {
			own[buffer], err = save(nil)
			return err
		}
		c.game.RestoreBuffer = func(buffer int) error { return restore(own[buffer]) }
		c.game.ReadBuffer = func(buffer int) ([]byte, error) { return own[buffer], nil }
	}
	m.Run(3 * time.Second)
	if m.agree(ann, bob); saves != 0 || ann.progress.Rollbacks == 0 {
		t.Errorf("Save was called %d times for %d rollbacks", saves, ann.progress.Rollbacks)
	}
	const mostGuessed = 5 // the trip takes as many steps
	if used := len(buffers[ann]); used > mostGuessed+1 {
		t.Errorf("%d buffers were used to guess %d steps", used, mostGuessed)
	}
	m.Run(5 * time.Second)
	count := map[lockstep.EventKind]int{}
	for _, e := range bob.events {
		count[e.Kind]++
	}
	if count[lockstep.Desync] != 1 || count[lockstep.Repaired] != 1 || bob.err != nil {
		t.Errorf("want one desync, and a repair that holds; got %+v and %v", bob.events, bob.err)
	}
}
