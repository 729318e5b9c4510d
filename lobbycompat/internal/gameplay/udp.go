package gameplay

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// pushAhead is how far past what a core has asked for it is sent inputs. A core
	// that has to wait for one loses up to 5 ms, however soon it comes.
	pushAhead = 16
	// trickleEvery is how often a core that has not begun to poll is given an idle
	// input. Each restarts the ten seconds after which the other cores give up.
	trickleEvery = 2 * time.Second
	// minSyncGap, in VIs, keeps a core from flooding the log. Real ones leave 60 or 600.
	minSyncGap = 30
)

// core is the emulator in one of this node's seats.
type core struct {
	seat int
	host netip.Addr     // of its frontend
	addr netip.AddrPort // of its UDP socket, from its first request on
	id   uint32         // zero until it has registered
	gone bool
	// Mupen64plus asks for the registrations after it has sent its saves, and gopher64 before.
	asked, stored bool

	pad     pad
	pace    pace
	speed   speed
	asks    [Seats]ask
	heardAt time.Time // zero until it polls
	fedAt   time.Time // when it registered, or was last given an idle input
	lateAt  time.Time // when another core began to poll before it
	overdue int       // the step of its last input that another core has waited Timeout for, or zero
}

// ask is how far a core has got with one controller.
type ask struct {
	count   int       // the latest that it asked for
	since   time.Time // when it first did, or zero if it never has
	sent    int       // the count after the last that it was sent
	overdue bool      // the nodes have been told that it has waited Timeout
}

// stepOf returns where a poll's input is in its stream: after the registration.
func stepOf(count int) int { return count + 1 }

func (m *Match) serveUDP() {
	buffer := make([]byte, 1500)
	for {
		n, from, err := m.port.udp.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		p, ok := parsePacket(buffer[:n])
		if err != nil || !ok {
			continue
		}
		share := false
		_ = m.use(func(s *lockstep.Streams) { share = m.handle(s, p, from) }) // once the run is over, follow says so
		if share {
			m.sendSync(p)
		}
	}
}

// sender returns the core that a packet is from, if it may be believed.
func (m *Match) sender(p packet, from netip.AddrPort) *core {
	for _, c := range m.cores {
		if c == nil || c.id == 0 || c.gone || c.host != from.Addr().Unmap() || c.addr.IsValid() && c.addr != from {
			continue
		}
		if p.kind == keyPacket && p.seat == c.seat || p.kind == requestPacket && p.id == c.id || p.kind == syncPacket && c.addr == from {
			return c
		}
	}
	return nil
}

// handle acts on a packet, and reports whether it is a sync packet for the other nodes.
func (m *Match) handle(s *lockstep.Streams, p packet, from netip.AddrPort) bool {
	c := m.sender(p, from)
	if c == nil {
		return false
	}
	now, delay := time.Now(), max(c.pace.polls(framesOf(s.Delay(), c.speed.short)), m.config.BufferTarget, 1)
	if p.kind == syncPacket {
		if p.count < c.pace.vi+minSyncGap {
			return false
		}
		c.pace.sync(p.count, c.pad.keyed)
		c.speed.sync(now, p.count)
		return true
	}
	if c.heardAt.IsZero() {
		c.pad.fill(s, delay)
	}
	c.heardAt = now
	if p.kind == keyPacket {
		c.pad.key(s, p.count, p.input, delay)
		c.pace.poll(now, c.pad.keyed)
		c.speed.poll(now)
		return false
	}
	a := &c.asks[p.seat]
	if _, before := s.Input(p.seat, stepOf(p.count-1)); before == lockstep.Missing || p.count < a.count {
		return false // no core can have got there, or this one is past it
	}
	if p.count > a.count || a.since.IsZero() {
		a.count, a.since, a.overdue = p.count, now, false
	}
	c.addr, a.sent = from, p.count
	if p.seat == c.seat {
		c.pad.fill(s, p.count+delay+1) // its key came first, unless that was lost
	}
	s.Await(p.seat, stepOf(p.count))
	return false
}

