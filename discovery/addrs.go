package discovery

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"strconv"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/nullmodem-net/nullmodem/discovery/internal/lan"
	"github.com/nullmodem-net/nullmodem/wire"
)

// DefaultPort is the port, for QUIC and TCP alike, of an address that names none.
const DefaultPort = 44900

const (
	maxEndpoints = 6   // of one node, in any message
	maxAddrBytes = 256 // of one node's endpoints together
	maxIDBytes   = 64
)

// An endpoint's first byte. With neither transport, a whole multiaddr follows.
const (
	overQUIC = 1 << iota
	overTCP
	isIPv6
	hasPort // other than DefaultPort
	endpointFlags
)

// endpoint is an IP address and port with the transports that listen there,
// which usually takes five bytes; or any other multiaddr.
type endpoint struct {
	at         netip.AddrPort
	transports byte
	other      ma.Multiaddr
}

func endpointOf(addr ma.Multiaddr) endpoint {
	var transport byte
	switch ip := lan.IP(addr); {
	case ip.IsValid() && len(addr) == 2 && addr[1].Code() == ma.P_TCP:
		transport = overTCP
	case ip.IsValid() && len(addr) == 3 && addr[1].Code() == ma.P_UDP && addr[2].Code() == ma.P_QUIC_V1:
		transport = overQUIC
	default:
		return endpoint{other: addr}
	}
	return endpoint{at: netip.AddrPortFrom(lan.IP(addr), binary.BigEndian.Uint16(addr[1].RawValue())), transports: transport}
}

func (e endpoint) addrs() []ma.Multiaddr {
	ip, err := manet.FromIP(e.at.Addr().AsSlice())
	if err != nil {
		return nil
	}
	var addrs []ma.Multiaddr
	port := strconv.Itoa(int(e.at.Port()))
	if e.transports&overQUIC != 0 {
		addrs = append(addrs, ip.Encapsulate(ma.StringCast("/udp/"+port+"/quic-v1")))
	}
	if e.transports&overTCP != 0 {
		addrs = append(addrs, ip.Encapsulate(ma.StringCast("/tcp/"+port)))
	}
	return addrs
}

// The ways of reaching a node, the likeliest to work first.
const (
	publicIPv4 = iota
	homeIPv4
	publicIPv6
	indirect
	sharedIPv4   // Tailscale's, or of no use
	vpnIPv4      // or a larger LAN
	otherPrivate // mostly containers' bridges
	lastResort   // loopback, and transports whose addresses are long and change with each certificate
	routes
)

var (
	homeNetworks  = netip.MustParsePrefix("192.168.0.0/16")
	largeNetworks = netip.MustParsePrefix("10.0.0.0/8")
)

func (e endpoint) route() int {
	switch ip := e.at.Addr(); {
	case ip.IsLoopback() || slices.ContainsFunc(e.other, func(c ma.Component) bool { return c.Code() == ma.P_CERTHASH }):
		return lastResort
	case e.other != nil:
		return indirect
	case homeNetworks.Contains(ip):
		return homeIPv4
	case lan.Shared.Contains(ip):
		return sharedIPv4
	case largeNetworks.Contains(ip):
		return vpnIPv4
	case ip.IsPrivate() || !ip.IsGlobalUnicast():
		return otherPrivate
	case ip.Is4():
		return publicIPv4
	default:
		return publicIPv6
	}
}

// chooseEndpoints returns at most limit endpoints: one of each route before a
// second of any, and a last resort only if there is nothing else.
func chooseEndpoints(addrs []ma.Multiaddr, limit int) []endpoint {
	var all []endpoint
	for _, addr := range addrs {
		e := endpointOf(addr)
		if i := slices.IndexFunc(all, func(o endpoint) bool { return o.at == e.at && o.other.Equal(e.other) }); i >= 0 {
			all[i].transports |= e.transports
		} else if len(addr) > 0 && !e.at.Addr().IsUnspecified() {
			all = append(all, e)
		}
	}
	if slices.ContainsFunc(all, func(e endpoint) bool { return e.route() != lastResort }) {
		all = slices.DeleteFunc(all, func(e endpoint) bool { return e.route() == lastResort })
	}
	var byRoute [routes][]endpoint
	for _, e := range all {
		byRoute[e.route()] = append(byRoute[e.route()], e)
	}
	var chosen []endpoint
	for turn := range len(all) {
		for _, list := range byRoute {
			if turn < len(list) && len(chosen) < limit {
				chosen = append(chosen, list[turn])
			}
		}
	}
	return chosen
}

