package ngpc_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
)

const frameCycles = 199 * 515

// program assembles source to run in the BIOS's bank, and then to sleep. Its
// routine "count" is a handler that counts at 0x4000.
func program(source string) []byte {
	return testcarts.Assemble("TEST", "ldf 3\n"+source+"\nidle: halt\njr idle\ncount: incw 1,(0x4000)\nreti")
}

func play(t *testing.T, source string, frames int) *ngpc.Console {
	t.Helper()
	c := start(t, program(source), nil)
	run(t, c, frames)
	return c
}

func counted(c *ngpc.Console) int { return int(binary.LittleEndian.Uint16(must(c.RAM()))) }

func expectRAM(t *testing.T, c *ngpc.Console, want ...byte) {
	t.Helper()
	if got := must(c.RAM())[:len(want)]; !bytes.Equal(got, want) {
		t.Errorf("RAM holds % x, want % x", got, want)
	}
}

// countTimer counts an 8-bit timer's interrupts.
func countTimer(n int) string {
	return fmt.Sprintf("ld xwa,count\nld (0x6FD4+%d),xwa\nld b,3\nld c,%d\nbios 0x10\nei 0\n", n*4, n+2)
}

func TestTimerPeriods(t *testing.T) {
	const frames = 60
	for name, test := range map[string]struct {
		timer  int
		source string
		period float64 // cycles
	}{
		"every scanline":     {0, "ld (0x24),0\nld (0x22),1\nld (0x20),1", frameCycles / 152.0},
		"φT4":                {0, "ld (0x24),2\nld (0x22),10\nld (0x20),0x81", 5120},
		"0 counts 256":       {2, "ld (0x28),1\nld (0x26),0\nld (0x20),0x84", 128 * 256},
		"φT256":              {1, "ld (0x24),0x0C\nld (0x23),2\nld (0x20),0x82", 65536},
		"as the BIOS set it": {3, "ld (0x20),0x88", 128 * 98},
		"in any gear":        {3, "ld b,4\nbios 0x04\nld (0x20),0x88", 128 * 98},
		"cascade":            {1, "ld (0x24),1\nld (0x22),10\nld (0x23),7\nld (0x20),0x83", 128 * 70},
		"16 bits":            {3, "ld (0x28),0x41\nldw (0x26),300\nld (0x20),0x8C", 128 * 300},
		"pulses":             {0, "ld (0x24),0x81\nld (0x22),10\nld (0x23),50\nld (0x20),0x83", 128 * 50},
		"7-bit PWM":          {2, "ld (0x28),0xE1\nld (0x26),10\nld (0x20),0x84", 128 * 127},
		"no prescaler":       {3, "ld (0x20),0x08", 1e12},
	} {
		got, want := counted(play(t, countTimer(test.timer)+test.source, frames)), int(frames*frameCycles/test.period)
		if got < want-1 || got > want+1 {
			t.Errorf("%s: %d interrupts, want %d", name, got, want)
		}
	}
}

func TestWideTimerStartsMicroDMA(t *testing.T) {
	c := play(t, `
		ld a,0x14 ; counter mode
		ldc 0x22,a
		ld (0x7C),0x15
		ldw (0x32),1000
		ld (0x38),0x25
		ld (0x20),0x90
		ei 0
	loop:	halt
		db 0xD8,0x2F,0x00 ; LDC WA,DMAS0
		ld (0x4000),wa
		jr loop`, 51)
	if got, want := counted(c), 50*frameCycles/128_000; got != want {
		t.Errorf("%d matches, want %d", got, want)
	}
}

func TestTimer3InterruptsTheZ80AtHalfItsRate(t *testing.T) {
	// The Z80 waits in IM 1. Its handler interrupts us by writing to 0xC000.
	source := "ld xwa,count\nld (0x6FD0),xwa\n"
	for at, code := range map[int][]byte{0: {0x31, 0, 0x0F, 0xED, 0x56, 0xFB, 0x18, 0xFE}, 0x38: {0x32, 0, 0xC0, 0xD3, 0xFF, 0xFB, 0xC9}} {
		for i, b := range code {
			source += fmt.Sprintf("ld (0x7000+%d),%d\n", at+i, b)
		}
	}
	// A real console counts 976 and 485 in two seconds, with a slower start.
	if got := counted(play(t, source+"ldw (0xB8),0x5555\nld (0x20),0x88\nei 0", 120)); got != 490 {
		t.Errorf("%d interrupts", got)
	}
}

