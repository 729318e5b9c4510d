package joining

import (
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"slices"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// Ask returns a room's details from one of its members, dialling if need be.
func Ask(ctx context.Context, h host.Host, member peer.ID, room uint64) (details []byte, err error) {
	return visit(ctx, h, member, room, func(c *call) ([]byte, error) { return c.open(request{kind: ask}, MaxDetails) })
}

// Check returns nil if a peer is a member that would admit this node. Given
// the room's key, the peer must know that too, and not only the room's number.
func Check(ctx context.Context, h host.Host, member peer.ID, room uint64, key []byte) error {
	_, err := visit(ctx, h, member, room, func(c *call) ([]byte, error) { return nil, c.check(key) })
	return err
}

// Prove returns a room's key, once this node and the member have shown each other
// that they have its [Verifier]. An impostor gets one guess at it.
func Prove(ctx context.Context, h host.Host, member peer.ID, room uint64, verifier []byte) (key []byte, err error) {
	return visit(ctx, h, member, room, func(c *call) ([]byte, error) { return c.prove(verifier) })
}

// A call is the visitor's end of one exchange.
type call struct {
	line
	ends
	room      uint64
	confirmed bool // the other end has had its guess
}

// open sends the request, and returns the answer of a peer that knows the room.
func (c *call) open(q request, limit int) ([]byte, error) {
	q.room = c.mark(byVisitor, c.room, nil)
	mark, err := c.call(q.encode(), markSize)
	if err != nil {
		return nil, err
	}
	if !hmac.Equal(mark, c.mark(byMember, c.room, nil)) {
		return nil, ErrImpostor
	}
	return c.answer(limit)
}

func (c *call) check(key []byte) error {
	q := request{kind: check}
	if len(key) > 0 {
		q.key = c.mark(byVisitor, c.room, key)
	}
	mark, err := c.open(q, markSize)
	if err == nil && !hmac.Equal(mark, c.mark(byMember, c.room, key)) {
		return ErrImpostor
	}
	return err
}

func (c *call) prove(verifier []byte) ([]byte, error) {
	e := newExchange(verifier, channel(c.visitor, c.member, c.room), random(sessionSize), randomScalar())
	share, err := c.open(request{kind: prove, session: e.session, share: e.share}, shareSize)
	if err != nil {
		return nil, err
	}
	p, err := e.finish(share, e.share, share)
	if err != nil {
		return nil, err
	}
	c.confirmed = true
	sealed, err := c.call(p.confirmation, maxMessage)
	if err != nil {
		return nil, err
	}
	key, err := p.open(sealed)
	if err != nil {
		return nil, ErrImpostor
	}
	return key, nil
}

func visit(ctx context.Context, h host.Host, member peer.ID, room uint64, talk func(*call) ([]byte, error)) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	again := false
	try := func(l line, conn network.Conn) ([]byte, error) {
		c := &call{line: l, ends: ends{h.ID(), member}, room: room}
		answer, err := talk(c)
		again = conn.Stat().Limited && !c.confirmed && (errors.Is(err, ErrTooManyAttempts) || errors.Is(err, ErrCrowded))
		return answer, err
	}
	answer, err := exchangeWith(network.WithAllowLimitedConn(ctx, "door"), h, member, ProtocolID, try)
	if !again {
		return answer, err
	}
	// All who come through a public relay share its allowances. A hole is being
	// punched meanwhile, and through that this node has its own.
	answer, direct := exchangeWith(network.WithNoDial(ctx, "relayed"), h, member, ProtocolID, try)
	if slices.Contains(statuses, direct) {
		return answer, direct
	}
	return nil, err
}

func exchangeWith(ctx context.Context, h host.Host, other peer.ID, id protocol.ID, talk func(line, network.Conn) ([]byte, error)) ([]byte, error) {
	stream, err := h.NewStream(ctx, other, id)
	if err != nil {
		return nil, p2p.Explain(h, other, id, err)
	}
	// Resetting ends a read at once, and loses nothing after the last answer.
	hangUp := func() { _ = stream.Reset() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	answer, err := talk(newLine(stream), stream.Conn())
	if slices.Contains(statuses, err) {
		return answer, err
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return nil, fmt.Errorf("asking %s about the room: %w", other, err)
}
