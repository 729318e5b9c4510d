// Package punch opens a UDP path between two nodes behind routers. It needs only their
// outside addresses, however they learned them, and knows nothing of libp2p.
//
// A strict router drops a packet that nobody asked for. A lax one remembers it, and for
// the next 30 s gives its own machine another outside port toward the sender: the port
// is spoiled. So the caller, who begins first, opens its router with packets whose TTL
// is too short to reach the other. The callee then sends in earnest.
//
// Three ways are tried at once, and the first packet to reach the callee decides:
//
//   - Both bind fresh sockets to ports that they derive from the meeting. This serves
//     routers that keep a socket's port, whatever earlier packets have spoiled.
//   - Both send from the socket that they share with QUIC, whose outside port is known.
//   - Behind a symmetric router a node opens many sockets, and the other tries many ports.
//
// A probe is the byte 0x0e, which QUIC does not use, and eight bytes that stand for the meeting
// and the sender's part in it. The callee ends a punch with a packet that also holds its peer ID.
package punch

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// Patience is how long a punch lasts at most.
const Patience = 10 * time.Second

// An address may be forged, so punches that fail are rationed.
const (
	maxAtOnce             = 12
	maxAtOnceToOne        = 4 // IP address
	failuresToOne         = 6 // then one in each failureEvery
	failureEvery          = 10 * time.Second
	maxRationed           = 1024 // IP addresses
	maxWideAtOnce         = 2    // punches that try many ports
	wideFailures          = 4    // then one in each wideFailureEvery
	wideFailureEvery      = 30 * time.Second
	wideFailuresToOne     = 2 // then one in each wideFailureToOneEvery
	wideFailureToOneEvery = 2 * time.Minute
)

// turnEvery is how often a punch that waits to try many ports looks whether it may.
const turnEvery = 100 * time.Millisecond

// The form of a packet.
const (
	marker    = 0x0e
	probeSize = 9
	maxID     = 64
)

// ErrBusy refuses a punch when too many are under way, or have failed at that address.
var ErrBusy = errors.New("too many attempts to get through routers; try again in a moment")

// Shared is the socket that QUIC listens on. Its owner passes what arrives to [Puncher.Deliver].
type Shared interface {
	LocalAddr() net.Addr
	// SendTTL is like the function [SendTTL], and shortens the TTL of no other packet.
	SendTTL(packet []byte, to netip.AddrPort, ttl int) error
}

// A Hole is a path through both routers.
type Hole struct {
	// Conn is the socket that the path begins at, or nil for the shared one. Its receiver closes it.
	Conn *net.UDPConn
	To   netip.AddrPort
	// Callee is the ID that the callee claims. The caller dials it.
	Callee []byte
	// Choice is what the callee sends to To once it listens, and repeats until it is dialled.
	Choice []byte
}

// A Puncher runs a node's punches. It is safe for concurrent use.
type Puncher struct {
	wideRation *rate.Limiter
	ration     func(netip.Addr) ration

	mu       sync.Mutex
	attempts map[[probeSize]byte]*attempt
	wide     int // those of them that try many ports
}

// A ration counts the failures at one IP address.
type ration struct{ any, wide *rate.Limiter }

// New returns a Puncher with nothing under way.
func New() *Puncher {
	return &Puncher{
		wideRation: rate.NewLimiter(rate.Every(wideFailureEvery), wideFailures),
		ration: p2p.Allowances[netip.Addr](maxRationed, func() ration {
			return ration{rate.NewLimiter(rate.Every(failureEvery), failuresToOne), rate.NewLimiter(rate.Every(wideFailureToOneEvery), wideFailuresToOne)}
		}),
		attempts: map[[probeSize]byte]*attempt{},
	}
}

