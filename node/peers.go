package node

import (
	"context"
	"fmt"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
)

// Peer is a friend, or a connected node of the same App.
type Peer struct {
	// Name is the last that it gave, or empty for a stranger.
	Person, Name      string
	Friend, Connected bool
	// Shares says that it shows this node all its rooms, not only the public ones.
	Shares bool
	// Err is an [ErrVersion] if its release cannot show its rooms to this one.
	Err error
}

// Peers returns the friends, connected or not, and the other connected nodes, in order of name.
func (n *Node) Peers() []Peer {
	var peers []Peer
	for _, p := range n.discovery.Peers() {
		peers = append(peers, Peer{Person: p.ID.String(), Name: p.Name, Friend: p.Friend, Connected: p.Connected, Shares: p.Shares, Err: p.Err})
	}
	return peers
}

// Contact returns the text with which another node can befriend this one.
func (n *Node) Contact() string { return n.discovery.Contact().String() }

// Reach connects to another node, given its contact, code, multiaddr or bare
// address, and keeps it connected so that each sees the other's rooms. A contact or
// code makes the two friends. It keeps trying until ctx ends.
func (n *Node) Reach(ctx context.Context, text string) (err error) {
	switch typed := discovery.ParseText(text); typed.Form {
	case discovery.FormMistypedCode:
		return typed.Err
	case discovery.FormInviteCode:
		return fmt.Errorf("%w: five words are an invite to a room, not a contact; join with them instead", discovery.ErrWrongKind)
	case discovery.FormContactCode:
		if text, err = n.redeem(ctx, typed.Code); err != nil {
			return err
		}
	}
	_, err = n.reach(ctx, text)
	return err
}

// reach is like discovery's Reach. A contact's addresses may be old or behind a router,
// so its maker is also looked for under the code that the contact implies.
func (n *Node) reach(ctx context.Context, text string) (discovery.Peer, error) {
	if contact, err := discovery.ParseContact(text); err == nil && !p2p.Connected(n.transport.Host().Network(), contact.Peer.ID) {
		defer n.searchDHT(ctx, internet.OfCode(codeOf(contact).ID())).stop()
	}
	return n.discovery.Reach(ctx, text)
}

// Unfriend ends a friendship.
func (n *Node) Unfriend(person string) error {
	id, err := peer.Decode(person)
	if err != nil {
		return fmt.Errorf("there is no such friend as %.80q", person)
	}
	return n.discovery.Unfriend(id)
}
