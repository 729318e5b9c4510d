package libretro_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
)

func TestACoresClockCountsFramesInUTC(t *testing.T) {
	t.Setenv("TZ", "PST8PDT")
	summer := time.Date(2040, 7, 31, 23, 59, 58, 0, time.UTC) // and past 31 bits
	c := open(t, libretro.Config{Core: compile(t), Game: file(t, "game.prb", "clock"), Clock: summer})
	shows := func(seconds, date string) {
		t.Helper()
		want := seconds + " " + seconds + " " + date
		if runtime.GOOS == "windows" {
			want += ", " + date + ", " + date
		}
		if got := shown(c); got != want {
			t.Errorf("the core reads %q, want %q", got, want)
		}
	}
	start := must(c.Save(nil))
	play(c, make([][]emu.Pad, 151), 0) // at 50 a second
	shows("2227392001", "2040-08-01 3 00:00:01")
	check(t, c.Restore(start))
	play(c, make([][]emu.Pad, 1), 0)
	shows("2227391998", "2040-07-31 2 23:59:58")
}

// The numbers are those of the GNU C library 2.36, with which recordings have been made.
func TestACoreDrawsTheSameNumbersOnEverySystem(t *testing.T) {
	core, randMax := compile(t), 1<<31-1
	if runtime.GOOS == "windows" {
		randMax = 1<<15 - 1
	}
	for game, numbers := range map[string][2]int{
		"static":               {44287856, 265165945},
		"static seed 0":        {1804289383, 1956297539},
		"static seed deadbeef": {352217057, 89394044},
	} {
		c := open(t, libretro.Config{Core: core, Game: file(t, "game.prb", game)})
		play(c, make([][]emu.Pad, 1), 0)
		if got, want := shown(c), fmt.Sprint(numbers[0]&randMax, numbers[1]&randMax); got != want {
			t.Errorf("%s: the core drew %s, want %s", game, got, want)
		}
	}
}
