package node

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet/testdht"
	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
)

// A node of a DHT sees a room's key, and can announce it without knowing the room.
func TestStrangerUnderARoomsKeyIsNotToldItsNumber(t *testing.T) {
	t.Parallel()
	if !testnet.InsideOffline(t) {
		return
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	routers := testdht.OnLoopback(t, 12).Routers()
	start := func() *Node {
		n, err := Start(Config{App: "test", Home: t.TempDir(), NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}, Mainline: routers})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { n.Close() })
		return n
	}
	guest, stranger, topic := start(), start(), internet.OfRoom(1234567890123)
	stranger.announceTopic(topic)
	defer guest.searchRoom(ctx, topic).stop()
	heard := make(chan introRequest, 1)
	for ctx.Err() == nil {
		// It replaces the node's own handler, whenever that is set.
		stranger.transport.Host().SetStreamHandler(introduceProtocol, func(s network.Stream) {
			defer s.Close()
			if q, err := readIntroRequest(s); err == nil {
				wake.Offer(heard, q)
			}
		})
		select {
		case q := <-heard:
			if q.kind != askWho || strings.Contains(q.about, "1234567890123") {
				t.Errorf("the stranger was sent %q", q)
			}
			return
		case <-time.After(reviewEvery):
		}
	}
	t.Fatal("the stranger was never asked")
}

func FuzzIntroRequest(f *testing.F) {
	f.Add([]byte("\x07\x01room/1"))
	f.Add([]byte("\x00"))
	f.Add(bytes.Repeat([]byte{0xff}, 12))
	f.Fuzz(func(t *testing.T, data []byte) {
		q, err := readIntroRequest(bytes.NewReader(data))
		if err != nil {
			return
		}
		var written bytes.Buffer
		_ = q.write(&written) // a buffer takes all
		if again, err := readIntroRequest(&written); err != nil || again != q || len(q.about) >= maxIntroduction {
			t.Errorf("%q became %q, %v", q, again, err)
		}
	})
}
