package p2p

import (
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
)

// Path is a way of reaching a peer. A greater one is better.
type Path int

// The paths, from worst to best.
const (
	None         Path = iota // no connection, or only silent ones
	LimitedRelay             // a relay that cuts the circuit too soon for a match
	Relayed
	WebRTC
	TCP
	QUIC // the only one with datagrams
)

func (p Path) String() string {
	return [...]string{"none", "limited relay", "relayed", "WebRTC", "TCP", "QUIC"}[p]
}

// PathOf returns the path that dialling an address would give: None for a transport
// that nodes do not use. An address does not show whether its relay is limited.
func PathOf(addr ma.Multiaddr) (path Path) {
	for _, part := range addr {
		switch part.Code() {
		case ma.P_CIRCUIT:
			return Relayed
		case ma.P_WEBRTC_DIRECT:
			path = WebRTC
		case ma.P_TCP:
			path = TCP
		case ma.P_QUIC_V1:
			path = QUIC
		case ma.P_WS, ma.P_WSS, ma.P_WEBTRANSPORT:
			path = None
		}
	}
	return path
}

// ByPath orders addresses by their paths, the best first.
func ByPath(a, b ma.Multiaddr) int { return int(PathOf(b) - PathOf(a)) }

// PathOfConn returns the path of a connection.
func PathOfConn(conn network.Conn) Path {
	if conn.Stat().Limited {
		return LimitedRelay
	}
	if conn.ConnState().Transport == "webrtc-direct" {
		return WebRTC // the address of an inbound one ends at its UDP port
	}
	return PathOf(conn.RemoteMultiaddr())
}

// RelayOf returns the relay that an address goes through, or "".
func RelayOf(addr ma.Multiaddr) peer.ID {
	relay, circuit := ma.SplitFunc(addr, func(c ma.Component) bool { return c.Code() == ma.P_CIRCUIT })
	if circuit == nil {
		return ""
	}
	_, id := peer.SplitAddr(relay)
	return id
}
