package link

// Never is what [Port.Due] returns when the port has nothing to do.
const Never = 1 << 30

// Interrupts is a set of interrupt requests.
type Interrupts uint8

// The port's interrupts.
const (
	// Received is INTRX0: a new byte is in SC0BUF.
	Received Interrupts = 1 << iota
	// Sent is INTTX0: a byte has left.
	Sent
)

// Port is serial channel 0 of a TMP95C061 with the handheld's RTS and
// cable-detect lines. The zero value is a port at power-on: unplugged, with RTS
// not ready. A port must not be copied while it is plugged in.
//
// A console wires it in thus. Time is in cycles of the 6.144 MHz clock.
//
//   - It sends the I/O addresses [RegData] to [RegBaud], [RegStatus] and [RegRTS]
//     to Read and Write, having first called Advance with the cycles run so far.
//   - It calls Advance no later than Due cycles after the last call, and requests
//     the interrupts returned. Due may shrink after any other call, and whenever
//     the other console has had its turn or a message has arrived.
//   - For COMINIT it calls Clear and writes 0x49 to RegMode, 0 to RegControl and
//     0x05 to RegBaud; for COMRECIVESTART, 0x69 to RegMode and 0 to RegRTS.
//   - Its BIOS may move bytes through RegData on each interrupt, as a game's own
//     handlers do, or use the FIFOs through Send, Receive, Sending and Waiting.
//
// Two connected consoles should take turns of a few hundred instructions.
type Port struct {
	tx, rx fifo

	control, mode, baud byte
	ready               bool // our RTS

	line    shifter
	stalled int // cycles for which CTS has held the next byte back

	data    byte // SC0BUF as read
	unread  bool // data is the head of rx
	settle  int  // cycles until data may change to a byte that queued up
	pending Interrupts

	// At most one of these is set.
	peer   *Port
	remote *Remote
}

// shifter is a byte on its way along the line.
type shifter struct {
	value byte
	left  int // cycles; 0 when the line is idle
}

// run reports whether the byte arrived, after no more cycles than are left.
func (s *shifter) run(cycles int) bool {
	if s.left == 0 {
		return false
	}
	s.left -= cycles
	return s.left == 0
}

// Connect joins two ports with a crossover cable, unplugging any other.
func Connect(a, b *Port) {
	a.Unplug()
	b.Unplug()
	a.peer, b.peer = b, a
	a.update()
}

// Unplug pulls the cable out, at both ends. Bytes in the FIFOs stay there.
func (p *Port) Unplug() {
	if p.peer != nil {
		p.peer.peer = nil
	}
	if p.remote != nil {
		p.remote.port, p.remote.closed = nil, true
	}
	p.peer, p.remote = nil, nil
}

// Plugged reports whether a cable joins the port to another.
func (p *Port) Plugged() bool {
	return p.peer != nil || p.remote != nil && !p.remote.closed
}

// Reset returns the port to its state at power-on. The cable stays.
func (p *Port) Reset() {
	*p = Port{peer: p.peer, remote: p.remote}
	p.update()
}

// Clear empties both FIFOs and withdraws their interrupts.
func (p *Port) Clear() {
	p.tx, p.rx = fifo{}, fifo{}
	p.unread, p.settle, p.stalled, p.pending = false, 0, 0, 0
	p.update()
}

// Send queues a byte. It reports false, and drops the byte, if the transmit
// FIFO is full.
func (p *Port) Send(b byte) bool {
	ok := p.tx.push(b)
	p.update()
	return ok
}

// Receive takes the oldest byte that has arrived, if there is one.
func (p *Port) Receive() (byte, bool) {
	if p.rx.n == 0 {
		return 0, false
	}
	p.data, p.unread, p.settle = p.rx.pop(), false, 0
	p.pending &^= Received
	if p.rx.n > 0 {
		// Handlers read SC0BUF more than once for each byte. Half a byte time
		// is long enough for that, and short enough to catch up with the line.
		p.settle = p.byteCycles() / 2
	}
	b := p.data
	p.update()
	return b, true
}

// Sending returns how many bytes have yet to start out.
func (p *Port) Sending() int { return p.tx.n }

// Waiting returns how many bytes have arrived and not been read.
func (p *Port) Waiting() int { return p.rx.n }

// Stalled returns for how many cycles, up to [Never], the next byte has been
// waiting for the other end's RTS.
func (p *Port) Stalled() int { return p.stalled }

// Due returns how many cycles may pass before Advance has something to do.
func (p *Port) Due() int {
	if p.pending != 0 {
		return 0
	}
	return p.nextChange()
}

func (p *Port) nextChange() int {
	next := sooner(sooner(Never, p.line.left), p.settle)
	if r := p.remote; r != nil {
		next = sooner(sooner(next, r.line.left), r.grace)
	}
	return next
}

// sooner is min for a countdown that is 0 when it is not running.
func sooner(cycles, countdown int) int {
	if countdown > 0 && countdown < cycles {
		return countdown
	}
	return cycles
}

// Advance lets cycles pass, and returns the interrupts requested since the last
// call.
func (p *Port) Advance(cycles int) Interrupts {
	for cycles > 0 {
		step := min(cycles, p.nextChange())
		cycles -= step
		if p.tx.n > 0 && p.line.left == 0 {
			p.stalled += min(step, Never-p.stalled)
		}
		p.settle = max(p.settle-step, 0)
		if p.line.run(step) {
			p.pending |= Sent
			p.deliver(p.line.value)
		}
		if p.remote != nil {
			p.remote.run(step)
		}
		p.update()
	}
	requested := p.pending
	p.pending = 0
	return requested
}

// deliver hands a byte that has crossed the line to whatever is at its end.
func (p *Port) deliver(b byte) {
	switch {
	case p.peer != nil:
		p.peer.arrive(b)
	case p.remote != nil:
		p.remote.forward(b)
	}
}

// arrive takes a byte from the line. One that was under way when RTS fell still
// interrupts, as on hardware.
func (p *Port) arrive(b byte) {
	if p.mode&modeReceive != 0 && p.rx.push(b) && p.rx.n == 1 {
		p.present()
	}
}

func (p *Port) present() {
	p.data, p.unread = p.rx.at(0), true
	p.pending |= Received
}

// update starts whatever a change has made possible, at both ends. It runs at
// once because games raise RTS for a few instructions at a time.
func (p *Port) update() {
	if p.ready && !p.unread && p.settle == 0 && p.rx.n > 0 {
		p.present()
	}
	p.transmit()
	switch {
	case p.peer != nil:
		p.peer.transmit()
	case p.remote != nil:
		p.remote.update()
	}
}

func (p *Port) transmit() {
	if p.line.left == 0 && p.tx.n > 0 && p.clearToSend() {
		p.line, p.stalled = shifter{p.tx.pop(), p.byteCycles()}, 0
	}
}

func (p *Port) clearToSend() bool {
	ignoreCTS := p.mode&modeCTS == 0
	switch {
	case p.peer != nil:
		return (ignoreCTS || p.peer.ready) && p.peer.rx.n < FIFOSize
	case p.Plugged():
		return (ignoreCTS || p.remote.peerReady()) && p.remote.unsent < MaxData
	}
	return ignoreCTS
}
