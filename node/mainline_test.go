package node_test

import (
	"context"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet/testdht"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// A mainlineOnly is a network in which nodes can meet through a Mainline DHT, and in no other way.
type mainlineOnly struct {
	t   *testing.T
	ctx context.Context
	dht *testdht.DHT
}

// inMainline runs a test in a process that has only loopback.
func inMainline(t *testing.T, test func(mainlineOnly)) {
	t.Parallel()
	if testnet.InsideOffline(t) {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		test(mainlineOnly{t, ctx, testdht.OnLoopback(t, 12)})
	}
}

// start takes a new port each time, so a restart is a change of address.
func (m mainlineOnly) start(home string) *node.Node {
	n, err := node.Start(node.Config{App: "test", Home: home, NoMDNS: true, Listen: onLoopback, Mainline: m.dht.Routers()})
	succeed(m.t, err)
	m.t.Cleanup(func() { n.Close() })
	return n
}

func TestCodeWorksThroughMainlineAlone(t *testing.T) {
	inMainline(t, func(m mainlineOnly) {
		ann := m.start(t.TempDir())
		den := hostDen(t, ann, lobby.Settings{})
		until(m.ctx, t, ticks, func() bool { return ann.Published(den.Code()) })
		if joinBy(m.ctx, t, m.start(t.TempDir()), den.Code()).ID() != den.ID() {
			t.Error("the code led to another room")
		}
	})
}
