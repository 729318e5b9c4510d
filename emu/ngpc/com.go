package ngpc

import (
	"github.com/nullmodem-net/nullmodem/emu/ngpc/internal/tlcs900"
	"github.com/nullmodem-net/nullmodem/link"
)

// The COM services keep all that they know in work RAM, where games with their
// own serial handlers share it.
const (
	ringSize = 64

	varSending      = 0x6D04
	varSendFlags    = 0x6D05
	varReceiveFlags = 0x6D06

	varReceiveHandler = 0x6FE4
	varSentHandler    = 0x6FE8
	regSerialLevels   = 0x77
	serialLevel       = 6

	comOK    = 0x00
	comEmpty = 0x01
	comFull  = 0xFF

	flagOverflow = 0x01

	// Values of link.RegMode: 8 bits with CTS, and the receiver's enable.
	serialMode    = 0x49
	serialReceive = 0x20
	baud19200     = 0x05
)

// ring is the addresses of a ring's bytes, count and read position.
type ring struct{ data, count, next uint32 }

var (
	sendRing    = ring{0x6C80, 0x6D00, 0x6D02}
	receiveRing = ring{0x6CC0, 0x6D01, 0x6D03}
)

func (c *Console) hasRoom(r ring) bool { return *c.variable(r.count) < ringSize }

func (c *Console) enqueue(r ring, b byte) {
	count := c.variable(r.count)
	*c.variable(r.data + uint32(*c.variable(r.next)+*count)%ringSize) = b
	*count++
}

func (c *Console) dequeue(r ring) (b byte, ok bool) {
	count, next := c.variable(r.count), c.variable(r.next)
	if *count == 0 {
		return 0, false
	}
	b = *c.variable(r.data + uint32(*next)%ringSize)
	*count, *next = *count-1, (*next+1)%ringSize
	return b, true
}

func (c *Console) comInit() {
	c.comOffRTS()
	c.port.Clear()
	c.poke(link.RegMode, serialMode)
	c.poke(link.RegControl, 0)
	c.poke(link.RegBaud, baud19200)
	clear(c.ram[sendRing.count-ramAddress : varReceiveFlags+1-ramAddress])
	c.ringWasFull = false
	c.cpu.Write(varReceiveHandler, tlcs900.Long, routineReceive)
	c.cpu.Write(varSentHandler, tlcs900.Long, routineSent)
	c.poke(regSerialLevels, serialLevel<<4|serialLevel)
	c.cpu.Mask = min(c.cpu.Mask, serialLevel)
	c.result(ra3, comOK)
}

// comSendStart is also the BIOS's transmit handler. It asks the port, not
// varSending, whether a byte is waiting: a game's handler may not keep that up.
func (c *Console) comSendStart() {
	c.synchronize()
	if c.port.Sending() > 0 {
		return
	}
	*c.variable(varSending) = 0
	if b, ok := c.dequeue(sendRing); ok {
		*c.variable(varSending) = 1
		c.poke(link.RegData, b)
	}
}

// comReceived is the BIOS's receive handler. While the ring is full it leaves
// bytes in the port, which holds the sender back, and resumeReceiving asks again.
func (c *Console) comReceived() {
	c.synchronize()
	if c.ringWasFull = !c.hasRoom(receiveRing); !c.ringWasFull && c.port.Waiting() > 0 {
		c.enqueue(receiveRing, c.peek(link.RegData))
	}
}

func (c *Console) resumeReceiving() {
	if c.ringWasFull && c.hasRoom(receiveRing) {
		c.ringWasFull = false
		c.interrupts.request(vectorReceive)
	}
}

func (c *Console) comReceiveStart() {
	c.poke(link.RegMode, c.peek(link.RegMode)|serialReceive)
	c.comOnRTS()
}

func (c *Console) comOnRTS()  { c.poke(link.RegRTS, 0) }
func (c *Console) comOffRTS() { c.poke(link.RegRTS, 1) }

func (c *Console) comCreateData() {
	if !c.hasRoom(sendRing) {
		*c.variable(varSendFlags) |= flagOverflow
		c.result(ra3, comFull)
		return
	}
	c.enqueue(sendRing, byte(c.argument(rb3)))
	c.result(ra3, comOK)
}

func (c *Console) comGetData() {
	b, ok := c.dequeue(receiveRing)
	if !ok {
		c.result(ra3, comEmpty)
		return
	}
	c.result(rb3, b)
	c.result(ra3, comOK)
}

func (c *Console) comSendStatus()    { c.comStatus(sendRing, varSendFlags) }
func (c *Console) comReceiveStatus() { c.comStatus(receiveRing, varReceiveFlags) }

func (c *Console) comStatus(r ring, flags uint32) {
	c.result(ra3, *c.variable(r.count))
	c.result(rw3, *c.variable(flags))
	*c.variable(flags) = 0
}

func (c *Console) comCreateBufferData() {
	at, left := c.cpu.Register(xhl3, tlcs900.Long), byte(c.argument(rb3))
	for ; left > 0 && c.hasRoom(sendRing); at, left = at+1, left-1 {
		c.enqueue(sendRing, c.peek(at))
	}
	c.endBuffer(at, left, comFull)
}

func (c *Console) comGetBufferData() {
	at, left := c.cpu.Register(xhl3, tlcs900.Long), byte(c.argument(rb3))
	for ; left > 0; at, left = at+1, left-1 {
		b, ok := c.dequeue(receiveRing)
		if !ok {
			break
		}
		c.poke(at, b)
	}
	c.endBuffer(at, left, comEmpty)
}

func (c *Console) endBuffer(at uint32, left, ifShort byte) {
	c.cpu.SetRegister(xhl3, tlcs900.Long, at)
	c.result(rb3, left)
	c.result(ra3, comOK)
	if left > 0 {
		c.result(ra3, ifShort)
	}
}
