package guests

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// What one address may do: so many at once, and then so many a second. A page is some
// twenty requests, over up to six connections.
const (
	maxRequests, requestRate = 300, 20 // connections count too
	maxTries, tryRate        = 8, 0.1  // wrong codes, and new guests
	maxAddresses             = 4096    // whose allowances are remembered
)

// What one connection may send, likewise, in bytes. A gamepad's sticks take a quarter of it.
const maxBytes, byteRate = 64 << 10, 16 << 10

// Past either of these, the oldest connection that is no guest's makes way.
const maxConns, maxConnsPerAddress = 256, 48

var errFlood = errors.New("too much was sent")

// allowance is one address's. With none in common, no stranger can use up a guest's.
type allowance struct{ requests, tries *rate.Limiter }

// gate bounds what all connections cost, whoever makes them.
type gate struct {
	allowances func(netip.Addr) allowance

	mu     sync.Mutex
	conns  []*conn // the oldest first
	closed bool
}

func newGate() *gate {
	return &gate{allowances: p2p.Allowances[netip.Addr](maxAddresses, func() allowance {
		return allowance{rate.NewLimiter(requestRate, maxRequests), rate.NewLimiter(tryRate, maxTries)}
	})}
}

// conn is a connection that the gate has let through.
type conn struct {
	net.Conn
	gate      *gate
	from      netip.Addr
	allowance allowance
	bytes     *rate.Limiter
	isGuests  atomic.Bool
	flooded   atomic.Bool
}

// Read counts bytes rather than messages, since a WebSocket's pings are none.
func (c *conn) Read(buf []byte) (int, error) {
	n, err := c.Conn.Read(buf)
	if !c.bytes.AllowN(time.Now(), n) {
		c.flooded.Store(true)
		c.Close()
		return 0, errFlood
	}
	return n, err
}

func (c *conn) Close() error {
	c.gate.mu.Lock()
	defer c.gate.mu.Unlock()
	return c.gate.close(c)
}

func (g *gate) close(c *conn) error {
	g.conns = slices.DeleteFunc(g.conns, func(other *conn) bool { return other == c })
	return c.Conn.Close()
}

// pass returns nil for a connection that is to be refused, such as one that a router has
// forwarded from the internet.
func (g *gate) pass(raw net.Conn) *conn {
	from := raw.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	if !isPrivate(from) && !from.IsLoopback() {
		return nil
	}
	c := &conn{Conn: raw, gate: g, from: from, allowance: g.allowances(from), bytes: rate.NewLimiter(byteRate, maxBytes)}
	allowed := c.allowance.requests.Allow()
	g.mu.Lock()
	defer g.mu.Unlock()
	if !allowed || g.closed {
		return nil
	}
	g.conns = append(g.conns, c)
	g.trim(slices.DeleteFunc(slices.Clone(g.conns), func(other *conn) bool { return other.from != from }), maxConnsPerAddress)
	g.trim(g.conns, maxConns)
	return c
}

// trim closes one of some connections, if they are too many. The newest is no guest's yet.
func (g *gate) trim(conns []*conn, most int) {
	if len(conns) > most {
		_ = g.close(conns[slices.IndexFunc(conns, func(c *conn) bool { return !c.isGuests.Load() })])
	}
}

func (g *gate) closeAll() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	for len(g.conns) > 0 {
		_ = g.close(g.conns[0])
	}
}

// gatedListener accepts what a gate passes.
type gatedListener struct {
	net.Listener
	gate *gate
}

func (l gatedListener) Accept() (net.Conn, error) {
	for {
		raw, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if c := l.gate.pass(raw); c != nil {
			return c, nil
		}
		raw.Close()
	}
}
