package discovery

import (
	"bufio"
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/wire"
)

func sealAs(t testing.TB, key crypto.PrivKey, n notice) []byte {
	sealed, err := n.seal(testApp, key)
	check(t, err)
	return sealed
}

func TestLargestAdvertFits(t *testing.T) {
	key, id := newKey(t)
	text := strings.Repeat("x", maxTextBytes)
	n := notice{
		Advert: Advert{math.MaxUint64, text, text, text, text, maxPlayers, maxPlayers, true, true, true},
		seq:    math.MaxUint64, lifetime: maxLifetime,
	}
	for i := range 20 {
		n.addrs = append(n.addrs, addrsOf(fmt.Sprintf("/ip6/2001:db8::%d/udp/1/quic-v1/p2p/%s/p2p-circuit", i, id))...)
	}
	got, err := parseNotice(sealAs(t, key, n))
	check(t, err)
	if got.Advert != n.Advert || got.author != id || got.lifetime != n.lifetime || len(got.addrs) == 0 {
		t.Fatalf("got %+v", got)
	}
}

func TestAlteredAdvertIsNotGenuine(t *testing.T) {
	key, _ := newKey(t)
	sealed := sealAs(t, key, notice{Advert: den, seq: 1, lifetime: time.Second, addrs: testPeer.Addrs})
	if n, err := parseNotice(sealed); err != nil || !n.genuine(testApp) || n.genuine("another game") {
		t.Fatalf("the advert must be genuine for its own app alone (%v)", err)
	}
	for i := range sealed {
		altered := slices.Clone(sealed)
		altered[i] ^= 1
		if n, err := parseNotice(altered); err == nil && n.genuine(testApp) {
			t.Errorf("a change in byte %d went unnoticed", i)
		}
	}
}

func TestAdvertTextIsSafeToShow(t *testing.T) {
	key, _ := newKey(t)
	n, err := parseNotice(sealAs(t, key, notice{Advert: Advert{Name: "d\x1b[2J\u202een\r\n\u009b"}}))
	if err != nil || n.Name != "d[2Jen" {
		t.Errorf("got %+v, %v", n, err)
	}
	a, err := Advert{Name: "caf\xe9", Game: strings.Repeat("ゲ", 50)}.cleaned()
	if want := (Advert{Name: "caf?", Game: strings.Repeat("ゲ", 42)}); err != nil || a != want {
		t.Errorf("got %+v, %v; want %+v", a, err, want)
	}
}

func FuzzNotice(f *testing.F) {
	key, _ := newKey(f)
	f.Add(sealAs(f, key, notice{Advert: den, lifetime: time.Second, addrs: testInvite.Peers[1].Addrs}))
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := parseNotice(data)
		if err != nil {
			return
		}
		n.genuine(testApp)
		if again, err := parseNotice(sealAs(t, key, *n)); err != nil || again.Advert != n.Advert {
			t.Fatalf("%+v came back as %+v, %v", n, again, err)
		}
	})
}

func FuzzHelloFrame(f *testing.F) {
	var seed wire.Writer
	seed.Bytes(hello{name: "ann", friend: true, secret: 7, addrs: testPeer.Addrs}.frame())
	f.Add([]byte(seed))
	f.Fuzz(func(t *testing.T, data []byte) {
		frame, err := p2p.ReadFrame(bufio.NewReader(bytes.NewReader(data)), maxFrameBytes)
		if err != nil || len(frame) == 0 {
			return
		}
		r := wire.NewReader(frame[1:])
		if h := readHello(r); r.Err() == nil {
			r = wire.NewReader(h.frame()[1:])
			if again := readHello(r); r.End() != nil || again.name != h.name || again.secret != h.secret {
				t.Fatalf("%+v came back as %+v, %v", h, again, r.Err())
			}
		}
	})
}
