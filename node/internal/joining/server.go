package joining

import (
	"context"
	"crypto/hmac"
	"crypto/subtle"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/nullmodem-net/nullmodem/wire"
)

// Keeper is what [Serve] asks of its node, from many goroutines at once.
type Keeper struct {
	// Rooms returns the numbers that the node answers for.
	Rooms func() []uint64
	// Lookup reports whether the node is still in one of those rooms.
	Lookup func(room uint64) (Room, bool)
	// Friend, if set, names the peers that share no allowance with others.
	Friend func(peer.ID) bool
	// Blocked, if set, names the peers to which the node is in no room.
	Blocked func(peer.ID) bool
	// HasSpace, if set, reports whether the room has space for a newcomer.
	HasSpace func(room uint64, newcomer peer.ID, from Origin) bool
	// Knock is needed for rooms with [Room.Knock]. It returns nil to let a visitor in,
	// or a refusal. Before it waits for a person it calls waiting. ctx ends when the
	// visitor gives up.
	Knock func(ctx context.Context, room uint64, who Knocker, waiting func()) error
}

// Serve answers visitors until the host closes.
func Serve(h host.Host, keeper Keeper) {
	s := &server{Keeper: keeper, self: h.ID(), limits: newLimits()}
	handle(h, ProtocolID, func(l line, conn network.Conn) error {
		id := conn.RemotePeer()
		return s.serve(l, visitor{id, trace(context.Background(), h, conn), s.Friend != nil && s.Friend(id)})
	})
}

func handle(h host.Host, id protocol.ID, serve func(line, network.Conn) error) {
	h.SetStreamHandler(id, func(stream network.Stream) {
		err := stream.SetDeadline(time.Now().Add(timeout))
		if err == nil {
			err = serve(newLine(stream), stream.Conn())
		}
		if err != nil || stream.Close() != nil {
			_ = stream.Reset()
		}
	})
}

type server struct {
	Keeper
	self   peer.ID
	limits *limits
}

func (s *server) serve(l line, v visitor) error {
	message, err := l.receive(maxMessage)
	if err != nil {
		return err
	}
	q, err := parseRequest(message)
	if err != nil {
		return err
	}
	answer, err := s.answer(l, v, q)
	if err != nil {
		return l.refuse(err)
	}
	return l.grant(answer)
}

func (s *server) answer(l line, v visitor, q request) ([]byte, error) {
	if !s.limits.spend(v, requestCost) {
		return nil, ErrTooManyAttempts
	}
	e, numbers := ends{v.peer, s.self}, s.Rooms()
	i := slices.IndexFunc(numbers, func(number uint64) bool { return hmac.Equal(q.room, e.mark(byVisitor, number, nil)) })
	if i < 0 || s.Blocked != nil && s.Blocked(v.peer) {
		return nil, ErrNoRoom
	}
	number := numbers[i]
	room, found := s.Lookup(number)
	if !found {
		return nil, ErrNoRoom
	}
	if err := l.grant(e.mark(byMember, number, nil)); err != nil {
		return nil, err
	}
	switch {
	case len(room.Details) > MaxDetails || len(room.Key) > MaxKey:
		return nil, errOversized
	case q.kind == ask:
		if !s.limits.spend(v, len(room.Details)) {
			return nil, ErrTooManyAttempts
		}
		return room.Details, nil
	case q.kind == knock && !room.Knock:
		return nil, wire.ErrMalformed
	case q.kind == knock:
		if err := s.hearKnock(l, v, number, q.name); err != nil {
			return nil, err
		}
		return room.Key, nil
	case q.kind == check && len(q.key) == 0:
		if room.Knock {
			return nil, ErrMustKnock
		}
		if s.HasSpace != nil && !s.HasSpace(number, v.peer, v.origin) {
			return nil, ErrCrowded
		}
		return e.mark(byMember, number, nil), nil
	case q.kind == check:
		if !hmac.Equal(q.key, e.mark(byVisitor, number, room.Key)) {
			return nil, ErrWrongPassword
		}
		return e.mark(byMember, number, room.Key), nil
	case len(room.Verifier) == 0:
		return nil, ErrOpen
	case !s.limits.mayGuess(v, number):
		return nil, ErrTooManyAttempts
	}
	return s.checkProof(l, v, q, number, room)
}

// checkProof returns the key, sealed. The member's share says nothing of the
// password, so a guess is made, and counted, only with the confirmation.
func (s *server) checkProof(l line, v visitor, q request, number uint64, room Room) ([]byte, error) {
	e := newExchange(room.Verifier, channel(v.peer, s.self, number), q.session, randomScalar())
	p, err := e.finish(q.share, q.share, e.share)
	if err != nil {
		return nil, err
	}
	if err := l.grant(e.share); err != nil {
		return nil, err
	}
	confirmation, err := l.receive(maxMessage)
	if err != nil {
		return nil, err
	}
	if err := s.limits.judge(v, number, subtle.ConstantTimeCompare(confirmation, p.confirmation) == 1); err != nil {
		return nil, err
	}
	return p.seal(room.Key), nil
}
