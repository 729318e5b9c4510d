// Package stream is a reliable byte stream between two members of a room, which
// outlasts the connections that carry it.
package stream

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// ProtocolID names the stream between two members. The one with the lower ID opens
// it and writes a [Token], big-endian. The other writes one byte if it expects that
// from that peer, and otherwise resets. Then each side writes how many bytes it has
// had under that token, in eight, and goes on from the other's count.
const ProtocolID protocol.ID = "/nullmodem/cable/1"

const (
	greetFor  = 5 * time.Second
	callAgain = 50 * time.Millisecond
)

// Token tells one stream from every other between two members.
type Token struct{ Room, Turn uint64 }

type call struct {
	to, from peer.ID
	token    Token
}

// expected maps a call to its *meeting. A host has one handler for all its rooms.
var expected sync.Map

type meeting struct {
	streams chan network.Stream
	over    <-chan struct{}
}

// Meet returns a reliable, ordered stream to a person, who must call Meet with the
// same token. It waits for that until ctx ends. Nobody else's stream is accepted.
// The stream outlasts the connections that carry it, so only its owner can tell that
// the person is gone for good.
func Meet(ctx context.Context, h host.Host, person string, token Token) (io.ReadWriteCloser, error) {
	friend, err := peer.Decode(person)
	if err != nil {
		return nil, fmt.Errorf("%q is no node: %w", person, err)
	}
	l := newLine(func(ctx context.Context) (network.Stream, error) { return connect(ctx, h, friend, token) })
	if err := l.resume(ctx); err != nil {
		l.cancel()
		return nil, err
	}
	return l, nil
}

func connect(ctx context.Context, h host.Host, friend peer.ID, token Token) (network.Stream, error) {
	if h.ID() < friend {
		return dial(ctx, h, friend, token)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	key, m := call{h.ID(), friend, token}, &meeting{make(chan network.Stream), ctx.Done()}
	expected.Store(key, m)
	defer expected.CompareAndDelete(key, m)
	h.SetStreamHandler(ProtocolID, answer)
	for {
		select {
		case stream := <-m.streams:
			if _, err := stream.Write([]byte{1}); cmp.Or(err, stream.SetDeadline(time.Time{})) == nil {
				return stream, nil
			}
			_ = stream.Reset()
		case <-ctx.Done():
			return nil, errors.New("the other end has not called; a stream needs a direct or relayed connection")
		}
	}
}

func answer(stream network.Stream) {
	key := call{to: stream.Conn().LocalPeer(), from: stream.Conn().RemotePeer()}
	if stream.SetDeadline(time.Now().Add(greetFor)) == nil && binary.Read(stream, binary.BigEndian, &key.token) == nil {
		if m, ok := expected.Load(key); ok {
			select {
			case m.(*meeting).streams <- stream:
				return
			case <-m.(*meeting).over:
			}
		}
	}
	_ = stream.Reset()
}

// dial calls until the friend is ready to answer.
func dial(ctx context.Context, h host.Host, friend peer.ID, token Token) (stream network.Stream, err error) {
	for range retry.Every(ctx, callAgain) {
		if stream, err = greet(ctx, h, friend, token); err == nil {
			return stream, nil
		}
	}
	return nil, fmt.Errorf("the other end does not answer: %w", p2p.Explain(h, friend, ProtocolID, err))
}

func greet(ctx context.Context, h host.Host, friend peer.ID, token Token) (network.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, greetFor)
	defer cancel()
	stream, err := h.NewStream(ctx, friend, ProtocolID)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = stream.Reset() })
	if err = binary.Write(stream, binary.BigEndian, token); err == nil {
		_, err = io.ReadFull(stream, make([]byte, 1))
	}
	inTime := stop()
	if !inTime || err != nil {
		_ = stream.Reset()
		return nil, cmp.Or(err, ctx.Err())
	}
	return stream, nil
}
