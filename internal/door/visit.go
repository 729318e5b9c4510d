package door

import (
	"context"
	"fmt"
	"slices"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/mesh"
)

// Ask returns a room's details from one of its members, dialling if need be.
func Ask(ctx context.Context, h host.Host, member peer.ID, room uint64) (details []byte, err error) {
	return visit(ctx, h, member, func(l line) ([]byte, error) {
		return l.call(request{kind: ask, room: room}.encode(), MaxDetails)
	})
}

// Prove returns a room's key, once this node and the member have shown each
// other that they know its password. An open room's password is empty.
func Prove(ctx context.Context, h host.Host, member peer.ID, room uint64, password string) (key []byte, err error) {
	verifier := Verifier(room, password)
	return visit(ctx, h, member, func(l line) ([]byte, error) {
		return offerProof(l, request{kind: prove, room: room}, verifier, channel(h.ID(), member, room))
	})
}

func offerProof(l line, q request, verifier, channel []byte) ([]byte, error) {
	if len(verifier) == 0 {
		return l.call(q.encode(), MaxKey)
	}
	e := newExchange(verifier, channel, random(sessionSize), randomScalar())
	q.session, q.share = e.session, e.share
	share, err := l.call(q.encode(), shareSize)
	if err != nil {
		return nil, err
	}
	p, err := e.finish(share, e.share, share)
	if err != nil {
		return nil, err
	}
	sealed, err := l.call(p.confirmation, maxMessage)
	if err != nil {
		return nil, err
	}
	key, err := p.open(sealed)
	if err != nil {
		return nil, ErrImpostor
	}
	return key, nil
}

func visit(ctx context.Context, h host.Host, member peer.ID, talk func(line) ([]byte, error)) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stream, err := h.NewStream(network.WithAllowLimitedConn(ctx, "door"), member, ProtocolID)
	if err != nil {
		return nil, mesh.Explain(h, member, ProtocolID, err)
	}
	// Resetting ends a read at once, and loses nothing after the last answer.
	hangUp := func() { _ = stream.Reset() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	answer, err := talk(newLine(stream))
	if slices.Contains(statuses, err) {
		return answer, err
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return nil, fmt.Errorf("asking %s about the room: %w", member, err)
}