// push sends a core those inputs of a seat that it has not had.
func (m *Match) push(s *lockstep.Streams, c *core, seat int) {
	a := &c.asks[seat]
	if a.since.IsZero() || m.registered < Seats {
		return
	}
	first := a.sent
	m.buffer = beginInputs(m.buffer, seat, m.status())
	for ; a.sent < a.count+pushAhead; a.sent++ {
		data, presence := s.Input(seat, stepOf(a.sent))
		if presence == lockstep.Missing || presence == lockstep.Forgotten {
			break
		}
		in := input{}.withPlugin(m.registrations[seat].plugin())
		copy(in[:], data)
		m.buffer = appendInput(m.buffer, a.sent, in)
	}
	if a.sent > first {
		_, _ = m.port.udp.WriteToUDPAddrPort(m.buffer, c.addr) // a core that lacks an input asks again
	}
}

func (m *Match) status() (status byte) {
	if m.report.Desync {
		status = desyncStatus
	}
	for seat, left := range m.report.Left {
		if left {
			status |= desyncStatus << (seat + 1)
		}
	}
	return status
}

// watchCore applies the timeouts to a core, and reports whether it keeps its seat. It makes
// up inputs for one that is slow to start. Lockstep drops the seats of nodes that have died.
func (m *Match) watchCore(s *lockstep.Streams, c *core, now time.Time) bool {
	switch {
	case c.gone:
		return false
	case c.id == 0:
		c.gone = now.Sub(m.began) > StartGrace
		return !c.gone
	case c.seat == 0 && (!c.asked || !c.stored) && c.heardAt.IsZero():
		// The other cores wait for its saves, so none of them will begin to poll.
		c.gone = now.Sub(c.fedAt) > StartGrace
		return !c.gone
	case c.seat == 0 && m.fileOverdue(now) && now.Sub(c.heardAt) >= Timeout && now.Sub(c.fedAt) > StartGrace:
		c.gone = true
		return false
	case c.heardAt.IsZero():
		if !m.isBehind(c) {
			return true
		}
		if c.lateAt.IsZero() {
			c.lateAt = now
		}
		if now.Sub(c.fedAt) >= trickleEvery {
			c.fedAt = now
			c.pad.fill(s, c.pad.next+1)
		}
		return now.Sub(c.lateAt) <= StartGrace
	}
	return c.overdue != stepOf(c.pad.next) || now.Sub(c.heardAt) < Timeout
}

// overdueMessages returns one for each input that a core here has just waited Timeout for.
// Only the seat's own node can tell a hung core from a slow network. Lockstep would drop
// the seat too, but its wait begins again after any silence, and the cores' does not.
func (m *Match) overdueMessages(s *lockstep.Streams, now time.Time) (messages [][]byte) {
	for _, c := range m.cores {
		if c == nil || c.gone {
			continue
		}
		for seat := range c.asks {
			a := &c.asks[seat]
			if a.overdue || a.since.IsZero() || now.Sub(a.since) < Timeout {
				continue
			}
			if _, presence := s.Input(seat, stepOf(a.count)); presence == lockstep.Missing {
				w := wire.Writer{overdueMessage}
				w.Count(seat)
				w.Count(a.count)
				messages, a.overdue = append(messages, w), true
			}
		}
	}
	return messages
}

// fileOverdue reports whether a core has waited too long for one of player 1's files.
func (m *Match) fileOverdue(now time.Time) bool {
	for name, since := range m.wanted {
		if _, whole := m.files.whole(name); !whole && now.Sub(since) >= Timeout {
			return true
		}
	}
	return false
}

// isBehind reports whether another seat has given more inputs than a core's.
func (m *Match) isBehind(c *core) bool {
	return slices.ContainsFunc(m.seats, func(seat lockstep.Seat) bool { return seat.Next > stepOf(c.pad.next) })
}
