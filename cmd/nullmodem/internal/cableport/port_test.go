package cableport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"github.com/nullmodem-net/nullmodem/link"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mentions(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

type testPort struct {
	*Port
	events chan Event
}

func listen(t *testing.T, scheme string, origins ...string) testPort {
	events := make(chan Event, 100)
	p, err := Listen(Config{Addr: scheme + "://127.0.0.1:0", Origins: origins, Report: func(e Event) { events <- e }})
	must(t, err)
	t.Cleanup(p.Close)
	return testPort{p, events}
}

func (p testPort) await(kind Kind) error {
	for {
		if e := <-p.events; e.Kind == kind {
			return e.Err
		}
	}
}

// awaitFree waits until the emulator has gone and another may take its place. It returns why it went.
func (p testPort) awaitFree() error {
	err := p.await(Disconnected)
	p.when(context.Background(), func() bool { return p.evictEmulator == nil })
	return err
}

// bridge returns the friend's end of a new bridge, and Bridge's result.
func (p testPort) bridge(t *testing.T) (net.Conn, func() error) {
	here, there := net.Pipe()
	return there, p.bridgeTo(t, here)
}

func (p testPort) bridgeTo(t *testing.T, conn net.Conn) func() error {
	done := make(chan error, 1)
	go func() { done <- p.Bridge(t.Context(), conn) }()
	result := sync.OnceValue(func() error { return <-done })
	t.Cleanup(func() { _ = result() })
	return result
}

func (p testPort) dialWebSocket(t *testing.T, options *websocket.DialOptions) (*websocket.Conn, int) {
	ws, response, err := websocket.Dial(t.Context(), p.Addr(), options) //nolint:bodyclose // Dial closes it
	if response == nil {
		t.Fatal(err)
	}
	if ws != nil {
		t.Cleanup(func() { _ = ws.CloseNow() })
	}
	return ws, response.StatusCode
}

// emulator is an outside emulator that is ready to receive.
func (p testPort) emulator(t *testing.T) io.ReadWriteCloser {
	if addr, ok := strings.CutPrefix(p.Addr(), "tcp://"); ok {
		conn, err := net.Dial("tcp", addr)
		must(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	ws, _ := p.dialWebSocket(t, nil)
	must(t, ws.Write(t.Context(), websocket.MessageBinary, []byte{1, 1}))
	return &taggedEmulator{ws: ws}
}

// taggedEmulator sends only once it has heard that its peer is ready.
type taggedEmulator struct {
	ws       *websocket.Conn
	ready    bool
	received bytes.Buffer
}

func (e *taggedEmulator) listen() error {
	_, message, err := e.ws.Read(context.Background())
	if err != nil {
		return err
	}
	if message[0] == 1 {
		e.ready = message[1] == 1
	} else {
		e.received.Write(message[1:])
	}
	return nil
}

func (e *taggedEmulator) Read(b []byte) (int, error) {
	for e.received.Len() == 0 {
		if err := e.listen(); err != nil {
			return 0, err
		}
	}
	return e.received.Read(b)
}

func (e *taggedEmulator) Write(b []byte) (int, error) {
	for !e.ready {
		if err := e.listen(); err != nil {
			return 0, err
		}
	}
	return len(b), e.ws.Write(context.Background(), websocket.MessageBinary, append([]byte{0}, b...))
}

func (e *taggedEmulator) Close() error { return e.ws.Close(websocket.StatusNormalClosure, "") }

// exchange passes 10,000 bytes each way at once, in pieces of random sizes.
func exchange(t *testing.T, ends ...io.ReadWriter) {
	var sent [2][10_000]byte
	for i := range sent {
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(sent[i][:])
	}
	var wg sync.WaitGroup
	for i, e := range ends {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			var err error
			for rest := sent[i][:]; len(rest) > 0 && err == nil; {
				var n int
				n, err = e.Write(rest[:min(len(rest), 1+random.IntN(100))])
				rest = rest[n:]
			}
			var got [10_000]byte
			if err == nil {
				_, err = io.ReadFull(e, got[:])
			}
			if err != nil || got != sent[1-i] {
				t.Errorf("end %d did not get the other's bytes: %v", i, err)
			}
		})
	}
	wg.Wait()
}

func TestBytesPassBothWaysInOrderAcrossReconnections(t *testing.T) {
	for _, schemes := range [][2]string{{"tcp", "tcp"}, {"ws", "ws"}, {"tcp", "ws"}, {"ws", "tcp"}} {
		t.Run(schemes[0]+" to "+schemes[1], func(t *testing.T) {
			a, b := listen(t, schemes[0]), listen(t, schemes[1])
			early := a.emulator(t)
			must(t, a.await(Connected))
			conn, first := a.bridge(t)
			second := b.bridgeTo(t, conn)
			late := b.emulator(t)
			exchange(t, early, late)

			must(t, late.Close())
			must(t, b.awaitFree())
			late = b.emulator(t)
			must(t, b.await(Connected))
			exchange(t, early, late)

			conn.Close()
			must(t, first())
			_ = second()
			conn, _ = a.bridge(t)
			b.bridgeTo(t, conn)
			exchange(t, early, late)
		})
	}
}

func TestASecondEmulatorIsRefused(t *testing.T) {
	t.Parallel()
	a, b := listen(t, "tcp"), listen(t, "ws")
	conn, _ := a.bridge(t)
	b.bridgeTo(t, conn)
	raw, tagged := a.emulator(t), b.emulator(t)
	must(t, a.await(Connected))
	extra := a.emulator(t)
	if _, status := b.dialWebSocket(t, nil); status != http.StatusConflict {
		t.Errorf("status %d", status)
	}
	if _, err := extra.Read(make([]byte, 1)); err == nil {
		t.Error("the second raw connection is open")
	}
	mentions(t, a.await(Warning), "another emulator")
	mentions(t, b.await(Warning), "another emulator")
	exchange(t, raw, tagged)
}

func TestOriginAndHost(t *testing.T) {
	p := listen(t, "ws", " HTTPS://Game.Example:443/play/ ", "localhost:8000", "null")
	const allowed, refused = http.StatusSwitchingProtocols, http.StatusForbidden
	for _, c := range []struct {
		host, origin string
		status       int
	}{
		{"", "", allowed},
		{"LocalHost:1", "http://localhost:1", allowed},
		{"", "https://game.example", allowed},
		{"game.example", "https://game.example", allowed},
		{"", "http://localhost:8000", allowed},
		{"", "null", allowed},
		{"", "http://game.example", refused},
		{"", "https://game.example.other.example", refused},
		{"", "http://localhost:8001", refused},
		{"", "://", refused},
		{"other.example", "", refused},
		{"other.example", "http://other.example", refused},
	} {
		options := &websocket.DialOptions{Host: c.host, HTTPHeader: http.Header{}}
		if c.origin != "" {
			options.HTTPHeader.Set("Origin", c.origin)
		}
		ws, status := p.dialWebSocket(t, options)
		switch {
		case status != c.status:
			t.Fatalf("%+v: status %d", c, status)
		case ws != nil:
			_ = ws.CloseNow()
			_ = p.awaitFree()
		default:
			mentions(t, p.await(Warning), "--origin")
		}
	}
	unnamed := &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"null"}}}
	if _, status := listen(t, "ws").dialWebSocket(t, unnamed); status != refused {
		t.Errorf("a page from a file, not named: status %d", status)
	}
}

