package cableport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/link"
)

const (
	// settleTime is how long a connection that may have died gets to show it.
	settleTime = time.Second
	// stallTime is how long bytes wait for the friend's RTS before the user is told.
	stallTime = 5 * time.Second
)

var (
	errBusy     = errors.New("another emulator is connected to this port; close it first")
	errReplaced = errors.New("the emulator had filled its queue with nobody to take it, and a new one has taken its place")
	errStalled  = errors.New("the emulator is sending, but the friend's has not raised RTS; it must be connected and at its link screen")
	errDropping = fmt.Errorf("the friend has sent over %d bytes with no emulator connected here; the rest are dropped until one connects", MaxQueued)
)

// end is a connection that carries tagged messages: an emulator or the friend.
type end interface {
	Receive() ([]byte, error)
	Send(message []byte) error
}

// bridge joins whichever emulator is connected to whichever friend is.
type bridge struct {
	raw    bool // the emulator knows nothing of RTS, so the bridge obeys the friend's for it
	report func(Event)

	mu                   sync.Mutex
	changed              wake.Signal // fired whenever a field below changes
	toFriend, toEmulator queue
	// credit is how many waiting raw bytes the last rise of the friend's RTS lets out.
	// Games raise it for moments, so its fall often arrives at the same time.
	credit        int
	evictEmulator context.CancelCauseFunc // nil when there is no emulator
	hasFriend     bool
}

// when calls try, under the lock, after each change until it reports that it
// has done its work. It returns false if ctx ends first.
func (b *bridge) when(ctx context.Context, try func() bool) bool {
	for ctx.Err() == nil {
		b.mu.Lock()
		done := try()
		if done {
			b.changed.Fire()
			b.mu.Unlock()
			return true
		}
		changed := b.changed.Wait()
		b.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return false
}

func (b *bridge) change(do func()) {
	b.when(context.Background(), func() bool {
		do()
		return true
	})
}

// admit makes an emulator the only one, until it calls leave. Its context ends
// if it is evicted.
func (b *bridge) admit(parent context.Context) (ctx context.Context, leave func(), err error) {
	ctx, cancel := context.WithCancelCause(parent)
	take := func() bool {
		if b.evictEmulator != nil {
			return false
		}
		b.evictEmulator = cancel
		return true
	}
	// An emulator that reconnects can arrive before its old connection is seen to end.
	briefly, stop := context.WithTimeout(parent, settleTime)
	defer stop()
	taken := b.when(briefly, take)
	if !taken {
		// An emulator that is being held back is not read, so nothing would show that it has died.
		var stuck bool
		b.change(func() {
			taken = take() // on a busy machine the time may have passed with no try
			stuck = !taken && b.toFriend.waiting && !b.toEmulator.ready
			if stuck {
				b.evictEmulator(errReplaced)
			}
		})
		taken = taken || stuck && b.when(parent, take)
	}
	if !taken {
		cancel(nil)
		return nil, nil, errBusy
	}
	return ctx, func() {
		b.change(func() {
			b.evictEmulator = nil
			if errors.Is(context.Cause(ctx), errReplaced) {
				b.toFriend.remove(func(m link.Message) bool { return !isRTS(m) })
			}
		})
		cancel(nil)
	}, nil
}

// run passes e's messages into from, and those of to on to e, until e or ctx
// ends. interrupt must make e's calls return. It returns nil if e hung up.
func (b *bridge) run(ctx context.Context, e end, from, to *queue, interrupt func(cause error)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	b.change(to.connect)
	var wg sync.WaitGroup
	wg.Go(func() { cancel(b.receive(ctx, e, from)) })
	wg.Go(func() {
		err := b.send(ctx, e, to)
		// What e said before it hung up may still be unread.
		select {
		case <-ctx.Done():
		case <-time.After(settleTime):
			cancel(err)
		}
	})
	<-ctx.Done()
	err := context.Cause(ctx)
	interrupt(err)
	wg.Wait()
	b.change(func() {
		to.sink, from.waiting = false, false
		from.setRTS(false)
	})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (b *bridge) receive(ctx context.Context, e end, q *queue) error {
	fromFriend := q == &b.toEmulator
	for ctx.Err() == nil {
		message, err := e.Receive()
		if err != nil {
			return err
		}
		m, err := link.Parse(message)
		if err != nil {
			return err
		}
		var firstDrop bool
		b.when(ctx, func() bool {
			switch {
			case isRTS(m):
				if fromFriend && m.Ready {
					b.credit = min(b.toFriend.dataSize(), link.FIFOSize)
				}
				q.setRTS(m.Ready)
			case len(m.Data) == 0:
			case !q.full():
				q.pushData(m.Data)
			case fromFriend && !q.sink:
				// Holding the friend back would hide its RTS, and its leaving.
				firstDrop, q.dropping = !q.dropping, true
			default:
				q.waiting = true
				return false
			}
			q.waiting = false
			return true
		})
		if firstDrop {
			b.report(Event{Kind: Warning, Err: errDropping})
		}
	}
	return ctx.Err()
}

func (b *bridge) send(ctx context.Context, e end, q *queue) error {
	var message []byte
	for {
		m, ok := b.next(ctx, q)
		if !ok {
			return ctx.Err()
		}
		message = m.Append(message[:0])
		if err := e.Send(message); err != nil {
			return err
		}
	}
}

// next waits for a message that may be sent.
func (b *bridge) next(ctx context.Context, q *queue) (m link.Message, ok bool) {
	pop := func() bool {
		if !b.raw || q != &b.toFriend {
			m, ok = q.pop(link.MaxData)
			return ok
		}
		limit := b.credit
		if b.toEmulator.ready {
			limit = link.MaxData
		}
		m, ok = q.pop(limit)
		if len(m.Data) > 0 {
			b.credit = 0
		}
		return ok
	}
	b.when(ctx, func() bool { return pop() || q.size > 0 })
	if ok || ctx.Err() != nil {
		return m, ok
	}
	patience, stop := context.WithTimeout(ctx, stallTime)
	defer stop()
	b.when(patience, pop)
	if !ok && ctx.Err() == nil {
		b.report(Event{Kind: Warning, Err: errStalled})
		b.when(ctx, pop)
	}
	return m, ok
}

// runEmulator runs an emulator that has been admitted.
func (b *bridge) runEmulator(ctx context.Context, e end, interrupt func(cause error)) {
	b.report(Event{Kind: Connected})
	err := b.run(ctx, e, &b.toFriend, &b.toEmulator, interrupt)
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	b.report(Event{Kind: Disconnected, Err: err})
}

func (b *bridge) runFriend(ctx context.Context, friend io.ReadWriteCloser) error {
	var taken bool
	b.change(func() { taken, b.hasFriend = b.hasFriend, true })
	if taken {
		friend.Close()
		return errors.New("the cable already leads to a friend")
	}
	defer b.change(func() { b.hasFriend, b.credit = false, 0 })
	if err := b.run(ctx, NewStream(friend), &b.toEmulator, &b.toFriend, func(error) { friend.Close() }); err != nil {
		return fmt.Errorf("the cable to the friend: %w", err)
	}
	return nil
}
