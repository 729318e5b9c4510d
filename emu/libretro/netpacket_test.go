package libretro_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/wake"
)

// network is the other end of a core's link.
type network struct {
	ready chan struct{}
	// answer, if set, is what arrives after the core has sent a packet.
	answer []emu.NetEvent
	// sent has a line for each time that the core's process has sent something.
	sent []string

	mu    sync.Mutex
	inbox []emu.NetEvent
}

func (n *network) Ready() <-chan struct{} { return n.ready }

func (n *network) Receive() []emu.NetEvent {
	n.mu.Lock()
	defer n.mu.Unlock()
	events := n.inbox
	n.inbox = nil
	return events
}

func (n *network) Send(events []emu.NetEvent) {
	names := [...]string{"reliable", "sequenced", "unsequenced", "start", "stop", "admit", "refuse", "notice"}
	var line []string
	for _, e := range events {
		line = append(line, fmt.Sprintf("%s %d (%d)", names[e.Kind], e.Client, len(e.Data)))
	}
	if n.sent = append(n.sent, strings.Join(line, ", ")); events[0].Kind.IsPacket() {
		n.bring(n.answer...)
	}
}

func (n *network) bring(events ...emu.NetEvent) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.inbox = append(n.inbox, events...)
	wake.Poke(n.ready)
}

func plugged(t testing.TB, game string) (*libretro.Console, *network) {
	c := must(libretro.Open(libretro.Config{Core: testgames.NetpacketCore(t), Game: file(t, "game.net", game)}))
	t.Cleanup(func() { check(t, c.Close()) })
	n := &network{ready: make(chan struct{}, 1)}
	c.Plug(n)
	return c, n
}

// stepUntilShown steps until the core shows a text. News takes a moment to be noticed.
func stepUntilShown(t testing.TB, c emu.Console, text string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !strings.Contains(shown(c), text); {
		if must(c.Step(nil, 0)); time.Now().After(deadline) {
			t.Fatalf("the core shows %q, and never %q", shown(c), text)
		}
	}
}

func TestNetpacket(t *testing.T) {
	t.Parallel()
	ping := emu.NetEvent{Client: 1, Data: []byte("ping")}
	pong := emu.NetEvent{Data: []byte("pong")}
	sends := func(t *testing.T, n *network, want ...string) {
		t.Helper()
		if !slices.Equal(n.sent, want) {
			t.Errorf("the core sent %q, want %q", n.sent, want)
		}
	}
	t.Run("the protocol is the core's", func(t *testing.T) {
		for game, want := range map[string]string{"quiet": "one", "none": ""} {
			if c, _ := plugged(t, game); c.Protocol() != want {
				t.Errorf("%s: got %q, want %q", game, c.Protocol(), want)
			}
		}
	})
	t.Run("packets without a flush hint leave together after the frame", func(t *testing.T) {
		c, n := plugged(t, "talk")
		n.bring(emu.NetEvent{Kind: emu.NetStart, Client: 3})
		stepUntilShown(t, c, "start3 errors=0 polls=1 ")
		sends(t, n, "start 3 (0)", "reliable 65535 (40), sequenced 65535 (20), unsequenced 65535 (20)")
	})
	t.Run("the host's answer goes before what it sends to the client", func(t *testing.T) {
		c, n := plugged(t, "quiet pair greet")
		n.bring(emu.NetEvent{Kind: emu.NetStart}, emu.NetEvent{Kind: emu.NetConnected, Client: 1}, emu.NetEvent{Kind: emu.NetConnected, Client: 2})
		stepUntilShown(t, c, "refused2")
		n.bring(ping, emu.NetEvent{Kind: emu.NetDisconnected, Client: 1}, emu.NetEvent{Kind: emu.NetStop}, ping)
		stepUntilShown(t, c, "start0 connected1 refused2 disconnected1 stop0 errors=0")
		sends(t, n, "start 0 (0), admit 1 (0), reliable 1 (5), refuse 2 (0), reliable 2 (5)", "notice 0 (4)", "reliable 1 (4)")
	})
	t.Run("a poll gets packets in the middle of a frame, and nothing else", func(t *testing.T) {
		c, n := plugged(t, "quiet block")
		n.answer = []emu.NetEvent{{Kind: emu.NetDisconnected, Client: 2}, pong}
		n.bring(emu.NetEvent{Kind: emu.NetStart, Client: 1})
		stepUntilShown(t, c, "start1 errors=0 polls=1 pongs=1 ")
	})
	t.Run("a poll gets the stop", func(t *testing.T) {
		c, n := plugged(t, "quiet block")
		n.answer = []emu.NetEvent{{Kind: emu.NetStop}, {Kind: emu.NetStart}}
		n.bring(emu.NetEvent{Kind: emu.NetStart, Client: 1})
		stepUntilShown(t, c, "start1 stop1 errors=0")
		stepUntilShown(t, c, "start1 stop1 start0 errors=0")
	})
	t.Run("a linked console loads no state", func(t *testing.T) {
		c, n := plugged(t, "quiet")
		state := must(c.Save(nil))
		n.bring(emu.NetEvent{Kind: emu.NetStart})
		stepUntilShown(t, c, "start0")
		says(t, c.Restore(state), "linked")
	})
}

// BenchmarkNetpacketRoundTrip times a frame in which the core sends a packet and polls for the answer.
func BenchmarkNetpacketRoundTrip(b *testing.B) {
	c, n := plugged(b, "quiet block")
	n.answer = []emu.NetEvent{{Data: []byte("pong")}}
	n.bring(emu.NetEvent{Kind: emu.NetStart, Client: 1})
	stepUntilShown(b, c, "pongs=1 ")
	for b.Loop() {
		n.sent = n.sent[:0]
		must(c.Step(nil, 0))
	}
}
