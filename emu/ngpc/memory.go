package ngpc

import (
	"github.com/nullmodem-net/nullmodem/emu/ngpc/internal/k2ge"
	"github.com/nullmodem-net/nullmodem/emu/ngpc/internal/sound"
	"github.com/nullmodem-net/nullmodem/emu/ngpc/internal/tlcs900"
	"github.com/nullmodem-net/nullmodem/link"
)

// The memory map:
//
//	0x000000  registers    0x007000  Z80 RAM    0x200000  first flash chip
//	0x004000  work RAM     0x008000  video      0x800000  second flash chip
//	                                            0xFF0000  BIOS
const (
	ioSize     = 0x100
	ramAddress = 0x4000
	ramSize    = 0x3000
	palettes   = 0x8200
	// tileMaps is where the first whole page of plain video memory begins.
	tileMaps = 0x9000

	regGear     = 0x80
	regPad      = 0xB0
	slowestGear = 4
)

// Waits in cycles, which give a real console's counts on calibration cartridges.
const (
	// fetchWait is for each byte of an instruction in flash. Data waits for nothing.
	fetchWait = 3
	// videoWait is for each write to video memory while the picture is being drawn.
	// Games that race the beam count on 224 words of a block copy taking eight lines.
	videoWait = 4
)

func (c *Console) mapMemory() {
	c.cpu.Bus = (*bus)(c)
	c.cpu.Map(ramAddress, c.ram[:], true, 0)
	c.cpu.Map(tileMaps, c.video.Memory()[tileMaps-k2ge.Base:], false, 0)
	c.cpu.Map(biosAddress, biosROM, false, 0)
}

func (c *Console) mapCartridge() {
	for chip := range c.flash.chipCount() {
		if c.flash.chips[chip].identifying {
			c.cpu.Unmap(chipAddresses[chip], chipWindow)
		} else {
			c.cpu.Map(chipAddresses[chip], c.flash.data[chip*chipWindow:][:chipWindow], false, fetchWait)
		}
	}
}

// bus is the console as the processor sees it, outside plain memory.
type bus Console

func (b *bus) Read(address uint32, size tlcs900.Size) uint32 {
	v := uint32((*Console)(b).read(address))
	for i := uint32(1); i < size.Bytes(); i++ {
		v |= uint32((*Console)(b).read(address+i)) << (i * 8)
	}
	return v
}

func (b *bus) Write(address uint32, size tlcs900.Size, v uint32) {
	if address >= palettes && address < k2ge.Base+k2ge.Size && b.video.Line() < k2ge.Height {
		b.cpu.Spend(videoWait)
	}
	for i := range size.Bytes() {
		(*Console)(b).write(address+i, byte(v>>(i*8)))
	}
}

func isSound(address uint32) bool {
	return address-sound.RAMStart < sound.RAMSize || address-0xA0 < 4 || address-0xB8 < 5
}

func isSerial(reg byte) bool {
	return reg >= link.RegData && reg <= link.RegBaud || reg == link.RegStatus || reg == link.RegRTS
}

func (c *Console) read(address uint32) byte {
	switch {
	case address-k2ge.Base < k2ge.Size:
		return c.video.Read(address, int(min(c.cpu.Clock-c.lineStart, k2ge.LineCycles-1)))
	case isSound(address):
		return c.sound.Read(address, c.soundTime())
	case address < ioSize:
		return c.readRegister(byte(address))
	}
	switch offset, ok := flashOffset(address); {
	case !ok:
		return 0
	case offset < len(c.flash.data):
		return c.flash.identity(offset)
	}
	return erased
}

func (c *Console) write(address uint32, v byte) {
	switch {
	case address-k2ge.Base < k2ge.Size:
		c.video.Write(address, v)
	case isSound(address):
		c.sound.Write(address, v, c.soundTime())
	case address < ioSize:
		c.writeRegister(byte(address), v)
	default:
		if offset, ok := flashOffset(address); ok && offset < len(c.flash.data) {
			chip := &c.flash.chips[offset/chipWindow]
			was := chip.identifying
			if c.flash.command(offset, v); chip.identifying != was {
				c.mapCartridge()
			}
		}
	}
}

// disturb prepares for an access that may change when the next event is due.
func (c *Console) disturb() {
	c.synchronize()
	c.cpu.Yield()
}

func (c *Console) readRegister(reg byte) byte {
	switch {
	case reg == regPad:
		return c.pad
	case isSerial(reg):
		c.disturb()
		return c.port.Read(reg)
	case reg-regLevels < byte(len(levelSources)/2):
		return c.interrupts.read(reg)
	case reg-regDMAVectors < 4:
		return c.interrupts.starts[reg-regDMAVectors]
	case reg-regADCResult < 8:
		return c.readADCResult()
	}
	return c.io[reg]
}

func (c *Console) writeRegister(reg, v byte) {
	if reg == regWatchdogMode || reg == regWatchdogControl {
		c.writeWatchdog(reg, v)
		return
	}
	c.disturb()
	switch {
	case isSerial(reg):
		c.port.Write(reg, v)
	case reg >= regRun && reg <= lastTimerReg:
		c.writeTimer(reg, v)
	case reg-regLevels < byte(len(levelSources)/2):
		c.interrupts.write(reg, v)
	case reg-regDMAVectors < 4:
		c.interrupts.starts[reg-regDMAVectors] = v & 0x1F
	case reg == regADCMode:
		c.writeADCMode(v)
	case reg == regGear:
		c.io[reg], c.cpu.Gear = v, min(v&7, slowestGear)
	default:
		c.io[reg] = v
	}
}
