package node

import "github.com/libp2p/go-libp2p/core/peer"

// AnsweredBy returns a listing as it is when that node was the quickest to answer.
func AnsweredBy(l Listing, p peer.AddrInfo) Listing {
	l.peers, l.answered = append([]peer.AddrInfo{p}, l.peers...), true
	return l
}
