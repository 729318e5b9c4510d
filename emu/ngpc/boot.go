package ngpc

import (
	"bytes"
	"hash/crc32"

	"github.com/nullmodem-net/nullmodem/emu/ngpc/internal/k2ge"
	"github.com/nullmodem-net/nullmodem/emu/ngpc/internal/tlcs900"
	"github.com/nullmodem-net/nullmodem/link"
)

type setting struct {
	address uint32
	value   byte
}

// handOver is what a real BIOS leaves behind that is the same for every game.
var handOver = [...]setting{
	{regRun, runPrescaler}, {regCompare0, 0x01}, {regCompare0 + 1, 0x90}, {regMode01, 0x03}, {regFlipFlops, 0xB0},
	{regCompare2, 0x90}, {regCompare2 + 1, 0x62}, {regMode23, 0x05}, {regMode4, 0x30}, {regMode4 + 0x10, 0x30},
	{link.RegMode, serialMode | serialReceive}, {link.RegBaud, 0x15},
	{regWatchdogMode, 0xF0}, {regWatchdogControl, watchdogFeed},
	{regLevels, 0x02}, {regLevels + 1, 0x54}, // the alarm at 2, the vertical blank at 4, the Z80 at 5
	{regCalendar, calendarRuns},
	{0xB3, 0x04}, {0xB6, 0x05}, // the power button is enabled, and the power is on
	{0x6C14, 0xDC}, {0x6C24, 0x0A}, {0x6C25, 0xDC}, // the settings' checksum, and copies of the levels
	{0x6C46, 0x01}, {0x6C55, 0x01}, // a cartridge is present, and licensed
	{0x6C7A, 0xA5}, {0x6C7B, 0xA5}, {0x6C7C, 0xA5}, {0x6C7D, 0x5A}, // start-up is complete
	{varBattery, fullBattery & 0xFF}, {varBattery + 1, fullBattery >> 8},
	{varSystem, systemColour},      // some monochrome games add colours when they see this
	{0x6F83, 0x40}, {0x6F84, 0x40}, // a game is running, started by the power button
}

// boot leaves the console as the BIOS hands it to a cartridge. It runs between frames.
func (c *Console) boot() {
	header := c.flash.file[:headerSize]
	system := header[headerSystem]

	c.cpu.Registers = tlcs900.Registers{PC: entryPoint(header), Mask: 7}
	// As on a real console. Some games write through XIX before they set it.
	c.cpu.R = [8]uint32{
		tlcs900.XWA: 0xDD, tlcs900.XBC: 0x200018, tlcs900.XIX: 0xFF23C3, tlcs900.XIY: 0xFF23DF, tlcs900.XIZ: 0x6480, tlcs900.XSP: stackTop,
	}
	c.video.Reset(system < systemColour)
	for range k2ge.Height {
		c.video.EndLine(nil)
	}
	copy(c.video.Memory()[logoAddress-k2ge.Base:], findLogo(c.flash.file))
	c.sound.Reset()
	c.port.Reset()
	for chip := range c.flash.chips {
		c.flash.chips[chip] = chipState{protected: c.flash.chips[chip].protected}
	}
	c.mapCartridge()
	clear(c.ram[:])
	clear(c.io[:regYear])
	clear(c.io[regWeekday+1:])
	c.interrupts, c.timers = interrupts{}, timers{}
	c.converting, c.synchronized = 0, 0
	c.ringWasFull, c.stopped, c.stoppedAt = false, running, 0

	for _, s := range handOver {
		c.poke(s.address, s.value)
	}
	for slot := range uint32(len(handlerVectors)) {
		c.cpu.Write(varHandlers+slot*4, tlcs900.Long, routineIgnore)
	}
	ram := func(address uint32) []byte { return c.ram[address-ramAddress:] }
	copy(ram(varEntry), header[headerEntry:headerID])
	copy(ram(varID), header[headerID:headerSystem])
	copy(ram(varIDCopy), header[headerID:headerSystem])
	copy(ram(varTitle), header[headerTitle:][:12])
	kinds := []byte{byte(c.flash.kind(0)), byte(c.flash.kind(1))}
	copy(ram(varChipTypes), kinds)
	copy(ram(varChipTypesCopy), kinds)
	*c.variable(varGameSystem), *c.variable(varDisplayMode) = system, system
	if c.language == English {
		*c.variable(varLanguage) = 1
	}
}

// A real BIOS leaves four tiles of its maker's logo in video memory, and Metal Slug
// 2nd Mission disables its buttons without them. The logo is not ours to ship, but
// a game that looks for it has a copy to compare with.
const (
	logoAddress  = 0xA1C0
	logoSize     = 64
	logoStart    = "\xFF\x3F\xFF\xFF"
	logoChecksum = 0xD509A340
)

// findLogo returns a cartridge's copy of the logo, or nil.
func findLogo(file []byte) []byte {
	for {
		at := bytes.Index(file, []byte(logoStart))
		if at < 0 || len(file)-at < logoSize {
			return nil
		}
		if logo := file[at:][:logoSize]; crc32.ChecksumIEEE(logo) == logoChecksum {
			return logo
		}
		file = file[at+1:]
	}
}
