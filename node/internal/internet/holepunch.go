package internet

import (
	"context"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/protocol/holepunch"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"
	ma "github.com/multiformats/go-multiaddr"
)

// punchTimeout is for each of the four dials of a hole punch. libp2p's own ten
// seconds would all be spent on the first, which a NAT drops.
const punchTimeout = 3 * time.Second

// A puncher is libp2p's hole punching, made to end before its host does.
//
// Workaround: a closed service stays registered with the network, and Close waits
// out a stalled stream.
type puncher struct {
	service *holepunch.Service
	network *watchedNetwork
}

func startPuncher(h host.Host, ids identify.IDService, addrs func() []ma.Multiaddr) (*puncher, error) {
	watched := &watchedNetwork{Network: h.Network()}
	service, err := holepunch.NewService(punchHost{impatientHost{h}, watched}, ids, addrs, holepunch.DirectDialTimeout(punchTimeout))
	return &puncher{service, watched}, err
}

func (p *puncher) Close() error {
	err := p.service.Close() // which waits for the goroutine that registers
	for _, watcher := range p.network.watchers {
		p.network.StopNotify(watcher)
	}
	return err
}

type punchHost struct {
	impatientHost
	network network.Network
}

func (h punchHost) Network() network.Network { return h.network }

// NewStream shortens the service's context, which would hold every stream until the internet is switched off.
func (h punchHost) NewStream(ctx context.Context, id peer.ID, protocols ...protocol.ID) (network.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	context.AfterFunc(ctx, cancel)
	return h.impatientHost.NewStream(ctx, id, protocols...)
}

// watchedNetwork remembers who has asked to be notified.
type watchedNetwork struct {
	network.Network
	watchers []network.Notifiee
}

func (n *watchedNetwork) Notify(watcher network.Notifiee) {
	n.watchers = append(n.watchers, watcher)
	n.Network.Notify(watcher)
}