func TestABadMessageCutsOffOnlyItsEmulator(t *testing.T) {
	p := listen(t, "ws")
	for _, c := range []struct {
		kind    websocket.MessageType
		message []byte
		fault   string
	}{
		{websocket.MessageBinary, []byte{7, 1}, "unknown tag 0x07"},
		{websocket.MessageText, []byte("hello"), "must be binary"},
		{websocket.MessageBinary, make([]byte, maxMessage+1), "limit"},
	} {
		ws, _ := p.dialWebSocket(t, nil)
		must(t, ws.Write(t.Context(), c.kind, c.message))
		_, _, err := ws.Read(t.Context())
		mentions(t, err, c.fault)
		mentions(t, p.awaitFree(), c.fault)
	}
}

func TestCloseEndsEverything(t *testing.T) {
	for _, scheme := range []string{"tcp", "ws"} {
		p := listen(t, scheme)
		emulator := p.emulator(t)
		must(t, p.await(Connected))
		_, result := p.bridge(t)
		p.Close()
		if _, err := emulator.Read(make([]byte, 1)); err == nil || !errors.Is(result(), net.ErrClosed) {
			t.Errorf("%s: the emulator got %v, and Bridge %v", scheme, err, result())
		}
	}
}

func TestBadConfigsSayWhatToTry(t *testing.T) {
	for _, addr := range []string{"", "7788", "127.0.0.1:7788", "tcp://127.0.0.1", "udp://127.0.0.1:0"} {
		_, err := Listen(Config{Addr: addr})
		mentions(t, err, "try tcp://")
	}
	_, err := Listen(Config{Addr: "ws://127.0.0.1:0", Origins: []string{"*"}})
	mentions(t, err, "try --origin")
	p, err := Listen(Config{Addr: " TCP://:0\n"})
	must(t, err)
	defer p.Close()
	if !strings.HasPrefix(p.Addr(), "tcp://127.0.0.1:") {
		t.Errorf("listening on %s", p.Addr())
	}
	_, err = Listen(Config{Addr: p.Addr()})
	mentions(t, err, "try another --port")
}

func FuzzStream(f *testing.F) {
	for _, seed := range []string{"", "\x02\x01\x01\x03\x00ab", "\x00", "\x05", "\x05\x00a", "\x80", "\xFF\xFF\xFF\xFF\x7F"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		in, echo := NewStream(bytes.NewBuffer(input)), NewStream(new(bytes.Buffer))
		for {
			message, err := in.Receive()
			if err != nil {
				return
			}
			must(t, echo.Send(message))
			if again, err := echo.Receive(); err != nil || !bytes.Equal(again, message) || len(message) > 1+link.MaxData {
				t.Fatalf("%x came back as %x, %v", message, again, err)
			}
		}
	})
}

// On a busy machine the wait for the place can be over before it has been tried.
func TestFreePortAdmitsThoughTheWaitIsOver(t *testing.T) {
	p := listen(t, "ws")
	over, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	_, leave, err := p.admit(over)
	must(t, err)
	defer leave()
	if _, _, err := p.admit(over); !errors.Is(err, errBusy) {
		t.Errorf("a second emulator got %v", err)
	}
}
