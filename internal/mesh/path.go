package mesh

import (
	"github.com/libp2p/go-libp2p/core/network"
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

func addrPath(addr ma.Multiaddr) Path {
	path := None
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
		}
	}
	return path
}

func connPath(conn network.Conn) Path {
	if conn.Stat().Limited {
		return LimitedRelay
	}
	if conn.ConnState().Transport == "webrtc-direct" {
		return WebRTC // the address of an inbound one ends at its UDP port
	}
	return addrPath(conn.RemoteMultiaddr())
}
