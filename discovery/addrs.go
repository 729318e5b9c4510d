package discovery

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/wire"
)

// DefaultPort is the port, for QUIC and TCP alike, of an address that names none.
const DefaultPort = p2p.DefaultPort

const (
	maxEndpoints = 6   // of one node, in any message
	maxAddrBytes = 256 // of one node's endpoints together
	maxIDBytes   = 64
	// maxKeptAddrs of one peer are enough for one that has moved a few times.
	maxKeptAddrs = 3 * maxEndpoints
)

// An endpoint's first byte has its transports and these flags. With neither transport,
// a whole multiaddr follows.
const (
	isIPv6  = p2p.OverTCP << (iota + 1)
	hasPort // other than DefaultPort
	endpointFlags
)

// encodeEndpoint usually gives five bytes.
func encodeEndpoint(e p2p.Endpoint) []byte {
	w := wire.Writer{e.Transports}
	if e.Other != nil {
		w.Bytes(e.Other.Bytes())
		return w
	}
	w = append(w, e.At.Addr().AsSlice()...)
	if e.At.Addr().Is6() {
		w[0] |= isIPv6
	}
	if e.At.Port() != DefaultPort {
		w[0] |= hasPort
		w = binary.BigEndian.AppendUint16(w, e.At.Port())
	}
	return w
}

// writeAddrs writes the most useful of addrs, in at most limit endpoints.
func writeAddrs(w *wire.Writer, addrs []ma.Multiaddr, limit int) {
	var packed []byte
	count := 0
	for _, e := range p2p.Best(addrs, limit) {
		if b := encodeEndpoint(e); len(packed)+len(b) <= maxAddrBytes {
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
		addrs = append(addrs, p2p.Endpoint{At: netip.AddrPortFrom(ip, port), Transports: flags}.Addrs()...)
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

// ownAddrs returns where this node can be dialled: on every interface, and
// wherever else libp2p has learnt that it can.
func (s *Service) ownAddrs() []ma.Multiaddr {
	learnt := s.host.Addrs()
	slices.SortFunc(learnt, ma.Multiaddr.Compare)
	return slices.Concat(s.lan().Addrs(s.host.Network().ListenAddresses()), learnt)
}
