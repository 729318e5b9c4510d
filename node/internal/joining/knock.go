package joining

import (
	"context"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

const (
	// KnockFor is how long a knock waits for a person to answer it.
	KnockFor = 2 * time.Minute

	// A killed peer gives no signal, so a visitor that waits sends a byte every
	// keepaliveEvery. Its knock is withdrawn after knockSilence without one.
	keepaliveEvery = time.Second
	knockSilence   = 5 * time.Second

	maxName = 128
)

// A Knocker is a visitor that asks for a room's key.
type Knocker struct {
	ID     peer.ID
	Name   string // its own choice
	Origin Origin
}

// Knock asks a member for the key of a room that answers [Check] with [ErrMustKnock].
// If a person has to decide, it calls waiting, and waits until ctx ends.
func Knock(ctx context.Context, h host.Host, member peer.ID, room uint64, name string, waiting func()) (key []byte, err error) {
	return exchangeWith(network.WithAllowLimitedConn(ctx, "door"), h, member, ProtocolID, func(l line, _ network.Conn) ([]byte, error) {
		c := &call{line: l, ends: ends{h.ID(), member}, room: room}
		return c.knock(ctx, name, waiting)
	})
}

func (c *call) knock(ctx context.Context, name string, waiting func()) ([]byte, error) {
	key, err := c.open(request{kind: knock, name: name}, MaxKey)
	if err != nil || len(key) > 0 {
		return key, err
	}
	waiting()
	ctx, cancel := context.WithCancel(ctx)
	var keepalives sync.WaitGroup
	defer keepalives.Wait()
	defer cancel()
	keepalives.Go(func() {
		for retry.Sleep(ctx, keepaliveEvery) {
			_ = c.send(nil) // the read below reports a stream that has failed
		}
	})
	if key, err = c.answer(MaxKey); err == nil && len(key) == 0 {
		return nil, ErrImpostor
	}
	return key, err
}

// hearKnock returns nil once the visitor may have the room's key.
func (s *server) hearKnock(l line, v visitor, room uint64, name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), KnockFor+timeout)
	defer cancel()
	go func() { // ends with the stream, which the caller closes
		defer cancel()
		for range 2 * KnockFor / keepaliveEvery {
			l.allow(knockSilence)
			if _, err := l.receive(0); err != nil {
				return
			}
		}
	}()
	return s.Knock(ctx, room, Knocker{v.peer, name, v.origin}, func() {
		if err := l.grant(nil); err != nil {
			cancel()
		}
	})
}
