package libretro

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/internal/gamefile"
)

// linkQuirks are what a known core's description of its two linked Game Boys leaves out.
type linkQuirks struct {
	// imposed are the options that plug the cable in and draw both screens in order.
	imposed map[string]string
	// sound is the option that chooses the console which is heard.
	sound string
	// clockIDs are the memories of the two cartridges' clocks.
	clockIDs [2]uintptr
	// countsClock: the clock's memory is a [sameBoyClock].
	// losesClock: it is only the time of day, and what the game has set is kept nowhere.
	countsClock, losesClock bool
}

var (
	sameBoyLink = linkQuirks{
		imposed: map[string]string{"sameboy_link": "enabled", "sameboy_screen_layout": "left-right"},
		sound:   "sameboy_audio_output", clockIDs: [2]uintptr{0x201, 0x301}, countsClock: true,
	}
	tgbDualLink = linkQuirks{
		imposed: map[string]string{
			"tgbdual_gblink_enable": "enabled", "tgbdual_screen_placement": "left-right",
			"tgbdual_switch_screens": "normal", "tgbdual_single_screen_mp": "both players",
		},
		sound: "tgbdual_audio_output", clockIDs: [2]uintptr{0x201, 0x301}, losesClock: true,
	}
)

// options returns those that a pair runs with, whatever the player has chosen.
func (q linkQuirks) options(heard int) map[string]string {
	options := maps.Clone(q.imposed)
	if q.sound != "" {
		options[q.sound] = fmt.Sprint("Game Boy #", heard+1)
	}
	return options
}

// convertsClock reports whether a save holds something else than the core's clock memory.
func (q linkQuirks) convertsClock() bool { return q.countsClock || q.losesClock }

// hasClock reports whether a game is a Game Boy's with the clock of the chip MBC3.
func (q linkQuirks) hasClock(game *gamefile.Content) bool {
	const typeAt, withClock, withClockAndRAM = 0x147, 0x0F, 0x10
	if !q.convertsClock() {
		return false
	}
	rom, _ := game.Bytes() // the core then cannot read it either
	return len(rom) > typeAt && (rom[typeAt] == withClock || rom[typeAt] == withClockAndRAM)
}

// sameBoyClock is the memory of a cartridge's clock in SameBoy: its registers, and the Unix
// time up to which they have counted. A save has it as Gambatte does, so that one serves both
// cores: as the time at which the registers were all zero, in eight bytes.
type sameBoyClock []byte

const (
	countedAt         = 16
	gambatteClockSize = 8

	day      = 24 * 60 * 60
	dayCarry = 0x80 // in the fifth register, whose lowest bit is the days' ninth
)

func (q linkQuirks) counts(b *battery, clock []byte) bool {
	return q.countsClock && b.hasClock && len(clock) >= countedAt+8
}

func (c sameBoyClock) counted() int64 { return int64(binary.LittleEndian.Uint64(c[countedAt:])) }

func (c sameBoyClock) setCounted(t int64) { binary.LittleEndian.PutUint64(c[countedAt:], uint64(t)) }

func (c sameBoyClock) zeroAt() int64 {
	days := int64(c[3]) + 256*int64(c[4]&1) + 512*int64(c[4]/dayCarry)
	return c.counted() - int64(c[0]) - 60*int64(c[1]) - 3600*int64(c[2]) - day*days
}

func (c sameBoyClock) set(zeroAt, now int64) {
	passed := max(now-zeroAt, 0)
	days := passed / day
	copy(c, []byte{byte(passed % 60), byte(passed / 60 % 60), byte(passed / 3600 % 24), byte(days), byte(days >> 8 & 1)})
	if days >= 512 {
		c[4] |= dayCarry
	}
	c.setCounted(zeroAt + passed)
}

// moveClock has a cartridge's clock show the same when the core's time is so many seconds later.
func (q linkQuirks) moveClock(b *battery, clock sameBoyClock, seconds int64) {
	if q.counts(b, clock) {
		clock.setCounted(clock.counted() + seconds)
	}
}

// loadClock sets a cartridge's clock from what follows the battery memory in a save.
func (c *core) loadClock(b *battery, rest []byte) {
	q, clock := c.quirks.link, c.clockOf(b)
	b.rest = slices.Clone(rest)
	switch {
	case q.counts(b, clock) && len(rest) == gambatteClockSize:
		sameBoyClock(clock).set(int64(binary.LittleEndian.Uint64(rest))+b.ahead, c.switchedOn)
	case len(rest) == len(clock):
		copy(clock, rest)
		q.moveClock(b, clock, b.ahead)
	}
}

// appendClock appends what follows the battery memory in a save. What a Game Boy's core
// cannot keep stays as it was loaded.
func (c *core) appendClock(buf []byte, b *battery) []byte {
	switch q, clock := c.quirks.link, c.clockOf(b); {
	case q.counts(b, clock):
		return binary.LittleEndian.AppendUint64(buf, uint64(sameBoyClock(clock).zeroAt()-b.ahead))
	case q.convertsClock():
		return append(buf, b.rest...)
	default:
		return append(buf, clock...)
	}
}

const sameBoyModel = "sameboy_model"

// withLinkPort returns options under which SameBoy is no Super Game Boy, which it cannot link.
func withLinkPort(options map[string]string) map[string]string {
	if strings.HasPrefix(options[sameBoyModel], "Super") {
		options = maps.Clone(options)
		options[sameBoyModel] = "Auto"
	}
	return options
}

// chooseModel makes the choice that SameBoy makes for a single console. For a pair it would
// go by the first game alone.
func chooseModel(options map[string]string, ext string) {
	if model := options[sameBoyModel]; !strings.HasPrefix(model, "Game Boy") {
		options[sameBoyModel] = "Game Boy"
		if strings.HasSuffix(ext, "c") {
			options[sameBoyModel] = "Game Boy Color"
		}
	}
}
