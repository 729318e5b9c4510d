package punch

import (
	"context"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// openingTTLs pass one router, two, four and all. Nobody knows how many NATs a home has, or
// how far off the other is, so each TTL has its own port. One that is too long spoils only that.
var openingTTLs = [...]int{2, 3, 5, FullTTL}

const (
	// groups is how many agreed ports there are for each of openingTTLs. The callee uses
	// a few, picked at random. If it was too early and spoiled them, others are left.
	groups = 10

	sharedEvery = 500 * time.Millisecond
	// sharedAfter keeps a callee's shared socket out of a punch that needs only the agreed
	// ports. A Linux router that has had to change a socket's port goes on using the new one.
	sharedAfter = 1500 * time.Millisecond

	// One of the ports scanned is one of the sockets' with a chance of
	// 1 - (1 - spreadSockets/(65536-lowestPort))^scannedPorts, which is 99.8%.
	spreadSockets = 400
	scannedPorts  = 1024
	lowestPort    = 1024
	// Packets leave in bursts, at 640 a second.
	burst      = 16
	burstEvery = 25 * time.Millisecond
)

// A round is one packet from each of some sockets, after a pause.
type round struct {
	pause time.Duration
	ttl   int
}

// The many sockets of a symmetric end must not reach a lax router before its scan has ended.
// A callee knows when that is. A caller can only put it off.
var (
	calleeRounds = []round{{0, 2}, {1250 * time.Millisecond, FullTTL}, {2500 * time.Millisecond, FullTTL}}
	callerRounds = []round{{0, 2}, {3 * time.Second, 5}, {2 * time.Second, FullTTL}, {1500 * time.Millisecond, FullTTL}}
)

// groupPauses come before each group that a callee uses.
var groupPauses = []time.Duration{0, time.Second, 2 * time.Second, 3 * time.Second}

func (a *attempt) useAgreedPorts(ctx context.Context) {
	if a.Caller {
		for i := range groups * len(openingTTLs) {
			a.useAgreedPort(i, openingTTLs[i%len(openingTTLs)])
		}
		return
	}
	order := rand.Perm(groups)
	for i, pause := range groupPauses {
		if !retry.Sleep(ctx, pause) {
			return
		}
		for j := range openingTTLs {
			a.useAgreedPort(order[i]*len(openingTTLs)+j, FullTTL)
		}
	}
}

// useAgreedPort pairs the port with the other's same port. Behind a router that changes
// ports only the shared socket's is known, so that is paired with it too.
func (a *attempt) useAgreedPort(index, ttl int) {
	port, keepsPorts := agreedPort(a.seed, index), a.Own.Router == Steady && a.Own.At.Port() == a.local.Port()
	if !keepsPorts && a.Own.Router != Symmetric {
		a.send(nil, port, ttl)
	}
	conn := a.bind(port)
	if conn == nil {
		return
	}
	a.send(conn, port, ttl)
	if keepsPorts {
		a.sendToShared(conn, ttl)
	}
}

// sendToShared probes the other's shared socket, if its port is known.
func (a *attempt) sendToShared(conn *net.UDPConn, ttl int) {
	if a.Theirs.Router != Symmetric {
		a.send(conn, a.Theirs.At.Port(), ttl)
	}
}

func (a *attempt) useSharedSocket(ctx context.Context) {
	if !a.Caller && !retry.Sleep(ctx, sharedAfter) {
		return
	}
	for range retry.Every(ctx, sharedEvery) {
		a.sendToShared(nil, FullTTL)
	}
}

// scan tries many of the other's ports. Each try also leaves this router open to that port.
func (a *attempt) scan(ctx context.Context) {
	inBursts(ctx, randomPorts(scannedPorts), func(port uint16) { a.send(nil, port, FullTTL) })
}

// spread has this router open many ports toward the other's shared socket.
func (a *attempt) spread(ctx context.Context) {
	var conns []*net.UDPConn
	for range spreadSockets {
		conn := a.bind(0)
		if conn == nil {
			break // the system has no more
		}
		conns = append(conns, conn)
	}
	rounds := calleeRounds
	if a.Caller {
		rounds = callerRounds
	}
	for _, r := range rounds {
		if retry.Sleep(ctx, r.pause) {
			inBursts(ctx, conns, func(conn *net.UDPConn) { a.sendToShared(conn, r.ttl) })
		}
	}
}

func inBursts[T any](ctx context.Context, all []T, send func(T)) {
	for some := range slices.Chunk(all, burst) {
		for _, one := range some {
			send(one)
		}
		if !retry.Sleep(ctx, burstEvery) {
			return
		}
	}
}
