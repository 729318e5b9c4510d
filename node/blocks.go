package node

import (
	"fmt"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// Block shuts a person out until [Node.Unblock], in later nodes with this home folder too.
// The person is offered as no opponent, is let into no room by this node, is removed from
// every room that this node hosts, and stops being a friend. name is for [Settings], which
// lists those who are blocked. If that cannot be stored, nothing changes.
func (n *Node) Block(person, name string) error {
	id, err := peer.Decode(person)
	if err != nil || id == n.transport.Host().ID() {
		return fmt.Errorf("%.80q is not the ID of another node", person)
	}
	if err := n.home.Block(id.String(), fmt.Sprintf("%.128s", name)); err != nil {
		return err
	}
	n.loadBlocked()
	for _, r := range n.Joined() {
		_ = r.Remove(id.String())   // it fails unless they are a member, and this node the host
		_ = r.TurnAway(id.String()) // it fails unless they are knocking
	}
	if n.discovery.IsFriend(id) {
		return n.discovery.Unfriend(id)
	}
	return nil
}

// Unblock undoes [Node.Block]. A room that has removed the person still keeps them out.
func (n *Node) Unblock(person string) error {
	defer n.loadBlocked()
	return n.home.Unblock(person)
}

// loadBlocked copies the list, which is read for packets, from the home folder, which waits for the disk.
func (n *Node) loadBlocked() {
	n.blocking.Lock()
	defer n.blocking.Unlock()
	blocked := map[peer.ID]bool{}
	for _, p := range n.home.Settings().Blocked {
		if id, err := peer.Decode(p.ID); err == nil {
			blocked[id] = true
		}
	}
	n.blocked.Store(&blocked)
}

func (n *Node) isBlocked(id peer.ID) bool { return (*n.blocked.Load())[id] }

// removeBlocked puts the blocked out of the rooms that this node hosts, since another member may have let them in.
func (n *Node) removeBlocked() {
	for range retry.Every(n.ctx, reviewEvery) {
		if len(*n.blocked.Load()) == 0 {
			continue
		}
		for _, r := range n.Joined() {
			for _, m := range r.Lobby().Members {
				if id, err := peer.Decode(m.Person); err == nil && n.isBlocked(id) {
					_ = r.Remove(m.Person) // only the host may
				}
			}
		}
	}
}