func TestInterruptsWaitForTheirLevelAndGoByPriority(t *testing.T) {
	expectRAM(t, play(t, `
		ld xiz,0x4000
		ld xwa,blank
		ld (vblank_handler),xwa
		ld xwa,timer
		ld (0x6FE0),xwa
		ld (0x74),0x50
		ld (0x20),0x88
	wait:	bit 3,(0x71)
		jr z,wait
		ld (0x20),0
		ld a,(0x74)
		ld (xiz+),a
		ei 6
		ld (xiz+),6
		ei 4
		di
		jr idle
	blank:	ld (xiz+),4
		reti
	timer:	ld (xiz+),5
		reti`, 3), 0xD0, 6, 5, 4, 0)
}

func TestMicroDMAColoursEachLine(t *testing.T) {
	c := play(t, `
		ld xhl,0x5000
		ld wa,0
	fill:	ld (xhl+),wa
		inc 1,wa
		cp wa,152
		jr nz,fill
		ld xwa,blank
		ld (vblank_handler),xwa
		ld xwa,count
		ld (0x6FF0),xwa
		ld (0x79),2
		ld xwa,backdrop
		ldc 0x10,xwa
		ld a,9 ; words from rising addresses
		ldc 0x22,a
		ld (0x24),0
		ld (0x22),1
		ei 0
		jr idle
	blank:	ld xwa,0x5000
		ldc 0x00,xwa
		ld wa,152
		ldc 0x20,wa
		ld (0x7C),0x10
		ld (0x20),1
		reti`, 3)
	picture := must(c.Step(nil, emu.Picture)).Picture
	for y := range 152 {
		// Each transfer comes a line early, for the scroll registers. Colours show at once.
		if p := picture.RGBAAt(80, y); int(p.G&0xF0|p.R>>4) != min(y+1, 151) {
			t.Fatalf("line %d is %v", y, p)
		}
	}
	if counted(c) != 3 {
		t.Errorf("%d transfers ended", counted(c))
	}
}

func TestClockGearSlowsTheProcessor(t *testing.T) {
	loops := func(gear int) int {
		return counted(play(t, fmt.Sprintf("ld b,%d\nbios 0x04\nloop: incw 1,(0x4000)\njr loop", gear), 10))
	}
	if fast, slow := loops(0), loops(9); (fast+slow/2)/slow != 16 {
		t.Errorf("%d loops in the top gear, %d in the lowest", fast, slow)
	}
}

func TestCalendarRunsFromTheConfigAndRingsItsAlarm(t *testing.T) {
	c := must(ngpc.New(ngpc.Config{
		Clock: time.Date(2024, 2, 28, 23, 59, 58, 0, time.FixedZone("", 9*3600)),
		Cartridge: program(`
			ld xwa,count
			ld (0x6FC8),xwa
			ld xbc,0x292400 ; hour 24
			bios 0x24
			ld (0x4009),a
			ld xbc,0x290000
			bios 0x24
			ei 0
		loop:	ld xhl,0x4002
			bios 0x08
			halt
			jr loop`),
	}))
	run(t, c, 110)
	expectRAM(t, c, 0, 0, 0x24, 0x02, 0x28, 0x23, 0x59, 0x59, 0x03, 0xFF)
	run(t, c, 80)
	expectRAM(t, c, 1, 0, 0x24, 0x02, 0x29, 0, 0, 0x01, 0x04)
}

func TestWakingAlarmReplacesTheAlarm(t *testing.T) {
	const alarm = "ld xbc,0xFF1200\nbios %d\nld a,(0x90)\nld (%d),a\n"
	expectRAM(t, play(t, fmt.Sprintf(alarm+alarm, 0x24, 0x4000, 0x2C, 0x4001), 1), 3, 1)
}

func TestBatteryMeasuresFull(t *testing.T) {
	expectRAM(t, play(t, `
		ldw (0x6F80),0
		ld (0x70),0x60
		ei 6
		ld (0x6D),4
		ld a,(0x6D)
		ld (0x4002),a
		halt
		ld wa,(0x6F80)
		ld (0x4000),wa`, 1), 0xFF, 0x03, 0x40)
}

