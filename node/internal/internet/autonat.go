package internet

import (
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/protocol/autonatv2"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// retestEvery is how long AutoNAT's verdict on an address stands.
const retestEvery = time.Hour

// autoNATClient hides a host from the half of AutoNAT that calls strangers back.
//
// Workaround: AutoNAT has no mode in which it is only a client.
type autoNATClient struct{ impatientHost }

func (h autoNATClient) SetStreamHandler(id protocol.ID, handle network.StreamHandler) {
	if id != autonatv2.DialProtocol {
		h.Host.SetStreamHandler(id, handle)
	}
}

func (autoNATClient) Close() error { return nil }

func startAutoNAT(h host.Host) (*autonatv2.AutoNAT, error) {
	client := autoNATClient{impatientHost{h}}
	tester, err := autonatv2.New(client)
	if err != nil {
		return nil, err
	}
	updates, err := h.EventBus().Emitter(new(event.EvtPeerProtocolsUpdated))
	if err != nil {
		return nil, err
	}
	defer updates.Close()
	if err := tester.Start(client); err != nil {
		return nil, err
	}
	// Workaround: it learns of servers only from events, and so not of those connected now.
	for _, id := range h.Network().Peers() {
		if p2p.Speaks(h, id, autonatv2.DialProtocol) {
			_ = updates.Emit(event.EvtPeerProtocolsUpdated{Peer: id}) // fails only once closed
		}
	}
	return tester, nil
}

// testAddrs has each public address called. A server is asked once in two minutes,
// and calls the first that it can, so the likeliest go first.
func (o *online) testAddrs(tester *autonatv2.AutoNAT) {
	defer tester.Close()
	var tested, reachable []ma.Multiaddr
	since := time.Now()
	for retry.Sleep(o.ctx, time.Second) {
		if time.Since(since) > retestEvery {
			tested, since = nil, time.Now()
		}
		addrs := o.publicAddrs()
		var untested []autonatv2.Request
		for _, addr := range slices.Concat(o.outside.get(byRouter), ma.FilterAddrs(addrs, isQUIC), addrs) {
			if !ma.Contains(tested, addr) && ma.Contains(addrs, addr) {
				untested = append(untested, autonatv2.Request{Addr: addr, SendDialData: true})
			}
		}
		// With no address or no server, it fails at once.
		if result, err := tester.GetReachability(o.ctx, untested); err == nil && !result.AllAddrsRefused {
			tested, reachable = append(tested, result.Addr), slices.DeleteFunc(reachable, result.Addr.Equal)
			if result.Reachability == network.ReachabilityPublic {
				reachable = append(reachable, result.Addr)
			}
		}
		reachable = slices.DeleteFunc(reachable, func(addr ma.Multiaddr) bool { return !ma.Contains(addrs, addr) })
		o.mu.Lock()
		o.reachable = slices.Clone(reachable)
		o.mu.Unlock()
	}
}
