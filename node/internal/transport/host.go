package transport

import (
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	rcmgr "github.com/libp2p/go-libp2p/p2p/host/resource-manager"
	"github.com/libp2p/go-libp2p/p2p/net/connmgr"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	"github.com/libp2p/go-libp2p/p2p/protocol/identify"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	p2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	quictransport "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	webrtc "github.com/libp2p/go-libp2p/p2p/transport/webrtc"
	"github.com/libp2p/go-libp2p/x/rate"
	"go.uber.org/fx"
)

// A LAN party is 64 nodes behind one address. After an outage each may hold a
// silent connection and two new ones, and have a handshake under way.
const (
	maxConnsPerAddress = 64 * 4
	maxConns           = 2 * maxConnsPerAddress
	maxConnsPerPeer    = 16
	connsPerSecond     = 64 * 2 // from one address

	// A node may have a circuit to each member of a full room, all through one relay.
	maxStreamsPerPeer = 64 + 16
	// AllCircuits is how many relayed connections a host that is a relay can carry.
	AllCircuits = 1024

	// Above trimAbove connections, those that carry no packets are cut to trimTo.
	trimTo    = 128
	trimAbove = 192
)

// newHost makes a host that does not listen yet. circuits and knownAt are as in [shares].
func newHost(config Config, udp *sockets, circuits func(relay peer.ID) int, knownAt func(source string) bool) (host.Host, error) {
	resources, err := newResourceManager(config.Known != nil)
	if err != nil {
		return nil, err
	}
	if config.Known != nil {
		resources = &shares{ResourceManager: resources, known: config.Known, circuits: circuits, knownAt: knownAt, handshakes: map[string]int{}}
	}
	trimmer, err := connmgr.NewConnManager(trimTo, trimAbove, connmgr.WithGracePeriod(20*time.Second))
	if err != nil {
		return nil, errors.Join(err, resources.Close())
	}
	options := []libp2p.Option{
		libp2p.UserAgent("nullmodem"),
		libp2p.EnableRelay(),
		libp2p.NoListenAddrs,
		// Otherwise AutoNAT's first version asks any server that is connected, such
		// as a friend's relay, to call this node.
		libp2p.ForceReachabilityPrivate(),
		libp2p.Transport(quictransport.NewTransport, quictransport.WithTLSIdentityOption(timeless)),
		libp2p.WithFxOption(fx.Invoke(keepPacketsSmall)),
		// Noise is first since it has no dates, and TCP's certificate takes no template.
		libp2p.Security(noise.ID, noise.New),
		libp2p.Security(p2ptls.ID, p2ptls.New),
		// With SO_REUSEPORT two nodes would share a port unawares, and a redial
		// would collide with the silent connection that it is to replace.
		libp2p.Transport(tcp.NewTCPTransport, tcp.DisableReuseport()),
		libp2p.Transport(webrtc.New),
		libp2p.ResourceManager(resources),
		libp2p.ConnectionManager(trimmer),
		libp2p.DisableMetrics(),
		// These would take the failed dials of an outage for a lasting block.
		libp2p.UDPBlackHoleSuccessCounter(nil),
		libp2p.IPv6BlackHoleSuccessCounter(nil),
	}
	if config.Key != nil {
		options = append(options, libp2p.Identity(config.Key))
	}
	h, err := libp2p.New(append(append(options, config.Options...), udp.option)...)
	if err != nil {
		return nil, errors.Join(err, trimmer.Close(), resources.Close())
	}
	return h, nil
}

// keepPacketsSmall holds a caller to the smallest packets.
//
// Workaround: a caller never learns that its MTU has shrunk, as under a VPN. The other
// end starts afresh when the caller's address changes.
func keepPacketsSmall(c *quicreuse.ConnManager) { c.ClientConfig().DisablePathMTUDiscovery = true }

