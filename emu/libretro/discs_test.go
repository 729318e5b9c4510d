package libretro_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

func idle(c emu.Console, frames int) {
	for range frames {
		must(c.Step(nil, 0))
	}
}

func TestDiskControl(t *testing.T) {
	t.Parallel()
	core := compile(t)
	probe := func(words string) *libretro.Console {
		return open(t, libretro.Config{Core: core, Game: file(t, "game.prb", words)})
	}
	expect := func(c emu.Console, frames int, want string) {
		t.Helper()
		if idle(c, frames); shown(c) != want {
			t.Errorf("after %d frames the game sees %q, want %q", frames, shown(c), want)
		}
	}
	for words, names := range map[string][]string{"drive": {"Disc 1", "Disc 2", "Disc 3"}, "drive labels": {"Disc 1", "Act 1", "Act 2"}} {
		host, guest := probe(words), probe(words)
		if !slices.Equal(host.Discs(), names) {
			t.Errorf("%s: the discs are %q", words, host.Discs())
		}
		first := must(host.Save(nil))
		check(t, host.Insert(2))
		expect(host, 40, "open")
		opened := must(host.Save(nil))
		expect(host, 59, "open")
		expect(host, 1, "disc 2")
		if first[0] != 1 || must(host.Disc()) != 2 {
			t.Errorf("%s: the first state has version %d, and disc %d is in", words, first[0], must(host.Disc()))
		}

		check(t, guest.Restore(must(host.Save(nil))))
		expect(guest, 1, "disc 2")
		check(t, guest.Restore(first))
		expect(guest, 200, "disc 0")
		check(t, guest.Restore(opened))
		expect(guest, 59, "open")
		expect(guest, 1, "disc 2")
		says(t, host.Insert(3), "no disc 4")
	}

	c, other := probe("drive"), probe("drive foreign")
	check(t, other.Insert(1))
	check(t, other.Reset())
	says(t, c.Restore(must(other.Save(nil))), "refused the state")
	expect(c, 200, "disc 0")

	if c := probe("plain"); c.Discs() != nil || must(c.Disc()) != -1 {
		t.Errorf("a core with no drive has the discs %q", c.Discs())
	}
}

func TestACoreThatCannotChangeDiscsSaysSo(t *testing.T) {
	t.Parallel()
	sheet, system := testgames.Disc(t, 1)
	playlist := filepath.Join(filepath.Dir(sheet), "game.m3u")
	check(t, os.WriteFile(playlist, []byte(sheet+"\n"+sheet), 0o600))
	c := open(t, libretro.Config{Core: testgames.Core(t, "mednafen_pce_fast"), Game: playlist, SystemDir: system})
	says(t, warned(c), "cannot change discs", "first of the 2")
}

func TestAPlayStationReadsTheOtherDisc(t *testing.T) {
	t.Parallel()
	playlist, system := testgames.PlayStationDiscs(t)
	config := libretro.Config{Core: testgames.Core(t, "mednafen_psx"), Game: playlist, SystemDir: system}
	// This build shows no work RAM, but its state holds it.
	framesUntil := func(c emu.Console, text string) int {
		t.Helper()
		var state []byte
		for frames := 0; frames < 600; frames += 20 {
			if state = must(c.Save(state[:0])); bytes.Contains(state, []byte("SAW:"+text)) {
				return frames
			}
			idle(c, 20)
		}
		t.Fatalf("the game never read %q", text)
		return 0
	}
	c := open(t, config)
	if !slices.Equal(c.Discs(), []string{"one", "The second"}) {
		t.Fatalf("the discs are %q", c.Discs())
	}
	framesUntil(c, "one.")
	check(t, c.Insert(1))
	idle(c, 100)
	opened := must(c.Save(nil))
	frames := framesUntil(c, "two.")
	// The core keeps whether its tray is open both in its state and outside.
	check(t, c.Restore(opened))
	if again := framesUntil(c, "two."); again != frames {
		t.Errorf("it read the other disc after %d frames, and when put back after %d", frames, again)
	}
}

func TestAFamicomDiskTurns(t *testing.T) {
	t.Parallel()
	disk, system := testgames.FamicomSides(t, 6)
	config := libretro.Config{Core: testgames.Core(t, "nestopia"), Game: disk, SystemDir: system}
	const sideRead, mounted = 5, 240

	t.Run("to any side", func(t *testing.T) {
		t.Parallel()
		host, guest := open(t, config), open(t, config)
		if discs := host.Discs(); len(discs) != 6 || discs[5] != "Disk 3, side B" {
			t.Fatalf("the sides are %q", discs)
		}
		check(t, host.Insert(5))
		idle(host, 100)
		check(t, guest.Restore(must(host.Save(nil))))
		pads := make([][]emu.Pad, mounted-100)
		agree(t, play(guest, pads, 0), play(host, pads, 0))
		if read := must(guest.RAM())[sideRead]; read != 6 || must(guest.Disc()) != 5 {
			t.Errorf("the game read side %d, and the drive has %d", read, must(guest.Disc())+1)
		}
	})

	t.Run("and is read alike after a rollback, as the motor starts again", func(t *testing.T) {
		t.Parallel()
		c := open(t, config)
		check(t, c.Insert(3))
		for frame := 0; frame < mounted && must(c.RAM())[sideRead] != 4; frame++ {
			idle(c, 1)
		}
		idle(c, 2)
		state, pads := must(c.Save(nil)), make([][]emu.Pad, 40)
		straight := play(c, pads, 0)
		check(t, c.Restore(state))
		agree(t, play(c, pads, 0), straight)
	})

	t.Run("by L and R, whatever was guessed", func(t *testing.T) {
		t.Parallel()
		straight, c := open(t, config), open(t, config)
		guesses := mash(2, 60)
		for frame, pads := range mash(1, 60) {
			state := must(c.Save(nil))
			must(c.Step(guesses[frame], 0))
			check(t, c.Restore(state))
			must(c.Step(pads, 0))
			must(straight.Step(pads, 0))
			if got, want := must(c.Disc()), must(straight.Disc()); got != want {
				t.Fatalf("after frame %d side %d is in, and without rollback %d", frame, got, want)
			}
		}
	})
}

func TestAResetRollsBack(t *testing.T) {
	onRealCores(t, func(t *testing.T, config libretro.Config, _ int) {
		pads := mash(1, 8)
		straight, c := open(t, config), open(t, config)
		play(straight, pads, 0)
		before := must(straight.Save(nil))
		carriedOn := play(straight, pads, 0)
		check(t, straight.Restore(before))
		check(t, straight.Reset())
		reset := play(straight, pads, 0)

		for range 2 {
			check(t, c.Restore(before))
			check(t, c.Reset())
			agree(t, play(c, pads, 0), reset)
			check(t, c.Restore(before))
			agree(t, play(c, pads, 0), carriedOn)
		}
	})
}