// Open punches a hole. id is this node's peer ID. If nothing comes through within
// [Patience], the error is a [*BlockedError].
func (p *Puncher) Open(ctx context.Context, shared Shared, id []byte, m Meeting) (Hole, error) {
	a := newAttempt(shared, m)
	if err := p.admit(a); err != nil {
		return Hole{}, err
	}
	defer p.dismiss(a)
	ctx, cancel := context.WithTimeoutCause(ctx, Patience, &BlockedError{m.Own.Router, m.Theirs.Router})
	ration := p.ration(m.Theirs.At.Addr())
	var senders sync.WaitGroup
	senders.Go(func() { a.useAgreedPorts(ctx) })
	senders.Go(func() { a.useSharedSocket(ctx) })
	wide := false
	if m.TriesManyPorts() {
		senders.Go(func() { wide = p.tryManyPorts(ctx, a, ration) })
	}
	hole, err := a.await(ctx)
	cancel()
	senders.Wait()
	a.closeAllBut(hole.Conn)
	if err == nil {
		hole.Choice = append(a.probe[:], id...)
	} else {
		ration.any.Reserve()
	}
	if wide {
		if err != nil {
			ration.wide.Reserve()
			p.wideRation.Reserve()
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.wide--
	}
	return hole, err
}

// tryManyPorts waits for its turn, and reports whether it took a slot.
func (p *Puncher) tryManyPorts(ctx context.Context, a *attempt, toOne ration) bool {
	for !p.takeWideSlot(a.Meeting, toOne) {
		if !retry.Sleep(ctx, turnEvery) {
			return false
		}
	}
	var both sync.WaitGroup
	if a.scans() {
		both.Go(func() { a.scan(ctx) })
	}
	if a.spreads() {
		both.Go(func() { a.spread(ctx) })
	}
	both.Wait()
	return true
}

func (p *Puncher) takeWideSlot(m Meeting, toOne ration) bool {
	background := m.Background != nil && m.Background()
	enough := func(left float64, limit int) bool {
		if background {
			left -= float64(limit / 2)
		}
		return left >= 1
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	free := enough(float64(maxWideAtOnce-p.wide), maxWideAtOnce) &&
		enough(toOne.wide.Tokens(), wideFailuresToOne) && enough(p.wideRation.Tokens(), wideFailures)
	if free {
		p.wide++
	}
	return free
}

func (p *Puncher) admit(a *attempt) error {
	ip := a.Theirs.At.Addr()
	if !ip.IsGlobalUnicast() && !ip.IsLoopback() {
		return errors.New("no node can be at that kind of address")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	toOne := 0
	for _, other := range p.attempts {
		if other.Theirs.At.Addr() == ip {
			toOne++
		}
	}
	if p.attempts[a.expected] != nil || len(p.attempts) >= maxAtOnce || toOne >= maxAtOnceToOne || p.ration(ip).any.Tokens() < 1 {
		return ErrBusy
	}
	p.attempts[a.expected] = a
	return nil
}

func (p *Puncher) dismiss(a *attempt) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.attempts, a.expected)
}

// IsPacket reports whether a packet has the form of a punch's.
func IsPacket(packet []byte) bool {
	return len(packet) >= probeSize && len(packet) <= probeSize+maxID && packet[0] == marker
}

// Deliver takes a packet that arrived on the shared socket. It neither blocks nor keeps packet.
func (p *Puncher) Deliver(packet []byte, from netip.AddrPort) {
	if !IsPacket(packet) {
		return
	}
	p.mu.Lock()
	a := p.attempts[[probeSize]byte(packet)]
	p.mu.Unlock()
	if a != nil {
		a.receive(nil, packet, from)
	}
}

// FullTTL leaves a packet's TTL as the system sets it.
const FullTTL = 0

// SendTTL sends a packet that passes ttl-1 routers at most. Windows has no TTL for one
// packet, so the socket's is changed meanwhile. IPv6 has no ports to spoil, and ignores ttl.
func SendTTL(conn *net.UDPConn, packet []byte, to netip.AddrPort, ttl int) (err error) {
	if ttl != FullTTL && to.Addr().Is4() {
		options := ipv4.NewConn(conn)
		usual, failure := options.TTL()
		if failure != nil {
			return failure
		}
		if err := options.SetTTL(ttl); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, options.SetTTL(usual)) }()
	}
	_, err = conn.WriteToUDPAddrPort(packet, to)
	return err
}
