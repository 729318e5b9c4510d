package saves

import (
	"fmt"
	"path/filepath"
	"slices"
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
