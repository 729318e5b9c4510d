package internet

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/holepunch"
	ma "github.com/multiformats/go-multiaddr"
)

type countingNetwork struct {
	network.Network
	watchers atomic.Int32
}

func (n *countingNetwork) Notify(w network.Notifiee)     { n.Network.Notify(w); n.watchers.Add(1) }
func (n *countingNetwork) StopNotify(w network.Notifiee) { n.Network.StopNotify(w); n.watchers.Add(-1) }

type countingHost struct {
	host.Host
	network *countingNetwork
}

func (h countingHost) Network() network.Network { return h.network }

func TestClosedPuncherLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	server, h, caller := startServer(t).transport.Host(), startHost(t), startHost(t)
	counted := &countingNetwork{Network: h.Network()}
	p, err := startPuncher(countingHost{h, counted}, h.(basicHost).IDService(), h.Addrs)
	must(t, err)
	eventually(t, "it watches for circuits", func() bool { return counted.watchers.Load() == 1 })
	_, err = client.Reserve(t.Context(), h, *host.InfoFromHost(server))
	must(t, err)
	stalled := make(chan network.Stream, 1)
	caller.SetStreamHandler(holepunch.Protocol, func(s network.Stream) { stalled <- s })
	must(t, caller.Connect(t.Context(), peer.AddrInfo{ID: h.ID(), Addrs: []ma.Multiaddr{ma.StringCast(whole(server)[0] + "/p2p-circuit")}}))
	<-stalled
	closed := make(chan error, 1)
	go func() { closed <- p.Close() }()
	select {
	case err := <-closed:
		must(t, err)
	case <-time.After(holepunch.StreamTimeout / 2):
		t.Fatal("it waits for the stalled punch")
	}
	if counted.watchers.Load() != 0 {
		t.Error("the network still holds it")
	}
}
