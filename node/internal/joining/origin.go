package joining

import (
	"context"
	"net/netip"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// OriginProtocolID is spoken by a relay that tells its visitors' origins apart.
const OriginProtocolID protocol.ID = "/nullmodem/origin/1"

const askRelayFor = 2 * time.Second

// An Origin is where a peer calls from. It can change its ID for nothing, but not this.
type Origin struct {
	// block is an address, or on the IPv6 internet what one subscriber gets. Through
	// a relay it is the relay's.
	block   netip.Prefix
	relayed bool
	beyond  string // the relay's name for the peer's own block, if it has given one
}

// OriginOf returns as much of a peer's origin as its address tells.
func OriginOf(addr ma.Multiaddr) Origin {
	relay, circuit := ma.SplitFunc(addr, func(c ma.Component) bool { return c.Code() == ma.P_CIRCUIT })
	raw, _ := manet.ToIP(relay) // relays known only by name share the zero Prefix
	ip, _ := netip.AddrFromSlice(raw)
	bits := ip.Unmap().BitLen()
	if bits == 128 && manet.IsPublicAddr(relay) {
		bits = 56
	}
	return Origin{block: netip.PrefixFrom(ip.Unmap(), bits).Masked(), relayed: circuit != nil}
}

// Trace returns the origin of a peer's newest connection, and may ask its relay.
func Trace(ctx context.Context, h host.Host, id peer.ID) Origin {
	conns := h.Network().ConnsToPeer(id)
	if len(conns) == 0 {
		return Origin{}
	}
	return trace(ctx, h, conns[len(conns)-1])
}

// trace returns the origin of a connection, for which it asks the relay if there is one.
func trace(ctx context.Context, h host.Host, conn network.Conn) Origin {
	origin := OriginOf(conn.RemoteMultiaddr())
	relay := p2p.RelayOf(conn.RemoteMultiaddr())
	if relay == "" || !p2p.Speaks(h, relay, OriginProtocolID) {
		return origin
	}
	ctx, cancel := context.WithTimeout(network.WithNoDial(ctx, "it relays the connection"), askRelayFor)
	defer cancel()
	name, _ := exchangeWith(ctx, h, relay, OriginProtocolID, func(l line, _ network.Conn) ([]byte, error) {
		return l.call([]byte(conn.RemotePeer()), markSize)
	}) // without an answer, the peer is one of all those behind the relay
	origin.beyond = string(name)
	return origin
}

// ServeOrigins has a relay tell which of its peers share an origin, without saying
// what that is. Otherwise all that come through it would share a member's allowances.
func ServeOrigins(h host.Host) {
	secret := random(markSize)
	handle(h, OriginProtocolID, func(l line, conn network.Conn) error {
		id, err := l.receive(maxMessage)
		if err != nil {
			return err
		}
		conns := h.Network().ConnsToPeer(peer.ID(id))
		if len(conns) == 0 {
			return l.grant(nil)
		}
		block := OriginOf(conns[0].RemoteMultiaddr()).block.String()
		return l.grant(digest(secret, lvCat([]byte(conn.RemotePeer()), []byte(block))))
	})
}
