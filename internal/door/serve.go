package door

import (
	"crypto/subtle"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
)

// Serve answers visitors until the host closes. Lookup is called from many
// goroutines at once, and reports whether this node is in the room.
func Serve(h host.Host, lookup func(room uint64) (Room, bool)) {
	s := &server{self: h.ID(), lookup: lookup, limits: newLimits()}
	h.SetStreamHandler(ProtocolID, func(stream network.Stream) {
		conn := stream.Conn()
		err := stream.SetDeadline(time.Now().Add(timeout))
		if err == nil {
			err = s.serve(newLine(stream), visitor{conn.RemotePeer(), origin(conn.RemoteMultiaddr())})
		}
		if err != nil || stream.Close() != nil {
			_ = stream.Reset()
		}
	})
}

type server struct {
	self   peer.ID
	lookup func(uint64) (Room, bool)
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
	room, found := s.lookup(q.room)
	open := len(room.Verifier) == 0
	switch {
	case !found:
		return nil, ErrNoRoom
	case len(room.Details) > MaxDetails || len(room.Key) > MaxKey:
		return nil, errOversized
	case q.kind == ask:
		if !s.limits.spend(v, len(room.Details)) {
			return nil, ErrTooManyAttempts
		}
		return room.Details, nil
	case open && len(q.share) == 0:
		return room.Key, nil
	case open:
		return nil, ErrOpen
	case len(q.share) == 0:
		return nil, ErrWrongPassword
	}
	return s.checkProof(l, v, q, room.Verifier, room.Key)
}

// checkProof returns the key, sealed. The member's share says nothing of the
// password, so a guess is made, and counted, only with the confirmation.
func (s *server) checkProof(l line, v visitor, q request, verifier, key []byte) ([]byte, error) {
	e := newExchange(verifier, channel(v.peer, s.self, q.room), q.session, randomScalar())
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
	if err := s.limits.judge(v, q.room, subtle.ConstantTimeCompare(confirmation, p.confirmation) == 1); err != nil {
		return nil, err
	}
	return p.seal(key), nil
}
