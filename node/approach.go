package node

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/door"
)

const (
	// maxApproaches bounds the nodes that one join turns to, and so the guesses that
	// impostors get at its password.
	maxApproaches = 8
	// askNextFor is how long the other members get to answer once one has refused.
	askNextFor = 2 * time.Second
)

// approach puts first in a listing a member that will hear this node's knock, and
// trades the password for the room's key. Anybody who sees a room can pose as its
// member, so one refusal is not the room's.
func (n *Node) approach(ctx context.Context, l *Listing, password string) error {
	if !l.answered {
		if _, err := n.ask(ctx, l); err != nil {
			return err
		}
	}
	var verifier []byte
	if l.Protected {
		verifier = door.Verifier(l.ID, password)
	}
	l.Public = false // a wrong password does not wait for the DHT
	var refusal error
	for range maxApproaches {
		host, first := n.parts.Mesh.Host(), l.peers[0].ID
		key, err := l.key, n.parts.Mesh.Speaks(ctx, first)
		switch {
		case err == nil && l.Protected:
			key, err = door.Prove(ctx, host, first, l.ID, verifier)
		case err == nil && key == nil:
			err = door.Check(ctx, host, first, l.ID, nil)
		}
		if err == nil {
			l.key = key
			return nil
		}
		if refusal = cmp.Or(refusal, err); errors.Is(err, ErrWrongPassword) {
			refusal = err
		}
		l.peers = without(l.peers, first)
		asking, cancel := context.WithTimeout(ctx, askNextFor)
		_, err = n.ask(asking, l)
		if cancel(); err != nil {
			break
		}
	}
	return refusal
}
