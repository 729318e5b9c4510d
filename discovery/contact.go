package discovery

import (
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	contactEndpoints = 4
	inviteEndpoints  = 3 // of each peer
	invitePeers      = 3
	maxKeyBytes      = 32
)

// Contact lets whoever holds it befriend the node that made it.
type Contact struct {
	Peer peer.AddrInfo
	// Secret proves to Peer that the contact was given, since an ID and an
	// address are no secret. It can be guessed only by asking Peer, one try at a time.
	Secret uint64
}

// String returns the contact as one word of letters and digits, with the few
// addresses that are likeliest to work.
func (c Contact) String() string {
	var w wire.Writer
	writeID(&w, c.Peer.ID)
	writeAddrs(&w, c.Peer.Addrs, contactEndpoints)
	w.Fixed(c.Secret)
	return contactToken.encode(w)
}

// ParseContact finds a contact in text. It ignores case, spaces, line breaks,
// punctuation and the words around it.
func ParseContact(text string) (Contact, error) {
	payload, err := contactToken.decode(text)
	if err != nil {
		return Contact{}, err
	}
	r := wire.NewReader(payload)
	c := Contact{Peer: peer.AddrInfo{ID: readID(r), Addrs: readAddrs(r)}, Secret: r.Fixed()}
	if r.End() != nil {
		return Contact{}, contactToken.mistyped()
	}
	return c, nil
}

// Invite lets whoever holds it into one room. It makes nobody a friend.
type Invite struct {
	Room uint64
	// Key stands in for the room's password, or for a knock: 16 bytes, or none.
	Key []byte
	// Peers are members to call, so that the invite outlives its maker's
	// stay. The text holds the first three; each adds about 60 letters.
	Peers []peer.AddrInfo
}

// String returns the invite as one word of letters and digits.
func (v Invite) String() string {
	var w wire.Writer
	w.Fixed(v.Room)
	w.Bytes(v.Key)
	for _, p := range v.Peers[:min(len(v.Peers), invitePeers)] {
		writeID(&w, p.ID)
		writeAddrs(&w, p.Addrs, inviteEndpoints)
	}
	return inviteToken.encode(w)
}

// ParseInvite finds an invite in text, as [ParseContact] does a contact.
func ParseInvite(text string) (Invite, error) {
	payload, err := inviteToken.decode(text)
	if err != nil {
		return Invite{}, err
	}
	r := wire.NewReader(payload)
	v := Invite{Room: r.Fixed(), Key: append([]byte(nil), r.Bytes(maxKeyBytes)...)}
	for r.More() && len(v.Peers) < invitePeers {
		v.Peers = append(v.Peers, peer.AddrInfo{ID: readID(r), Addrs: readAddrs(r)})
	}
	if r.End() != nil {
		return Invite{}, inviteToken.mistyped()
	}
	return v, nil
}