func (e endpoint) encode() []byte {
	w := wire.Writer{e.transports}
	if e.other != nil {
		w.Bytes(e.other.Bytes())
		return w
	}
	w = append(w, e.at.Addr().AsSlice()...)
	if e.at.Addr().Is6() {
		w[0] |= isIPv6
	}
	if e.at.Port() != DefaultPort {
		w[0] |= hasPort
		w = binary.BigEndian.AppendUint16(w, e.at.Port())
	}
	return w
}

// writeAddrs writes the most useful of addrs, in at most limit endpoints.
func writeAddrs(w *wire.Writer, addrs []ma.Multiaddr, limit int) {
	var packed []byte
	count := 0
	for _, e := range chooseEndpoints(addrs, limit) {
		if b := e.encode(); len(packed)+len(b) <= maxAddrBytes {
			packed = append(packed, b...)
			count++
		}
	}
	w.Count(count)
	*w = append(*w, packed...)
}

func readAddrs(r *wire.Reader) []ma.Multiaddr {
	var addrs []ma.Multiaddr
	for range r.Count(maxEndpoints) {
		flags := r.Byte()
		if flags == 0 {
			addr, err := ma.NewMultiaddrBytes(r.Bytes(maxAddrBytes))
			if err != nil {
				r.Fail()
			}
			addrs = append(addrs, addr)
			continue
		}
		size, port := 4, uint16(DefaultPort)
		if flags&isIPv6 != 0 {
			size = 16
		}
		ip, _ := netip.AddrFromSlice(readRaw(r, size))
		if flags&hasPort != 0 {
			port = binary.BigEndian.Uint16(readRaw(r, 2))
		}
		if flags >= endpointFlags {
			r.Fail()
		}
		addrs = append(addrs, endpoint{at: netip.AddrPortFrom(ip, port), transports: flags}.addrs()...)
	}
	return addrs
}

// readRaw reads a field whose length is known.
func readRaw(r *wire.Reader, size int) []byte {
	b := make([]byte, size)
	for i := range b {
		b[i] = r.Byte()
	}
	return b
}

// ed25519ID begins the ID of every Ed25519 key; the key's 32 bytes follow.
var ed25519ID = []byte{0x00, 0x24, 0x08, 0x01, 0x12, 0x20}

// writeID leaves out what all Ed25519 IDs share, which its length then implies:
// no whole ID has 32 bytes.
func writeID(w *wire.Writer, id peer.ID) {
	w.Bytes(bytes.TrimPrefix([]byte(id), ed25519ID))
}

func readID(r *wire.Reader) peer.ID {
	b := r.Bytes(maxIDBytes)
	if len(b) == 32 {
		b = slices.Concat(ed25519ID, b)
	}
	id, err := peer.IDFromBytes(b)
	if err != nil {
		r.Fail()
	}
	return id
}

// mergeAddrs puts fresh before old, without repeats, and drops the oldest of
// more than a node that has moved a few times needs.
func mergeAddrs(fresh, old []ma.Multiaddr) []ma.Multiaddr {
	var addrs []ma.Multiaddr
	for _, addr := range slices.Concat(fresh, old) {
		if len(addrs) < 3*maxEndpoints && !ma.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// ownAddrs returns where this node can be dialled: on every interface, and
// wherever else libp2p has learnt that it can.
func (s *Service) ownAddrs() []ma.Multiaddr {
	learnt := s.host.Addrs()
	slices.SortFunc(learnt, ma.Multiaddr.Compare)
	return slices.Concat(s.links().Addrs(s.host.Network().ListenAddresses()), learnt)
}