func TestRestarts(t *testing.T) {
	// Each start clears one more bit of flash.
	starts := "ld a,(0x278000)\nld (0x4000),a\nsrl 1,a\n" + flashCommand(0xA0) + "ld (0x278000),a\nld (0x6E),0x80\n"
	for name, test := range map[string]struct {
		source string
		want   byte
	}{
		"starved watchdog":  {"", 0x7F},
		"fed watchdog":      {"loop: ld (0x6F),0x4E\njr loop", 0xFF},
		"fed by the BIOS":   {"ei 0", 0xFF},
		"stopped watchdog":  {"ld (0x6E),0\nld (0x6F),0xB1", 0xFF},
		"only half stopped": {"ld (0x6E),0", 0x7F},
		"SWI 0":             {"swi 0", 0},
	} {
		t.Run(name, func(t *testing.T) { expectRAM(t, play(t, starts+test.source, 15), test.want) })
	}
}

func TestStartUpState(t *testing.T) {
	for _, test := range []struct {
		language         ngpc.Language
		system           byte
		setting, display byte
	}{{ngpc.English, 0x10, 1, 0}, {ngpc.Japanese, 0, 0, 0x80}} {
		cartridge := program("")
		cartridge[0x23] = test.system
		c := must(ngpc.New(ngpc.Config{Cartridge: cartridge, Language: test.language}))
		for address, want := range map[uint32]byte{
			0x6F87: test.setting, 0x6F90: test.system, 0x6F91: 0x10, 0x87E2: test.display, 0x6C00: 0x40, 0x6C02: 0x20, 0x6C08: 'T',
			0x6C58: 1, 0x6C59: 0, 0x6F84: 0x40, 0x6F85: 0, 0x6FFC: 0xDF, 0xB1: 0x07, 0xB2: 1, 0x71: 0x54,
		} {
			if got := c.Peek(address); got != want {
				t.Errorf("%#x holds %#x, want %#x", address, got, want)
			}
		}
	}
}

func TestSystemCallKeepsTheCallersBankAndMask(t *testing.T) {
	expectRAM(t, play(t, `
		ld wa,0x0E00 ; GEMODESET, monochrome
		ldf 0
		ld wa,0x1234
		ei 5
		swi 1
		ld (0x4000),wa
		db 0x02 ; PUSH SR
		pop wa
		ld (0x4002),w
		ld a,(0x87E2)
		ld (0x4003),a`, 1), 0x34, 0x12, 0xD8, 0x80)
}

func TestSystemFontTakesItsColours(t *testing.T) {
	c := play(t, "ld a,0x12\nbios 0x14", 1)
	var tile []byte
	for i := range uint32(16) {
		tile = append(tile, c.Peek(0xA000+'L'*16+i))
	}
	// Colour 2 on 1, with the leftmost pixel in a word's top bits.
	if want := append(slices.Repeat([]byte{0x55, 0x65}, 6), 0xA9, 0x6A, 0x55, 0x55); !bytes.Equal(tile, want) {
		t.Errorf("L is % x", tile)
	}
}

func TestCOMServicesWithNoCable(t *testing.T) {
	expectRAM(t, play(t, `
		ld xiz,0x4000
		bios cominit
		db 0x02 ; PUSH SR
		pop wa
		ld (xiz+),w
		ld a,(0x77)
		ld (xiz+),a
		bios comreceivestart
		ld a,(0x52)
		ld (xiz+),a
		bios comgetdata
		ld (xiz+),a
		ld xhl,0x5000
		ld b,70
		bios comcreatebufdata
		ld (xiz+),b
		ld (xiz+),l
		bios comcreatedata
		ld (xiz+),a
		bios comsendstart
		bios comsendstart
		bios comsendstatus
		ld (xiz+),wa
		bios comsendstatus
		ld (xiz+),w
		ld (receive_count),2 ; as a game's own handler leaves the ring
		ld (receive_next),63
		ld (receive_ring+63),0xAA
		ld (receive_ring),0xBB
		bios comreceivestatus
		ld (xiz+),a
		ld xhl,xiz
		ld b,5
		bios comgetbufdata
		ld (xhl),b`, 1), 0xEB, 0x66, 0x69, 1, 6, 64, 0xFF, 63, 1, 0, 2, 0xAA, 0xBB, 3)
}
