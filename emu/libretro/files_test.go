package libretro_test

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

// keeper is a Config.KeepFiles that holds one file.
type keeper struct {
	name  string
	mu    sync.Mutex
	data  []byte
	fails int // so many calls
}

func (k *keeper) keep(files fs.FS) (err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.fails > 0 {
		k.fails--
		return errors.New("the disk is full")
	}
	k.data, err = fs.ReadFile(files, k.name)
	return err
}

func (k *keeper) kept() []byte {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.data
}

func stepUntil(t *testing.T, c emu.Console, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if must(c.Step(nil, 0)); time.Now().After(deadline) {
			t.Fatal("the files were never kept")
		}
	}
}

func TestACoresFilesFollowItsStateToAGameOfAnotherName(t *testing.T) {
	core := compile(t)
	card := fstest.MapFS{".game": {Data: []byte("Old")}, "Old.card": {Data: []byte("saved")}, "Older.cfg": {}}
	hosts, guests := &keeper{name: "Quest.card", fails: 1}, &keeper{name: "quest (E).card"}
	host := open(t, libretro.Config{Core: core, Game: file(t, "Quest.prb", "card"), Files: card, KeepFiles: hosts.keep})
	guest := open(t, libretro.Config{Core: core, Game: zipped(t, "dir/quest (E).prb", "card"), KeepFiles: guests.keep})
	state := must(host.Save(nil))
	for _, bad := range [][]byte{state[:1], state[:40], state[:len(state)-1]} {
		says(t, guest.Restore(bad), "damaged")
	}
	check(t, guest.Restore(state))

	// The core shows what it read as it loaded, and adds to the file while A is held.
	for _, c := range []*libretro.Console{host, guest} {
		process := c.ProcessID()
		own := must(c.Save(nil))
		must(c.Step([]emu.Pad{{Buttons: emu.A}}, 0))
		if shown(c) != "saved" {
			t.Errorf("the core read %q", shown(c))
		}
		k := map[*libretro.Console]*keeper{host: hosts, guest: guests}[c]
		stepUntil(t, c, func() bool { return string(k.kept()) == "saved+" })
		if check(t, c.Restore(own)); c.ProcessID() != process {
			t.Error("a rollback started the core again")
		}
	}

	latecomers := &keeper{name: "q.card"}
	latecomer := open(t, libretro.Config{Core: core, Game: file(t, "q.prb", "card"), KeepFiles: latecomers.keep})
	check(t, latecomer.Restore(must(host.Save(nil))))
	must(latecomer.Step([]emu.Pad{{Buttons: emu.A}}, 0))
	must(latecomer.Step([]emu.Pad{{Buttons: emu.A}}, 0))
	if check(t, latecomer.Close()); string(latecomers.kept()) != "saved+++" {
		t.Errorf("a latecomer ends with %q", latecomers.kept())
	}
}

func TestACoreThatWritesOnlyOnClosingHasItsSaveKeptAsItRuns(t *testing.T) {
	k := &keeper{name: "count.sav"}
	config := libretro.Config{Core: testgames.Core(t, "mednafen_wswan"), Game: testgames.WonderSwan(t), KeepFiles: k.keep}
	count := func() int { return int(binary.LittleEndian.Uint16(append(slices.Clone(k.kept()), 0, 0))) }
	check(t, open(t, config).Close())
	if k.kept() != nil {
		t.Fatal("a console that never ran has kept a blank save")
	}

	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, k.name), append([]byte{0, 1}, make([]byte, 8190)...), 0o600))
	config.Files = os.DirFS(dir)
	c, frames := open(t, config), 0
	stepUntil(t, c, func() bool {
		frames++
		return count() > 256+10
	})
	if check(t, c.Close()); count() < 256+frames-2 || !c.Info().HidesMemory {
		t.Errorf("after %d frames from 256 the save says %d, and the core is %+v", frames-1, count(), c.Info())
	}
}

func TestAFamicomDiskIsKeptOnceItIsWritten(t *testing.T) {
	k := &keeper{name: "disk.sav"}
	disk, system := testgames.FamicomDisk(t)
	config := libretro.Config{Core: testgames.Core(t, "nestopia"), Game: disk, SystemDir: system}
	config.KeepFiles = func(fs.FS) error { t.Error("a disk that was only read has been kept"); return nil }
	unwritten := open(t, config)
	must(unwritten.Step(nil, 0))
	check(t, unwritten.Close())

	config.KeepFiles = k.keep
	c := open(t, config)
	play(c, make([][]emu.Pad, 400), 0)
	stepUntil(t, c, func() bool { return len(k.kept()) > 0 })
}
