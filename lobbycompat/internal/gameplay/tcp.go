package gameplay

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	maxConnections = 4 * Seats
	// maxUnanswered is how many commands may wait. A real core sends one at a time.
	maxUnanswered = 16
	// defaultBufferTarget is the protocol's. With no lag ever sent, it changes nothing.
	defaultBufferTarget = 2
	// retryEvery is how often a busy log, or a listener out of files, is tried again.
	retryEvery = 20 * time.Millisecond
)

var errNoFile = errors.New("player 1 left before sharing its saves and settings, so the game starts without them")

func (m *Match) accept() {
	open := make(chan struct{}, maxConnections)
	for m.ctx.Err() == nil {
		conn, err := m.port.tcp.AcceptTCP()
		if err != nil {
			retry.Sleep(m.ctx, retryEvery)
			continue
		}
		host := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
		if len(open) == cap(open) || !slices.Contains(m.config.Frontends[:], host) {
			conn.Close()
			continue
		}
		open <- struct{}{}
		m.group.Go(func() {
			m.serveTCP(conn, host)
			<-open
		})
	}
}

// serveTCP serves one TCP connection. A core that has registered on it leaves with it.
func (m *Match) serveTCP(conn net.Conn, host netip.Addr) {
	ctx, hangUp := context.WithCancel(m.ctx)
	defer hangUp()
	// Answers have a goroutine of their own, so that a core is seen to die while it waits for one.
	answers := make(chan func() ([]byte, error), maxUnanswered)
	m.group.Go(func() {
		defer conn.Close()
		for ctx.Err() == nil {
			select {
			case answer := <-answers:
				if err := m.write(ctx, conn, answer); err != nil {
					return
				}
			case <-ctx.Done():
			}
		}
	})
	defer conn.Close()

	var own *core
	var err error
	_ = conn.SetReadDeadline(time.Now().Add(StartGrace)) // fails only once closed, and then so does the read
	for r := bufio.NewReader(conn); err == nil && len(answers) < cap(answers); {
		var c command
		if c, err = readCommand(r, own != nil && own.seat == 0); err != nil {
			break
		}
		switch {
		case c.kind == register:
			accepted := byte(0)
			seated := m.register(c, host, own)
			if seated != nil {
				own, accepted = seated, 1
				_ = conn.SetReadDeadline(time.Time{})
			}
			answers <- func() ([]byte, error) {
				return []byte{accepted, byte(cmp.Or(m.config.BufferTarget, defaultBufferTarget))}, nil
			}
		case own == nil:
			err = errors.New("the core has not registered")
		case c.kind == disconnect:
			if c.registration.id() == own.id {
				err = net.ErrClosed
			}
		case c.kind == storeSave:
			err = m.store(own, c.file, c.data)
		default:
			answers <- func() ([]byte, error) { return m.fetch(c, own) }
			if c.kind != getRegistrations {
				err = m.want(c.file)
			}
		}
	}
	if own != nil {
		_ = m.use(func(*lockstep.Streams) { // a run that is over has no seat to give up
			own.gone = true
			if errors.Is(err, errTooLarge) {
				m.report.Failure = errTooLarge
			}
		})
	}
}

// write sends an answer once there is one. answer is called with the match locked,
// and returns nil until then.
func (m *Match) write(ctx context.Context, conn net.Conn, answer func() ([]byte, error)) error {
	for {
		m.mu.Lock()
		data, err := answer()
		news := m.news.Wait()
		m.mu.Unlock()
		if err != nil {
			return err
		}
		if data != nil {
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			_, err := conn.Write(data)
			return err
		}
		select {
		case <-news:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// register returns the core that a command registers, or nil if it is refused. own
// is the one that its connection has registered before.
func (m *Match) register(c command, host netip.Addr, own *core) (seated *core) {
	id := c.registration.id()
	if own != nil {
		if own.seat == c.seat && own.id == id {
			return own
		}
		return nil
	}
	_ = m.use(func(s *lockstep.Streams) { // a run that is over seats nobody
		taken := slices.ContainsFunc(m.cores[:], func(other *core) bool { return other != nil && other.id == id })
		if id == 0 || taken || c.seat >= Seats {
			return
		}
		own := m.cores[c.seat]
		if own == nil || own.id != 0 || own.gone || own.host != host {
			return
		}
		put, _ := s.Put(c.seat, c.registration[:])
		if put {
			own.id, own.fedAt, seated = id, time.Now(), own
			own.pad = pad{seat: c.seat, plugin: c.registration.plugin()}
		}
	})
	return seated
}

func (m *Match) store(own *core, name string, data []byte) error {
	m.mu.Lock()
	own.stored = true
	fits := m.files.fits(name, len(data))
	m.mu.Unlock()
	if !fits {
		return errTooLarge
	}
	for offset := 0; offset == 0 || offset < len(data); offset += pieceSize {
		if err := m.send(piece(name, data, offset)); err != nil {
			return err
		}
	}
	return nil
}

// want tells player 1's node that a core waits for a file, unless that is here.
// Nothing else shows that player 1 has more to store.
func (m *Match) want(name string) error {
	m.mu.Lock()
	_, whole := m.files.whole(name)
	m.mu.Unlock()
	if whole {
		return nil
	}
	w := wire.Writer{wantMessage}
	w.Bytes([]byte(name))
	return m.send(w)
}

// send offers a message to the room's log, and waits while that is busy.
func (m *Match) send(message []byte) error {
	err := m.config.Room.Send(message)
	for errors.Is(err, node.ErrBusy) && m.ctx.Err() == nil {
		retry.Sleep(m.ctx, retryEvery)
		err = m.config.Room.Send(message)
	}
	return err
}

func (m *Match) fetch(c command, own *core) (answer []byte, err error) {
	if c.kind == getRegistrations {
		own.asked = true
		if m.registered == Seats {
			for _, r := range m.registrations {
				r[4] = safePlugin(r.plugin())
				answer = append(answer, r[:]...)
			}
		}
		return answer, nil
	}
	data, whole := m.files.whole(c.file)
	if !whole && m.sealed {
		m.report.Failure = errNoFile
		m.config.Changed()
		// Only gopher64 registers no plugin at all.
		data, whole = standIn(c, own.pad.plugin == 0)
		if !whole {
			return nil, errNoFile
		}
	}
	if whole && c.kind == fetchSizedSave {
		return append(order.AppendUint32(nil, uint32(len(data))), data...), nil
	}
	return data, nil
}
