package discovery

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
)

const (
	loopbackQUIC = "/ip4/127.0.0.1/udp/0/quic-v1"
	loopbackTCP  = "/ip4/127.0.0.1/tcp/0"
)

// hostAloneOnItsPort also holds that port of the other transport, where a bare address
// would otherwise lead to any node that another test has there.
func hostAloneOnItsPort(t *testing.T, listen string) host.Host {
	var other io.Closer
	var err error
	for range 10 {
		h := realHost(t, listen)
		at := "127.0.0.1:" + h.Addrs()[0][1].Value()
		if listen == loopbackQUIC {
			other, err = net.Listen("tcp", at)
		} else {
			other, err = net.ListenPacket("udp", at)
		}
		if err == nil {
			t.Cleanup(func() { other.Close() })
			return h
		}
	}
	t.Fatal(err)
	return nil
}

func TestReachOverEitherTransportAlone(t *testing.T) {
	for _, listen := range []string{loopbackQUIC, loopbackTCP} {
		a := start(t, hostAloneOnItsPort(t, listen), Config{})
		check(t, a.Advertise(den))
		addr := a.host.Addrs()[0]
		for _, text := range []string{
			"127.0.0.1:" + addr[1].Value(),
			" “localhost:" + addr[1].Value() + "”\r\n",
			addr.String(),
			fmt.Sprintf("%s/p2p/%s", addr, a.host.ID()),
			strings.ToUpper(a.Contact().String()),
		} {
			b := start(t, realHost(t, loopbackQUIC), Config{})
			p, err := b.Reach(t.Context(), text)
			if err != nil || p.ID != a.host.ID() {
				t.Fatalf("%s: got %+v, %v", text, p, err)
			}
			lists(t, b, "den")
		}
	}
}

func TestReachWaitsForANodeToStart(t *testing.T) {
	simulate(t, func(w *world) {
		b := w.node(onLAN)
		ctx, cancel := context.WithTimeout(w.Context(), 20*time.Second)
		defer cancel()
		if _, err := b.Reach(ctx, onLAN+".2"); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "no node answers") {
			w.Fatalf("got %v, want that no node answers", err)
		}
		reached := make(chan error)
		go func() {
			_, err := b.Reach(w.Context(), onLAN+".2")
			reached <- err
		}()
		time.Sleep(20 * time.Second)
		w.node(onLAN)
		check(w, <-reached)
	})
}

func TestReachRefusesAtOnceWhatCannotWork(t *testing.T) {
	simulate(t, func(w *world) {
		a := w.node(onLAN)
		for text, cause := range map[string]string{
			"":                        "not a contact or an address",
			"my room":                 "not a contact or an address",
			"192.168.1.300":           "not a contact or an address",
			"192.168.1.20:70000":      "port must be",
			"0.0.0.0":                 "cannot be dialled",
			"/ip4/nowhere":            "failed to parse multiaddr",
			onLAN + ".1":              "this node itself",
			a.Contact().String():      "this node itself",
			a.Contact().String()[:40]: "cut short",
			testInvite.String():       "an invite to a room, not a contact",
		} {
			if _, err := a.Reach(w.Context(), text); err == nil || !strings.Contains(err.Error(), cause) {
				w.Errorf("%q: got %v, want %q", text, err, cause)
			}
		}
	})
}

func TestSplitAddress(t *testing.T) {
	for text, want := range map[string]string{
		"192.168.1.20": "192.168.1.20 44900", "192.168.1.20:5": "192.168.1.20 5", "ann-pc": "ann-pc 44900",
		"::1": "::1 44900", "[::1]": "::1 44900", "[::1]:5": "::1 5", "PC.Local:5": "PC.Local 5",
	} {
		if host, port, err := splitAddress(text); err != nil || fmt.Sprint(host, " ", port) != want {
			t.Errorf("%s: got %s %d, %v", text, host, port, err)
		}
	}
}

func FuzzAddress(f *testing.F) {
	f.Add("[::1]:44900")
	f.Add("pc.local")
	f.Fuzz(func(t *testing.T, text string) {
		if host, port, err := splitAddress(text); err == nil && (host == "" || port == 0) {
			t.Fatalf("accepted host %q, port %d", host, port)
		}
	})
}
