package saves

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
)

// saveAndRewind saves at a frame, in the battery and in a file, and then undoes that.
func (p *player) saveAndRewind(slot *Slot, frame int, save string) {
	put := func(frame int, save string) {
		slot.SetFrame(frame)
		slot.Put([]byte(fmt.Sprintf("%-8s", save)))
		p.check(slot.PutFiles(fstest.MapFS{"disk": {Data: []byte(save)}}))
		p.check(slot.Flush())
	}
	put(frame, save)
	p.check(slot.BeginRewind())
	slot.GoBack()
	put(0, "0") // a Famicom disk's file gets shorter
	slot.EndRewind()
	time.Sleep(time.Second)
}

func (p *player) wantEarlier(saves ...string) {
	p.t.Helper()
	p.want("saves/earlier/*/cores/*/disk", saves...)
	var padded []string
	for _, save := range saves {
		padded = append(padded, fmt.Sprintf("%-8s", save))
	}
	p.want("saves/earlier/*/Pong-A.srm", padded...)
}

func TestRewindsKeepTheFurthestSaveAndTheLatest(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p := newPlayer(t)
		slot := p.start()
		p.saveAndRewind(slot, 100, "early")
		p.saveAndRewind(slot, 900, "furthest")
		var latest []string
		for i := range MaxRewound + 2 {
			latest = append(latest, fmt.Sprint("a", i))
			p.saveAndRewind(slot, 200+i, latest[i])
		}
		p.end(slot)
		p.wantEarlier(slices.Concat([]string{"furthest"}, latest[2:])...)
		if len(p.warnings) != 1 {
			t.Errorf("the player was told %q", p.warnings)
		}
	})
}

func TestOnlyTheRewindsOfManyLaterMatchesRemoveAFurthestSave(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p := newPlayer(t)
		spared := map[string]string{"adopted/Pong-A.srm": "", "later/Pong-A.srm": `{"version":2}`, "other/Pong-B.srm": `{"version":1,"match":"1"}`}
		for name, note := range spared {
			p.write("saves/earlier/"+name, name)
			if note != "" {
				p.write(filepath.Join("saves/earlier", filepath.Dir(name), rewoundFile), note)
			}
		}
		var want []string
		for match := range MaxRewound + 1 {
			slot := p.start()
			far, near := fmt.Sprint("far", match), fmt.Sprint("near", match)
			p.saveAndRewind(slot, 900, far)
			p.saveAndRewind(slot, 100, near)
			p.end(slot)
			if match > 0 {
				want = append(want, far)
			}
			if match > MaxRewound/2 {
				want = append(want, near)
			}
		}
		p.want("saves/earlier/*/cores/*/disk", want...)
		for name := range spared {
			p.want("saves/earlier/"+name, name)
		}
	})
}

func TestPruningSparesWhatThePlayerHasRenamedOrAdded(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p := newPlayer(t)
		slot := p.start()
		slot.SetPlayers([]string{"bob"})
		p.saveAndRewind(slot, 1, "first")
		shelves := p.shelvesIn(earlierFolder) // of the core's file, and of the battery
		p.check(os.Rename(shelves[0], p.path("saves/earlier/before the boss")))
		p.check(os.WriteFile(filepath.Join(shelves[1], "mine.srm"), []byte("mine"), 0o600))
		for i := range MaxRewound + 1 {
			p.saveAndRewind(slot, 2+i, fmt.Sprint("a", i))
		}
		p.end(slot)
		p.want("saves/earlier/before the boss/cores/*/disk", "first")
		p.want(filepath.Join("saves/earlier", filepath.Base(shelves[1]), "*"), "mine")
		if got := len(p.shelvesIn(earlierFolder)); got != 2*MaxRewound+2 {
			t.Errorf("there are %d shelves", got)
		}
	})
}

// Copy after copy of it would push the other rewinds' saves out.
func TestASaveThatCannotBeReplacedIsCopiedOnce(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		p := newPlayer(t)
		// A longer name is refused, so the file can only be read, as if another program had it open on Windows.
		p.write("saves/"+strings.Repeat("x", 238)+"-A.srm", "new")
		slot := p.start()
		slot.GoBack()
		slot.Put([]byte("old"))
		time.Sleep(3 * retryAfter)
		if _, err := slot.End(); err == nil {
			t.Error("the save was replaced")
		}
		p.want("saves/earlier/*/Pong-A.srm", "new")
	})
}

func TestCopiesThatAreMadeAtOnceShareNoShelf(t *testing.T) {
	t.Parallel()
	p := newPlayer(t)
	p.Warn = func(string) {}
	p.write("saves/Pong-A.srm", "one")
	p.write("saves/second/Pong-A.srm", "two")
	const rounds = 10
	var writes sync.WaitGroup
	for range rounds {
		for _, slot := range []*Slot{p.Own(p.game), p.Second(p.game)} {
			writes.Go(func() {
				if err := p.keepEarlier(p.game, slot.at, "a test"); err != nil {
					t.Error(err)
				}
			})
		}
	}
	writes.Wait()
	if kept, _ := filepath.Glob(p.path("saves/earlier/*/Pong-A.srm")); len(kept) != 2*rounds {
		t.Errorf("%d of %d copies are there", len(kept), 2*rounds)
	}
}
