package play

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/cableport"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/link"
)

const (
	// meetFor is how long two players get to open the cable's stream.
	meetFor = 15 * time.Second
	// cableQueue is how many messages wait in each direction, and so how many of the
	// peer's one frame takes. Past that, the sender is held back.
	cableQueue = 64
	// stallCycles is five seconds of the handheld's clock.
	stallCycles = 5 * 6_144_000
	// lingerFor keeps the cable in after the last of Config.Frames, since the other
	// console began a little later and has yet to get there.
	lingerFor = time.Second
)

// cabled is a handheld whose cable leads over a stream to another machine.
type cabled struct {
	*ngpc.Console
	remote  *link.Remote
	in, out chan []byte
	ended   error // why in is closed
	close   func()

	warn      func(string)
	unplugged func(cause error) // nil once it has been called
	stalled   bool
}

const stallWarning = "your game is sending, but the other console has not raised RTS for five seconds: its player needs to open the game's link screen"

func newCabled(console *ngpc.Console, conn io.ReadWriteCloser, warn func(string), unplugged func(error)) *cabled {
	c := &cabled{
		Console: console, remote: link.NewRemote(console.Port()), warn: warn, unplugged: unplugged,
		in: make(chan []byte, cableQueue), out: make(chan []byte, cableQueue),
	}
	stream, quit := cableport.NewStream(conn), make(chan struct{})
	var group sync.WaitGroup
	group.Go(func() {
		defer close(c.in)
		for {
			var message []byte
			if message, c.ended = stream.Receive(); c.ended != nil {
				return
			}
			select {
			case c.in <- message:
			case <-quit:
				return
			}
		}
	})
	group.Go(func() {
		for message := range c.out {
			_ = stream.Send(message) // a stream that fails does so for the reader too
		}
	})
	c.close = sync.OnceFunc(func() {
		c.remote.Close()
		close(quit)
		close(c.out)
		conn.Close()
		group.Wait()
	})
	return c
}

func (c *cabled) Step(pads []emu.Pad, want emu.Output) (emu.Frame, error) {
	if err := c.receive(); err != nil {
		c.unplug(err)
	}
	frame, err := c.Console.Step(pads, want)
	for len(c.out) < cap(c.out) {
		message, ok := c.remote.Next(nil)
		if !ok {
			break
		}
		c.out <- message
	}
	if c.unplugged != nil && !c.stalled && c.Port().Stalled() > stallCycles {
		c.stalled = true
		c.warn(stallWarning)
	}
	return frame, err
}

func (c *cabled) receive() error {
	for i := 0; i < cableQueue && c.unplugged != nil; i++ {
		select {
		case message, open := <-c.in:
			if !open && errors.Is(c.ended, link.ErrMessage) {
				return c.ended
			} else if !open {
				return errPartnerGone
			}
			if err := c.remote.Receive(message); err != nil {
				return err
			}
		default:
			return nil
		}
	}
	return nil
}

func (c *cabled) unplug(cause error) {
	if tell := c.unplugged; tell != nil {
		c.unplugged = nil
		c.close()
		tell(cause)
	}
}

// plugIn opens the stream to the other player.
func (l *linkedRun) plugIn(ctx context.Context, console *ngpc.Console) (*cabled, error) {
	meeting, cancel := context.WithTimeout(ctx, meetFor)
	var conn io.ReadWriteCloser
	var failure error
	met := make(chan struct{})
	go func() {
		defer close(met)
		conn, failure = l.room.Connect(meeting, l.start.Seats[1-l.seat], l.start.Seq)
	}()
	err := l.await(ctx, func() (bool, error) {
		select {
		case <-met:
			return true, failure
		default:
			return false, nil
		}
	})
	cancel()
	if <-met; err != nil {
		if conn != nil {
			conn.Close()
		}
		return nil, fmt.Errorf("no connection to %s: %w", l.name(1-l.seat), err)
	}
	return newCabled(console, conn, l.config.warn, func(cause error) {
		l.release()
		l.config.report(Event{Kind: Seat, Seat: 1 - l.seat, Frame: l.Status().Frame})
		l.warnUnplugged(cause)
	}), nil
}

func (l *linkedRun) playCabled(ctx context.Context, c *cabled) (done bool, err error) {
	defer c.close()
	if l.config.Record != "" || l.config.Check {
		l.config.warn("a game over the cable depends on when its bytes arrive, so it is neither recorded nor checked")
	}
	config := l.config
	config.Check = false
	m := newMatch(&config, c)
	m.keepSave(c, l.slot)
	l.update(func(status *Status) { status.Link = Cable })
	done, err = l.playOwn(ctx, m, 1, func() {
		if !l.seated() {
			c.unplug(errPartnerGone)
		}
	})
	if done && c.unplugged != nil {
		select {
		case <-time.After(lingerFor):
		case <-ctx.Done():
		}
	}
	return done, err
}
