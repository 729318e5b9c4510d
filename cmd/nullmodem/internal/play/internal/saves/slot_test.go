package saves

import (
	"errors"
	"os"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"
)

func (p *player) start() *Slot {
	slot := p.Own(p.game)
	_, err := slot.Load()
	p.check(err)
	slot.Begin(4)
	return slot
}

func (p *player) end(slot *Slot) string {
	path, err := slot.End()
	p.check(err)
	p.want("saves/.*")
	return path
}

func TestASaveIsWrittenAtOnceAndThenAfterAGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlayer(t)
		slot := p.start()
		for _, battery := range []string{"one", "two", "six"} {
			slot.Put([]byte(battery))
			synctest.Wait()
			p.want("saves/Pong-A.srm", "one")
		}
		time.Sleep(writeGap + time.Millisecond)
		p.want("saves/Pong-A.srm", "six")
		slot.Put([]byte("ten"))
		if path := p.end(slot); path != p.path("saves/Pong-A.srm") {
			t.Errorf("the save went to %q", path)
		}
		p.want("saves/Pong-A.srm", "ten")
		p.told("")
	})
}

func TestASaveThatCannotBeWrittenIsTriedAgainWithOneWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPlayer(t)
		p.write("saves", "in the way")
		slot := p.Own(p.game)
		slot.Put([]byte("new"))
		time.Sleep(3*retryAfter + time.Millisecond)
		if _, err := slot.End(); err == nil || len(p.warnings) != 1 {
			t.Errorf("after the warnings %q, the end gave %v", p.warnings, err)
		}
		p.check(os.Remove(p.path("saves")))
		p.end(slot) // as the room's next game does
		p.want("saves/Pong-A.srm", "new")
	})
}

func TestNoSaveIsReplacedWithoutTheEarlierOneBeingKept(t *testing.T) {
	for _, c := range []struct {
		name, battery, told string
		meanwhile           func(*player, *Slot)
		kept                []string
	}{
		{name: "progress", battery: "next"},
		{name: "shorter", battery: "ne", told: "had 4 bytes", kept: []string{"mine"}},
		{name: "longer", battery: "longer", told: "now writes 6", kept: []string{"mine"}},
		{"edited", "next", "changed on disk", func(p *player, _ *Slot) { p.write("saves/Pong-A.srm", "edit") }, []string{"edit"}},
		{"another's state", "next", "another state", func(_ *player, s *Slot) { s.Diverge(true) }, []string{"mine"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newPlayer(t)
			p.write("saves/Pong-A.srm", "mine")
			slot := p.start()
			if c.meanwhile != nil {
				c.meanwhile(p, slot)
			}
			for _, battery := range []string{c.battery, "." + c.battery[1:]} {
				slot.Put([]byte(battery))
				p.end(slot)
				p.want("saves/Pong-A.srm", battery)
			}
			p.want("saves/earlier/*/Pong-A.srm", c.kept...)
			p.told(c.told)
		})
	}
}

func TestACoresFilesAreKeptAsABatteryIs(t *testing.T) {
	p := newPlayer(t)
	p.write("saves/cores/Pong-A/dir/card", "mine")
	slot := p.start()
	p.check(slot.PutFiles(fstest.MapFS{"dir/card": {Data: []byte("progress")}}))
	p.told("")
	slot.Diverge(false)
	p.check(slot.PutFiles(fstest.MapFS{"dir/card": {Data: []byte("another's")}}))
	p.want("saves/cores/Pong-A/dir/card", "another's")
	p.want("saves/earlier/*/cores/Pong-A/dir/card", "progress")
	if path := p.end(slot); path != p.path("saves/cores/Pong-A") {
		t.Errorf("the save went to %q", path)
	}
}

func TestNoFileOfACoreIsCutShortWithoutBeingKept(t *testing.T) {
	p := newPlayer(t)
	p.write("saves/cores/Pong-A/card", "whole")
	p.write("saves/earlier", "in the way")
	slot := p.start()
	for _, files := range []fstest.MapFS{{"card": {}}, {"card": {Data: []byte("wh")}}, {"other": {}}} {
		if slot.PutFiles(files) == nil {
			t.Errorf("%v was written, and the save before is not kept", files)
		}
		p.want("saves/cores/Pong-A/*", "whole")
	}
	p.check(os.Remove(p.path("saves/earlier")))
	if slot.PutFiles(fstest.MapFS{"card": {}}) == nil {
		t.Error("an empty file was taken for a save")
	}
	p.check(slot.PutFiles(fstest.MapFS{"other": {Data: []byte("new")}}))
	p.want("saves/cores/Pong-A/*", "new")
	p.want("saves/earlier/*/cores/Pong-A/*", "whole")
}

func TestPaddingThatThisGameWroteIsCutInSilence(t *testing.T) {
	p := newPlayer(t)
	slot := p.start()
	for _, battery := range []string{"save\xff\xff\xff", "save"} {
		slot.Put([]byte(battery))
		p.end(slot)
	}
	p.told("")
}

func TestASaveThatIsNotWrittenYetIsKeptWhenTheGameLeavesIt(t *testing.T) {
	for name, leave := range map[string]func(*Slot){"back": (*Slot).GoBack, "repair": func(s *Slot) { s.Diverge(true) }} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPlayer(t)
				slot := p.start()
				slot.Put([]byte("one"))
				synctest.Wait()
				p.check(os.Rename(p.path("saves"), p.path("away")))
				p.write("saves", "in the way, as a full disk is")
				slot.Put([]byte("new"))
				leave(slot)
				slot.Put([]byte("old"))
				time.Sleep(2 * retryAfter)
				slot.Put([]byte("two"))
				leave(slot)
				slot.Put([]byte("six"))
				if slot.Flush() == nil {
					t.Error("a save that cannot be written was flushed")
				}
				p.check(errors.Join(os.Remove(p.path("saves")), os.Rename(p.path("away"), p.path("saves"))))
				p.end(slot)
				p.want("saves/earlier/*/Pong-A.srm", "new", "two")
				p.want("saves/Pong-A.srm", "six")
			})
		})
	}
}
