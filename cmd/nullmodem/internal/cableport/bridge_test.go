package cableport

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/nullmodem-net/nullmodem/link"
)

// bench is a raw port in virtual time, facing a friend that the test plays.
type bench struct {
	testPort
	t      *testing.T
	conn   net.Conn
	friend *Stream
	result func() error

	mu    sync.Mutex
	heard strings.Builder // data as it is, and edges as + and -
}

func onBench(t *testing.T, test func(*testing.T, *bench)) {
	synctest.Test(t, func(t *testing.T) {
		events := make(chan Event, 100)
		b := &bench{t: t, testPort: testPort{newPort(true, func(e Event) { events <- e }), events}}
		defer b.Close()
		b.conn, b.result = b.bridge(t)
		b.friend = NewStream(b.conn)
		go b.listen()
		test(t, b)
	})
}

func (b *bench) listen() {
	for {
		message, err := b.friend.Receive()
		if err != nil {
			return
		}
		if message[0] == 1 {
			message[1] = "-+"[message[1]]
		}
		b.mu.Lock()
		b.heard.Write(message[1:])
		b.mu.Unlock()
	}
}

func (b *bench) hears(want string) {
	b.t.Helper()
	synctest.Wait()
	b.mu.Lock()
	defer b.mu.Unlock()
	if got := b.heard.String(); got != want {
		b.t.Fatalf("the friend heard %d bytes, %.80q; want %d, %.80q", len(got), got, len(want), want)
	}
	b.heard.Reset()
}

func (b *bench) plug() net.Conn {
	here, there := net.Pipe()
	b.acceptRaw(here)
	return there
}

func (b *bench) queued(q *queue) (size int) {
	synctest.Wait()
	b.change(func() { size = q.size })
	return size
}

func write(t *testing.T, w io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(w, text)
	must(t, err)
}

const rise, fall = "\x02\x01\x01", "\x02\x01\x00"

func TestARawEndHonoursRTS(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		emulator := b.plug()
		write(t, emulator, "one")
		b.hears("+")
		mentions(t, b.await(Warning), "has not raised RTS")
		write(t, b.conn, rise)
		b.hears("one")
		write(t, b.conn, fall+rise+fall)
		synctest.Wait()
		write(t, emulator, "two")
		b.hears("")
		emulator.Close()
		b.hears("-")
		write(t, b.conn, rise+fall)
		b.hears("two")
	})
}

const mostQueued = MaxQueued + maxMessage + 2*messageCost

func TestAFloodingEmulatorIsHeldBackAndLosesNothing(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		flood, emulator := strings.Repeat("0123456789", 100_000), b.plug()
		go func() { _, _ = io.WriteString(emulator, flood) }()
		b.hears("+")
		if size := b.queued(&b.toFriend); size > mostQueued {
			t.Errorf("%d bytes are queued", size)
		}
		write(t, b.conn, rise)
		b.hears(flood)
	})
}

func TestANewEmulatorReplacesOneThatIsStuck(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		old := b.plug()
		go func() { _, _ = old.Write(make([]byte, 1<<20)) }()
		b.hears("+")
		write(t, b.plug(), "new")
		mentions(t, b.await(Disconnected), "taken its place")
		b.hears("-+")
		write(t, b.conn, rise)
		b.hears("new")
	})
}

func TestAFloodingFriendFillsOnlyTheQueue(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		block := link.Message{Data: bytes.Repeat([]byte{'x'}, 1024)}.Append(nil)
		for range 1000 {
			must(t, b.friend.Send(block))
		}
		mentions(t, b.await(Warning), "no emulator connected")
		emulator := b.plug()
		write(t, b.conn, strings.Repeat(rise+fall, 10_000))
		go func() {
			for b.friend.Send(block) == nil {
				continue
			}
		}()
		if size := b.queued(&b.toEmulator); size > mostQueued {
			t.Errorf("%d bytes are queued", size)
		}
		got := make([]byte, 4*MaxQueued)
		if _, err := io.ReadFull(emulator, got); err != nil || bytes.Count(got, []byte{'x'}) != len(got) {
			t.Errorf("the emulator did not get the bytes: %v", err)
		}
	})
}

func TestABadFriendEndsTheBridgeWithItsFault(t *testing.T) {
	for sent, fault := range map[string]string{
		"\x02\x09\x00":     "unknown tag 0x09",
		"\x00":             "empty",
		"\xFF\xFF\xFF\x7F": "limit is 16384",
		"\x05":             "unexpected EOF",
		"\x05\x00a":        "unexpected EOF",
	} {
		onBench(t, func(t *testing.T, b *bench) {
			write(t, b.conn, sent)
			b.conn.Close()
			mentions(t, b.result(), fault)
		})
	}
}

func TestThereIsOneFriendAtATime(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		synctest.Wait()
		_, second := b.bridge(t)
		mentions(t, second(), "already")
		b.plug()
		b.hears("+")
	})
}

func TestATaggedEmulatorFollowsTheFriendsRTS(t *testing.T) {
	p := listen(t, "ws")
	conn, _ := p.bridge(t)
	write(t, conn, rise)
	ws, _ := p.dialWebSocket(t, nil)
	hears := func(messages ...string) {
		t.Helper()
		for _, want := range messages {
			if _, got, err := ws.Read(t.Context()); err != nil || string(got) != want {
				t.Fatalf("got %x, %v; want %x", got, err, want)
			}
		}
	}
	hears("\x01\x01")
	write(t, conn, fall+"\x02\x00a"+rise)
	conn.Close()
	hears("\x01\x00", "\x00a", "\x01\x01", "\x01\x00")
}
