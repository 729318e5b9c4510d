package ngpc

import "github.com/nullmodem-net/nullmodem/emu/ngpc/internal/tlcs900"

// Services take their arguments in register bank 3. These are its codes.
const (
	ra3  = 0x30
	rw3  = 0x31
	rc3  = 0x34
	rb3  = 0x35
	qc3  = 0x36
	xde3 = 0x38
	rd3  = 0x39
	xhl3 = 0x3C
)

// serviceSlots is the length of the table: SWI 1 multiplies a byte by four.
const serviceSlots = 64

// services is the table at serviceTable. The real BIOS has nothing at 0x0A and
// 0x0F, and keeps 0x03 and 0x0C to itself.
var services = [...]struct {
	address uint32
	run     func(*Console)
}{
	0x00: {0xFF27A2, (*Console).shutDown},
	0x01: {0xFF1034, (*Console).setClockGear},
	0x02: {0xFF1440, (*Console).getTime},
	0x04: {0xFF1222, (*Console).setInterruptLevel},
	0x05: {0xFF8D8A, (*Console).setSystemFont},
	0x06: {0xFF6FD8, (*Console).writeFlash},
	0x07: {0xFF7042, (*Console).eraseAllFlash},
	0x08: {0xFF7082, (*Console).eraseFlash},
	0x09: {0xFF149B, (*Console).setAlarm},
	0x0B: {0xFF1487, (*Console).setWakingAlarm},
	0x0D: {0xFF70CA, (*Console).protectFlash},
	0x0E: {0xFF17C4, (*Console).setGraphicsMode},
	0x10: {0xFF2BBD, (*Console).comInit},
	0x11: {0xFF2C0C, (*Console).comSendStart},
	0x12: {0xFF2C44, (*Console).comReceiveStart},
	0x13: {0xFF2C86, (*Console).comCreateData},
	0x14: {0xFF2CB4, (*Console).comGetData},
	0x15: {0xFF2D27, (*Console).comOnRTS},
	0x16: {0xFF2D33, (*Console).comOffRTS},
	0x17: {0xFF2D3A, (*Console).comSendStatus},
	0x18: {0xFF2D4E, (*Console).comReceiveStatus},
	0x19: {0xFF2D6C, (*Console).comCreateBufferData},
	0x1A: {0xFF2D85, (*Console).comGetBufferData},
}

func (c *Console) argument(code uint8) uint32 { return c.cpu.Register(code, tlcs900.Byte) }

func (c *Console) result(code uint8, v byte) { c.cpu.SetRegister(code, tlcs900.Byte, uint32(v)) }

// succeed returns 0 or 0xFF in RA3.
func (c *Console) succeed(ok bool) {
	if ok {
		c.result(ra3, 0)
	} else {
		c.result(ra3, 0xFF)
	}
}

func (c *Console) peek(address uint32) byte    { return byte(c.cpu.Read(address, tlcs900.Byte)) }
func (c *Console) poke(address uint32, v byte) { c.cpu.Write(address, tlcs900.Byte, uint32(v)) }

func (c *Console) shutDown() { c.stop(stoppedOff, c.cpu.PC) }

func (c *Console) setClockGear() { c.poke(regGear, byte(min(c.argument(rb3), slowestGear))) }

func (c *Console) getTime() {
	to := c.cpu.Register(xhl3, tlcs900.Long)
	for i := range uint32(regWeekday - regYear + 1) {
		c.poke(to+i, c.io[regYear+i])
	}
}

// settableVectors lists the sources that setInterruptLevel numbers.
var settableVectors = [...]int{
	vectorAlarm, vectorZ80, vectorTimer0, vectorTimer0 + 1, vectorTimer0 + 2, vectorTimer0 + 3,
	vectorDMA0, vectorDMA0 + 1, vectorDMA0 + 2, vectorDMA0 + 3,
}

// setInterruptLevel keeps level 6 for the serial port.
func (c *Console) setInterruptLevel() {
	if source := int(c.argument(rc3)); source < len(settableVectors) {
		c.interrupts.levels[settableVectors[source]] = byte(min(c.argument(rb3)&7, 5))
	}
}

func (c *Console) setSystemFont() {
	colours := c.argument(ra3)
	c.drawFont(colours&3, colours>>4&3)
}

// writeFlash copies pages into flash. It overwrites what is there, where a chip
// could only clear bits: games tested only on emulators forget to erase first.
func (c *Console) writeFlash() {
	chip, pages := int(c.argument(ra3)), int(c.cpu.Register(rc3, tlcs900.Word))
	from, to := c.cpu.Register(xhl3, tlcs900.Long), int(c.cpu.Register(xde3, tlcs900.Long)&0xFFFFFF)
	ok := chip < c.flash.chipCount() && to+pages*flashPage <= chipWindow
	for n := 0; ok && n < pages; n++ {
		var page [flashPage]byte
		for i := range page {
			page[i] = c.peek(from)
			from++
		}
		ok = c.flash.write(chip*chipWindow+to+n*flashPage, page[:])
	}
	c.succeed(ok)
}

func (c *Console) eraseAllFlash() {
	chip := int(c.argument(ra3))
	c.succeed(chip < c.flash.chipCount() && c.flash.eraseChip(chip))
}

func (c *Console) eraseFlash() {
	start, end, ok := c.flash.numberedBlock(int(c.argument(ra3)), int(c.argument(rb3)))
	c.succeed(ok && c.flash.erase(start, end))
}

// protectFlash protects RD3 blocks from number RB3, on a chip of type RC3+1.
func (c *Console) protectFlash() {
	kind, first := c.argument(rc3)+1, int(c.argument(rb3))
	ok := kind <= uint32(largestChip)
	for n := 0; ok && n < int(c.argument(rd3)); n++ {
		var start, end int
		start, end, ok = chipType(kind).block(first + n)
		c.flash.protect(start, end)
	}
	c.succeed(ok)
}

// alarmArguments returns the day, hour and minute of an alarm.
func (c *Console) alarmArguments() (alarm [3]byte, ok bool) {
	alarm = [3]byte{byte(c.argument(qc3)), byte(c.argument(rb3)), byte(c.argument(rc3))}
	for i, limit := range [3]byte{0x31, 0x23, 0x59} {
		if alarm[i] != alarmAny && (alarm[i] > limit || alarm[i]&15 > 9) {
			return alarm, false
		}
	}
	return alarm, alarm[0] != 0
}

func (c *Console) setAlarm() {
	alarm, ok := c.alarmArguments()
	if ok {
		copy(c.io[regAlarm:], alarm[:])
		c.io[regCalendar] |= alarmArmed
	}
	c.succeed(ok)
}

// setWakingAlarm replaces the alarm with one that acts only on a console that is off.
func (c *Console) setWakingAlarm() {
	_, ok := c.alarmArguments()
	if ok {
		c.io[regCalendar] &^= alarmArmed
	}
	c.succeed(ok)
}

func (c *Console) setGraphicsMode() {
	*c.variable(varDisplayMode) = byte(c.argument(ra3))
	c.video.SetMono(c.argument(ra3) < systemColour)
}
