package ngpc_test

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
)

// These name a folder of public cartridges, and Beetle NeoPop's libretro core.
const (
	cartridgesVariable = "NULLMODEM_NGPC_CARTS"
	beetleVariable     = "NULLMODEM_BEETLE"
)

func fetchedPath(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(os.Getenv(cartridgesVariable), name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("fetched cartridge: set %s to a folder that holds %s", cartridgesVariable, name)
	}
	return path
}

func fetched(t testing.TB, name string) *ngpc.Console {
	t.Helper()
	return start(t, must(os.ReadFile(fetchedPath(t, name))), nil)
}

func TestLinkProbe(t *testing.T) {
	const name = "link_probe.ngc"
	probe := func(c *ngpc.Console) (last byte, received uint16) {
		ram := must(c.RAM())
		return ram[0x0A], binary.LittleEndian.Uint16(ram[0x0C:])
	}
	pair := ngpc.Link(fetched(t, name), fetched(t, name))
	run(t, pair, 600, emu.Pad{Buttons: emu.Up | emu.A}, emu.Pad{Buttons: emu.Down | emu.B})
	for i, want := range []byte{0x22, 0x11} {
		last, received := probe(pair.Console(i))
		t.Logf("console %d received %d bytes, the last %#x", i, received, last)
		if last != want || math.Abs(float64(received)/506-1) > 0.05 {
			t.Fail()
		}
	}
	alone := fetched(t, name)
	run(t, alone, 600, emu.Pad{Buttons: emu.A})
	if _, received := probe(alone); received != 0 {
		t.Errorf("unplugged, it received %d bytes", received)
	}
}

// printed reads a number off the first tile map, whose tiles are characters.
func printed(c *ngpc.Console, row int) (n int) {
	for x := 12; x < 17; x++ {
		if digit, err := strconv.Atoi(string(c.Peek(uint32(0x9000 + row*64 + x*2)))); err == nil {
			n = n*10 + digit
		}
	}
	return n
}

func TestCalibrationIsWithinFivePercentOfARealConsole(t *testing.T) {
	c := fetched(t, "a_cpu_calib_v2.ngc")
	run(t, c, 1000)
	for i, want := range []int{682, 538, 578, 444, 265, 471, 270, 252, 252} {
		got := printed(c, 3+i)
		t.Logf("count %d is %d, and %d on a real console", i+1, got, want)
		if math.Abs(float64(got)/float64(want)-1) > 0.05 {
			t.Fail()
		}
	}
	if got := printed(c, 13); got != 198 {
		t.Errorf("the last scanline is %d", got)
	}
}

func TestVideoWritesWaitAsOnARealConsole(t *testing.T) {
	c := fetched(t, "a_cpu_calib_v3.ngc")
	run(t, c, 1000)
	ram, video := printed(c, 8), printed(c, 9)
	t.Logf("the counts are %d for RAM and %d for video memory, and 471 and 452 on a real console", ram, video)
	if math.Abs(float64(video)/float64(ram)-452.0/471) > 0.015 {
		t.Fail()
	}
}

func TestBombermanDuel(t *testing.T) {
	const name = "BOMBERMAN.ngp"
	pair := ngpc.Link(fetched(t, name), fetched(t, name))
	press := func(first, second emu.Buttons, wait int) {
		run(t, pair, 6, emu.Pad{Buttons: first}, emu.Pad{Buttons: second})
		run(t, pair, wait)
	}
	press(0, 0, 300)
	press(emu.A, emu.A, 300)
	press(emu.A, emu.A, 200)
	press(emu.Down, emu.Down, 30)
	press(emu.Down, emu.Down, 30)
	press(emu.A, 0, 40)
	press(0, emu.A, 300)
	// The arena is green, and the result is on black.
	pair.Show(ngpc.Second)
	inArena := func() bool { return must(pair.Step(nil, emu.Picture)).Picture.RGBAAt(4, 76).G > 0 }
	if press(0, 0, 200); !inArena() {
		t.Fatal("the duel did not begin")
	}
	if press(emu.A, 0, 200); inArena() {
		t.Error("the first player stood on a bomb, and the second's duel goes on")
	}
}
