package linked

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/cableport"
	"github.com/nullmodem-net/nullmodem/emu"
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
	// lingerFor keeps the cable in after the last frame of a game of fixed length, since the other
	// console began a little later and has yet to get there.
	lingerFor = time.Second
)

// serial is a console with a link port.
type serial interface{ Port() *link.Port }

// HasCable reports whether a console's serial bytes can cross the network.
func HasCable(console emu.Console) bool {
	_, ok := console.(serial)
	return ok
}

// stallWatch warns, once, of a console that cannot send.
type stallWatch struct {
	warn   func(string)
	warned bool
}

func (w *stallWatch) check(console emu.Console) {
	if s, ok := console.(serial); ok && !w.warned && s.Port().Stalled() > stallCycles {
		w.warned = true
		w.warn("your game is sending, but the other console has not raised RTS for five seconds: its player needs to open the game's link screen")
	}
}

// cabled is a handheld whose cable leads over a stream to another machine.
type cabled struct {
	emu.Console
	remote  *link.Remote
	in, out chan []byte
	ended   error // why in is closed
	close   func()

	stall     stallWatch
	unplugged func(cause error) // nil once it has been called
}

func newCabled(console emu.Console, conn io.ReadWriteCloser, warn func(string), unplugged func(error)) *cabled {
	c := &cabled{
		Console: console, remote: link.NewRemote(console.(serial).Port()), stall: stallWatch{warn: warn}, unplugged: unplugged,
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
	if c.unplugged != nil {
		c.stall.check(c.Console)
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
				return ErrPartnerGone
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

func (c *cabled) Close() error {
	c.close()
	return c.Console.Close()
}

// plugIn opens the stream to the other player.
func (m *Meeting) plugIn(ctx context.Context, console emu.Console) (emu.Console, error) {
	connecting, cancel := context.WithTimeout(ctx, meetFor)
	var conn io.ReadWriteCloser
	var failure error
	met := make(chan struct{})
	go func() {
		defer close(met)
		conn, failure = m.Room.Connect(connecting, m.State.Start.Seats[1-m.seat], m.State.Start.Seq)
	}()
	err := m.await(ctx, func() (bool, error) {
		select {
		case <-met:
			return true, failure
		default:
			return false, nil
		}
	})
	cancel()
	<-met
	if err != nil {
		if conn != nil {
			conn.Close()
		}
		return nil, fmt.Errorf("no connection to %s: %w", m.partner(), err)
	}
	m.cable = newCabled(console, conn, m.Warn, m.Unplugged)
	return m.cable, nil
}

// Linger keeps a cable in for a moment after a game's last frame.
func (m *Meeting) Linger(ctx context.Context) {
	if m.cable != nil && m.cable.unplugged != nil {
		select {
		case <-time.After(lingerFor):
		case <-ctx.Done():
		}
	}
}