// timeless asks for a certificate that is valid by any clock. The peer's ID is what is trusted.
// A template serves once, since libp2p writes to it, and AutoNAT has a second identity.
//
// Workaround: libp2p's own begins an hour ago, which shuts out a player with the wrong time zone.
func timeless(config *p2ptls.IdentityConfig) {
	config.CertTemplate = &x509.Certificate{
		Subject:   pkix.Name{SerialNumber: rand.Text()},
		NotBefore: time.Unix(0, 0),
		NotAfter:  time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC), // RFC 5280's "never"
	}
}

// newResourceManager sets the same limits on every machine, where libp2p's own
// grow with its memory. With shared, the caller wraps it in [shares].
func newResourceManager(shared bool) (network.ResourceManager, error) {
	scaling := rcmgr.DefaultLimits
	libp2p.SetDefaultServiceLimits(&scaling)
	var unset rcmgr.ResourceLimits
	limits := rcmgr.PartialLimitConfig{System: withConns(unset, maxConns), Transient: withConns(unset, maxConns), PeerDefault: withConns(unset, maxConnsPerPeer)}
	// Each TCP stream reserves a 256 KiB window, which is rarely spent.
	limits.System.Memory = 512 << 20
	limits.Transient.Memory = 128 << 20
	limits.Transient.StreamsInbound, limits.Transient.Streams = 512, 1024
	limits.ProtocolDefault.Memory = 256 << 20
	limits.PeerDefault.StreamsInbound = maxStreamsPerPeer
	// A circuit is a stream in and a stream out, and a reservation briefly one more in.
	limits.Service = map[string]rcmgr.ResourceLimits{relay.ServiceName: {
		StreamsOutbound: AllCircuits, StreamsInbound: 2 * AllCircuits, Streams: 3 * AllCircuits, Memory: 64 << 20,
	}}
	limits.ServicePeer = map[string]rcmgr.ResourceLimits{relay.ServiceName: {
		StreamsOutbound: maxStreamsPerPeer, StreamsInbound: maxStreamsPerPeer, Streams: maxStreamsPerPeer,
	}}
	if shared {
		coverShares(&limits)
	}

	const oneAddress4, oneAddress6 = 32, 56 // prefix lengths
	arrivals := rate.Limit{RPS: connsPerSecond, Burst: 2 * maxConnsPerAddress}
	return rcmgr.NewResourceManager(
		rcmgr.NewFixedLimiter(limits.Build(scaling.Scale(1<<30, maxConns))),
		rcmgr.WithMetricsDisabled(),
		rcmgr.WithLimitPerSubnet(
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: oneAddress4, ConnCount: maxConnsPerAddress}},
			[]rcmgr.ConnLimitPerSubnet{{PrefixLength: oneAddress6, ConnCount: maxConnsPerAddress}}),
		rcmgr.WithConnRateLimiters(&rate.Limiter{SubnetRateLimiter: rate.SubnetLimiter{
			IPv4SubnetLimits: []rate.SubnetLimit{{PrefixLength: oneAddress4, Limit: arrivals}},
			IPv6SubnetLimits: []rate.SubnetLimit{{PrefixLength: oneAddress6, Limit: arrivals}},
			GracePeriod:      time.Minute,
		}}),
	)
}

// coverShares puts the limits that all peers share above what strangers can reach with
// theirs. Otherwise they could fill one protocol that everybody needs.
func coverShares(limits *rcmgr.PartialLimitConfig) {
	const inbound = maxConns * streamsPerConn
	all := rcmgr.ResourceLimits{StreamsInbound: inbound, StreamsOutbound: inbound, Streams: 2 * inbound, Memory: inbound * (256 << 10)}
	limits.System, limits.Transient = withConns(all, maxConns), withConns(all, maxConns)
	limits.ProtocolDefault = all
	limits.Service[identify.ServiceName] = all
	limits.Protocol = map[protocol.ID]rcmgr.ResourceLimits{identify.ID: all, identify.IDPush: all, proto.ProtoIDv2Stop: all}
}

func withConns(limits rcmgr.ResourceLimits, n rcmgr.LimitVal) rcmgr.ResourceLimits {
	limits.Conns, limits.ConnsInbound, limits.ConnsOutbound, limits.FD = n, n, n, n
	return limits
}
