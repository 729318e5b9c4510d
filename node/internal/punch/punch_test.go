package punch

import (
	"context"
	"errors"
	"math"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/ipv4"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// A recorder is a shared socket that sends nothing. Its address is not the machine's,
// so no other socket can be bound beside it, and a punch can run in virtual time.
type recorder struct {
	mu   sync.Mutex
	sent []netip.AddrPort
}

var (
	here  = End{netip.MustParseAddrPort("192.0.2.1:44900"), Steady}
	there = End{netip.MustParseAddrPort("198.51.100.1:44900"), Steady}
	hard  = End{there.At, Symmetric}
)

func (*recorder) LocalAddr() net.Addr { return net.UDPAddrFromAddrPort(here.At) }

func (r *recorder) SendTTL(_ []byte, to netip.AddrPort, _ int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent = append(r.sent, to)
	return nil
}

func TestForgedAddressesGetFewPackets(t *testing.T) {
	for name, c := range map[string]struct {
		at   func(call int) netip.Addr
		most int
	}{
		"one address": {func(int) netip.Addr { return there.At.Addr() }, (wideFailuresToOne + maxWideAtOnce + 5) * scannedPorts},
		"many":        {func(call int) netip.Addr { return netip.AddrFrom4([4]byte{198, 51, 100, byte(call)}) }, (wideFailures + maxWideAtOnce + 20) * scannedPorts},
	} {
		synctest.Test(t, func(t *testing.T) {
			p, shared := New(), new(recorder)
			var calls sync.WaitGroup
			for call := range 600 { // one a second, for ten minutes
				calls.Go(func() {
					m := Meeting{Own: here, Theirs: End{netip.AddrPortFrom(c.at(call), 0), Symmetric}, Salt: uint64(call)}
					if _, err := p.Open(t.Context(), shared, []byte("id"), m); err == nil {
						t.Error("a silent address was reached")
					}
				})
				time.Sleep(time.Second)
			}
			calls.Wait()
			if sent := len(shared.sent); sent < scannedPorts || sent > c.most {
				t.Errorf("%s: %d packets, want a scan's and at most %d", name, sent, c.most)
			}
		})
	}
}

// Most of the strangers that a node calls for gossip have gone, and a host's old records stay.
func TestBackgroundPunchesLeaveAPlayerItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New()
		ctx, cancel := context.WithCancel(t.Context())
		var calls sync.WaitGroup
		defer calls.Wait()
		defer cancel()
		for i, ip := range []netip.Addr{there.At.Addr(), there.At.Addr().Next(), there.At.Addr().Next().Next()} {
			calls.Go(func() {
				m := Meeting{Own: here, Theirs: End{netip.AddrPortFrom(ip, 0), Symmetric}, Background: func() bool { return true }}
				for retry.Sleep(ctx, time.Duration(i+1)*time.Second) {
					m.Salt++
					_, _ = p.Open(ctx, new(recorder), nil, m) // nobody is there
				}
			})
		}
		time.Sleep(35 * time.Second)
		shared := new(recorder)
		brief, stop := context.WithTimeout(ctx, 2*time.Second)
		defer stop()
		if _, err := p.Open(brief, shared, nil, Meeting{Own: here, Theirs: hard}); len(shared.sent) < scannedPorts {
			t.Errorf("the player's punch tried %d ports in its first 2 s: %v", len(shared.sent), err)
		}
	})
}

func TestOnlyTheOthersProbeEndsAPunch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, shared := New(), new(recorder)
		m := Meeting{Own: here, Theirs: hard}
		own, theirs := newAttempt(shared, m), newAttempt(shared, Meeting{Own: End{netip.AddrPortFrom(there.At.Addr(), 7), Symmetric}, Theirs: here, Caller: true})
		from := netip.AddrPortFrom(there.At.Addr(), 5555)
		go func() {
			time.Sleep(time.Second)
			p.Deliver(theirs.probe[:], netip.MustParseAddrPort("203.0.113.1:1"))
			p.Deliver(own.probe[:], there.At)
			p.Deliver(theirs.probe[:], from)
		}()
		hole, err := p.Open(t.Context(), shared, []byte("id"), m)
		if err != nil || hole.To != from || string(hole.Choice) != string(theirs.expected[:])+"id" {
			t.Errorf("got %+v, %v", hole, err)
		}
	})
}

func TestSilenceNamesTheRouterAtFault(t *testing.T) {
	for want, m := range map[string]Meeting{
		"your router picks":               {Own: End{here.At, Symmetric}, Theirs: there},
		"the other player's router picks": {Own: here, Theirs: hard},
		"both pick":                       {Own: End{here.At, Symmetric}, Theirs: hard},
		"a firewall":                      {Own: here, Theirs: there},
	} {
		synctest.Test(t, func(t *testing.T) {
			_, err := New().Open(t.Context(), new(recorder), nil, m)
			if _, ok := errors.AsType[*BlockedError](err); !ok || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want a word of %q", err, want)
			}
		})
	}
}

func TestChanceThroughASymmetricRouter(t *testing.T) {
	distinct := map[uint16]bool{}
	for _, port := range randomPorts(scannedPorts) {
		distinct[port] = port >= lowestPort
	}
	chance := 1 - math.Pow(1-float64(spreadSockets)/(1<<16-lowestPort), float64(len(distinct)))
	if chance < 0.998 {
		t.Errorf("the chance is %.4f, under the 99.8%% that the docs state", chance)
	}
}

func TestSendTTLRestoresTheTTL(t *testing.T) {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	before, _ := ipv4.NewConn(conn).TTL()
	err = SendTTL(conn, []byte{marker}, conn.LocalAddr().(*net.UDPAddr).AddrPort(), 2)
	if after, _ := ipv4.NewConn(conn).TTL(); err != nil || after != before || after <= 2 {
		t.Errorf("the TTL went from %d to %d: %v", before, after, err)
	}
}

func FuzzReceive(f *testing.F) {
	m := Meeting{Own: here, Theirs: there, Caller: true}
	f.Add(append(newAttempt(new(recorder), m).expected[:], "id"...))
	f.Fuzz(func(t *testing.T, packet []byte) {
		p, a := New(), newAttempt(new(recorder), m)
		if err := p.admit(a); err != nil {
			t.Fatal(err)
		}
		p.Deliver(packet, there.At)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if hole, err := a.await(ctx); err == nil && (len(hole.Callee) == 0 || len(hole.Callee) > maxID) {
			t.Errorf("took an ID of %d bytes", len(hole.Callee))
		}
	})
}
