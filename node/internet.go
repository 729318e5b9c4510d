package node

import (
	"context"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
)

const (
	reviewEvery = 500 * time.Millisecond
	// seekMemberEvery is the longest pause between searches for a player who cannot be reached.
	seekMemberEvery = 15 * time.Second

	// Gossip of public rooms needs some strangers to come from.
	wantedNeighbours    = 4
	findNeighboursEvery = 10 * time.Minute // at the longest
)

// Internet reports whether the node reaches beyond its LAN and its friends.
func (n *Node) Internet() bool { return n.internet.On() }

// SetInternet switches the internet on or off at once, and remembers the choice for
// later nodes with this home folder, unless their [Config] says either. Off leaves
// the DHT and the relays, hangs up on strangers, and waits for the router to give
// up the ports that it mapped. The node stays in its rooms. If the choice cannot be
// stored, that is the error, and the switch holds until the node is closed.
func (n *Node) SetInternet(on bool) error {
	n.switching.Lock()
	defer n.switching.Unlock()
	if err := n.internet.Set(on); err != nil {
		return err
	}
	return n.home.Update(func(s *home.Settings) { s.Internet = on })
}

// mayCall reports whether a node without the internet may call a peer at an address.
func (n *Node) mayCall(id peer.ID, addr ma.Multiaddr) bool {
	select {
	case <-n.started: // discovery dials while it starts
	case <-n.ctx.Done():
		return false
	}
	return n.isNear(id, addr) || !n.discovery.HeardOf(id)
}

func (n *Node) mayKeep(conn network.Conn) bool {
	return n.isNear(conn.RemotePeer(), conn.RemoteMultiaddr())
}

func (n *Node) isNear(id peer.ID, addr ma.Multiaddr) bool {
	_, invited := n.inviters.Load(id)
	return invited || n.trusts(id) || n.discovery.Near(id, addr)
}

// allowInviters lets the node call those that an invite names, as the user has asked it to.
func (n *Node) allowInviters(peers []peer.AddrInfo) {
	for _, p := range peers {
		n.inviters.Store(p.ID, true)
	}
}

// announce keeps this node findable in both DHTs, and looks in IPFS's for players and friends
// that it cannot reach.
func (n *Node) announce(ctx context.Context) {
	net := n.internet
	var relayed []peer.ID
	for range retry.Every(ctx, reviewEvery) {
		topics, awaited := n.topics()
		var names []string
		for _, topic := range topics {
			names = append(names, string(topic))
		}
		n.mainline.Announce(names, awaited)
		wereRelayed := relayed
		relayed = nil
		for _, r := range n.Joined() {
			for _, id := range r.playersBy(p2p.None) {
				net.Seek(id, seekMemberEvery)
			}
			relayed = append(relayed, r.playersBy(p2p.LimitedRelay, p2p.Relayed)...)
		}
		net.Announce(append(topics, internet.OfPeer(n.transport.Host().ID()), internet.OfHour(time.Now())))
		var missed []peer.ID
		for _, p := range n.discovery.Peers() {
			if p.Friend && !p.Connected {
				missed = append(missed, p.ID)
			}
		}
		net.SeekFriends(missed)
		// A hole is punched only at this node's present address.
		if slices.ContainsFunc(relayed, func(id peer.ID) bool { return !slices.Contains(wereRelayed, id) }) {
			net.Locate(ctx)
		}
	}
}

// playersBy returns the other players to which this node has one of these paths.
func (r *Room) playersBy(paths ...p2p.Path) (ids []peer.ID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range r.core.Log().Members() {
		if id, ok := r.peerID(m.Person); ok && m.Player && m.Person != r.node.id && slices.Contains(paths, r.node.transport.Path(id)) {
			ids = append(ids, id)
		}
	}
	return ids
}

// neighbours counts the strangers of its game that the node is connected to.
func (n *Node) neighbours() (count int) {
	for _, p := range n.discovery.Peers() {
		if p.Connected && !p.Shares {
			count++
		}
	}
	return count
}

// findNeighbours keeps the node connected to a few others of its game.
func (n *Node) findNeighbours(ctx context.Context) {
	var pauses retry.Backoff
	for ctx.Err() == nil {
		longest := time.Minute
		if n.neighbours() < wantedNeighbours {
			longest = findNeighboursEvery
			n.internet.Mingle(ctx, 2*wantedNeighbours)
		}
		retry.Sleep(ctx, pauses.Next(longest))
	}
}
