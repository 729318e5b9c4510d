package link

// The port's registers, by their addresses in the console's I/O page.
const (
	// RegData is SC0BUF. A write sends a byte. A read gives the last byte
	// received, and makes way for the next.
	RegData = 0x50
	// RegControl is SC0CR. Its error flags read 0, since the line has no errors.
	RegControl = 0x51
	// RegMode is SC0MOD. Bit 6 makes the transmitter obey CTS, and bit 5 enables
	// the receiver.
	RegMode = 0x52
	// RegBaud is BR0CR. 0x05 is 19,200 baud: 3,200 cycles a byte.
	RegBaud = 0x53
	// RegStatus reads 0x03 with a cable and 0x07 without. The low bits are the
	// released power button and a good backup battery.
	RegStatus = 0xB1
	// RegRTS has our RTS in bit 0, where 0 means ready.
	RegRTS = 0xB2
)

const (
	controlParity = 0x20
	controlErrors = 0x1C

	modeCTS     = 0x40
	modeReceive = 0x20

	standardByteCycles = 3200
	// Twelve bits, each of 16 ticks of the slowest clock over the largest divisor.
	maxByteCycles = 12 * 16 * 256 * 16
)

// Read reads a register. Any other address gives 0.
func (p *Port) Read(reg byte) byte {
	switch reg {
	case RegData:
		b := p.data
		if p.unread {
			p.Receive()
		}
		return b
	case RegControl:
		return p.control
	case RegMode:
		return p.mode
	case RegBaud:
		return p.baud | 0x40 // the unused bit reads 1
	case RegStatus:
		if p.Plugged() {
			return 0x03
		}
		return 0x07
	case RegRTS:
		if !p.ready {
			return 1
		}
	}
	return 0
}

// Write writes a register. RegStatus and any other address are ignored.
func (p *Port) Write(reg, v byte) {
	switch reg {
	case RegData:
		p.tx.push(v)
	case RegControl:
		p.control = v &^ controlErrors
	case RegMode:
		p.mode = v
	case RegBaud:
		p.baud = v
	case RegRTS:
		p.ready = v&1 == 0
	}
	p.update()
}

// byteCycles is the time from one start bit to the next. The clock sources that
// lie outside the port, and the synchronous mode, run at 19,200 baud.
func (p *Port) byteCycles() int {
	format, source := int(p.mode>>2&3), p.mode&3
	if format == 0 {
		return standardByteCycles
	}
	bits := 1 + 6 + format + 1 // formats 1 to 3 have 7 to 9 data bits
	if p.control&controlParity != 0 && format < 3 {
		bits++
	}
	const ticksPerBit = 16
	switch source {
	case 1: // the baud rate generator: fc/4, /16, /64 or /256, then a divisor
		divisor := int(p.baud & 0x0F)
		if divisor == 0 {
			divisor = 16
		}
		return bits * ticksPerBit * divisor * (4 << (2 * (p.baud >> 4 & 3)))
	case 2: // the system clock, fc/2
		return bits * ticksPerBit * 2
	}
	return standardByteCycles
}
