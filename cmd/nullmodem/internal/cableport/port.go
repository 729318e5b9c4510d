// Package cableport is the local end of `nullmodem cable`: a port to which an
// outside emulator connects its link cable, bridged to a friend's port.
//
// A tcp:// port carries raw serial bytes. Its emulator counts as ready for as
// long as it is connected, and the port obeys the friend's RTS on its behalf.
// A ws:// port carries the tagged messages of package link, one to each binary
// WebSocket message. Between friends they travel on a [Stream].
//
// There is one emulator and one friend at a time. They may come in either order,
// leave and come back; while one is away, the other sees RTS not ready. Bytes
// keep their order, and past [MaxQueued] their sender is held back.
package cableport

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"

	"github.com/nullmodem-net/nullmodem/node"
)

// Config says how a port listens.
type Config struct {
	// Addr is tcp://HOST:PORT or ws://HOST:PORT. An empty HOST is 127.0.0.1.
	Addr string
	// Origins names the web pages that may use a ws:// port, each as
	// https://example.com or example.com. "null" names pages opened from files.
	Origins []string
	// Report, if set, is told what happens, one event at a time. It must not
	// wait for the port.
	Report func(Event)
}

// Event is something that the user may want to know.
type Event struct {
	Kind Kind
	// Err says what went wrong, and may quote text from the network. It is nil
	// for Connected, and for an emulator that left in good order.
	Err error
	// Room is set for Opened and Joined, and the friend's Person and Name for Plugged and Unplugged.
	Room         *node.Room
	Person, Name string
}

// Kind is a kind of event.
type Kind int

// The kinds.
const (
	Connected    Kind = iota // an emulator connected
	Disconnected             // it left, or was cut off
	Warning                  // a connection was refused, or bytes are not getting through
	Opened                   // this node has opened the room
	Joined                   // it has entered a friend's
	Plugged                  // the cable leads to the friend
	Unplugged
)

// Port is a listening port.
type Port struct {
	bridge
	addr string

	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	tasks  sync.WaitGroup
}

// Listen opens a port. An emulator may connect from then on.
func Listen(config Config) (*Port, error) {
	u, err := url.Parse(strings.TrimSpace(config.Addr))
	if err != nil || u.Scheme != "tcp" && u.Scheme != "ws" || u.Port() == "" {
		return nil, fmt.Errorf("%q is no cable port; try tcp://127.0.0.1:7788 for raw bytes or ws://127.0.0.1:7788 for tagged messages", config.Addr)
	}
	host := cmp.Or(u.Hostname(), "127.0.0.1")
	guard, err := newGuard(host, config.Origins)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, u.Port()))
	if err != nil {
		return nil, fmt.Errorf("cannot open the cable port, so try another --port: %w", err)
	}
	p := newPort(u.Scheme == "tcp", config.Report)
	p.addr = u.Scheme + "://" + listener.Addr().String()
	if p.raw {
		p.serveRaw(listener)
	} else {
		p.serveWebSocket(listener, guard)
	}
	return p, nil
}

func newPort(raw bool, report func(Event)) *Port {
	p := &Port{bridge: bridge{raw: raw}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	var reporting sync.Mutex
	p.report = func(e Event) {
		if report != nil {
			reporting.Lock()
			defer reporting.Unlock()
			report(e)
		}
	}
	return p
}

// Addr returns where the port listens, in the form of Config.Addr.
func (p *Port) Addr() string { return p.addr }

// Bridge joins the port to a friend's until the friend hangs up, when it returns
// nil, or until ctx ends, the port closes or the stream fails. It closes friend,
// which must interrupt its Read and Write. The emulator stays connected, and
// Bridge may then be called again.
func (p *Port) Bridge(ctx context.Context, friend io.ReadWriteCloser) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.ctx, func() { cancel(net.ErrClosed) })()
	return p.runFriend(ctx, friend)
}

// Close stops listening, disconnects the emulator and ends any Bridge.
func (p *Port) Close() {
	p.cancel()
	p.tasks.Wait()
}
