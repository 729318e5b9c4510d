package guests

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// patience is far more than a passing test needs, so that a loaded machine fails none.
const patience = time.Minute

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// newParty opens a room of four seats, and invites guests on loopback.
func newParty(t *testing.T, entrance node.Entrance) *Party {
	n, err := node.Start(node.Config{App: "guests test", Home: t.TempDir(), Name: "ada", NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}})
	must(t, err)
	t.Cleanup(func() { n.Close() })
	room, err := n.Host(node.RoomConfig{Settings: lobby.Settings{Seats: 4}}, entrance)
	must(t, err)
	p := NewParty(Config{
		Files:    fstest.MapFS{"guest/index.html": {}},
		Networks: func() []Network { return []Network{{Addr: netip.MustParseAddr("127.0.0.1")}} },
	})
	t.Cleanup(p.Close)
	p.Enter(room, func() Game { return Game{Playing: true} })
	must(t, p.Invite(netip.Addr{}))
	return p
}

func (p *Party) link() (host, code string) {
	link, _ := url.Parse(p.Invitation().URL)
	return link.Host, link.Path[1:]
}

// visitor speaks the guests' protocol with no browser. It repeats its pad, as a page does.
type visitor struct {
	t       *testing.T
	conn    *websocket.Conn
	secret  string
	buttons atomic.Uint32
	silent  atomic.Bool
	State   struct {
		Self  selfView
		Party partyView
		Chat  []lineView
	}
	reply
}

func visit(t *testing.T, p *Party, hello message) *visitor { return visitFrom(t, p, nil, hello) }

func visitFrom(t *testing.T, p *Party, from net.IP, hello message) *visitor {
	t.Helper()
	host, _ := p.link()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: from}}
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext}}}
	conn, _, err := websocket.Dial(t.Context(), "ws://"+host+"/guest/1", options) //nolint:bodyclose // Dial closes it
	if err != nil && from != nil {
		t.Skipf("needs all of 127.0.0.0/8 on loopback: %v", err)
	}
	must(t, err)
	hello.Do, hello.Secret = "hello", cmp.Or(hello.Secret, rand.Text())
	v := &visitor{t: t, conn: conn, secret: hello.Secret}
	must(t, wsjson.Write(t.Context(), conn, hello))
	var repeater sync.WaitGroup
	t.Cleanup(func() { _ = conn.CloseNow(); repeater.Wait() })
	repeater.Go(func() {
		for err := error(nil); err == nil && t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			if !v.silent.Load() {
				pad := binary.LittleEndian.AppendUint32([]byte{kindPad}, v.buttons.Load())
				err = conn.Write(context.Background(), websocket.MessageBinary, append(pad, make([]byte, 6)...))
			}
		}
	})
	return v
}

// join takes a seat, and holds some buttons.
func join(t *testing.T, p *Party, name string, buttons emu.Buttons, seat int) *visitor {
	t.Helper()
	_, code := p.link()
	v := visit(t, p, message{Code: strings.ToUpper(code), Name: name, Plays: true})
	v.buttons.Store(uint32(buttons))
	v.until(func() bool { return v.State.Self.Name == name && v.State.Self.Seat == seat })
	return v
}

func (v *visitor) read(holds func() bool) error {
	ctx, cancel := context.WithTimeout(v.t.Context(), patience)
	defer cancel()
	for !holds() {
		_, text, err := v.conn.Read(ctx)
		if err != nil {
			return err
		}
		must(v.t, json.Unmarshal(text, v))
	}
	return nil
}

func (v *visitor) until(holds func() bool) {
	v.t.Helper()
	if err := v.read(holds); err != nil {
		v.t.Fatalf("%v, with the state %+v", err, v.State)
	}
}

// ask gives a command, and returns the node's refusal.
func (v *visitor) ask(m message) string {
	v.t.Helper()
	v.reply, m.ID = reply{}, 1
	must(v.t, wsjson.Write(v.t.Context(), v.conn, m))
	v.until(func() bool { return v.Reply == 1 })
	return v.Error
}

func (v *visitor) expectFarewell(want farewell) {
	v.t.Helper()
	err := v.read(func() bool { return false })
	if farewell(websocket.CloseStatus(err)) != want {
		v.t.Errorf("got %v, want the close code %d", err, want)
	}
}

// play starts a game, in which the machine's own player holds Start. The result waits for each seat's buttons.
func play(t *testing.T, p *Party) (expect func(...emu.Buttons)) {
	var run int
	if before := p.room.Lobby().Start; before != nil {
		run = before.Run
	}
	must(t, p.room.Start(node.StartConfig{}))
	eventually(t, "the start", func() bool { return p.room.Lobby().Running && p.room.Lobby().Start.Run > run })
	pads := p.Pads(func(int, int) emu.Pad { return emu.Pad{Buttons: emu.Start} })
	var held atomic.Pointer[[]emu.Buttons]
	held.Store(new([]emu.Buttons))
	r := p.room.Play(p.room.Lobby().Start, lockstep.Game{
		Sample: func(step, local int) []byte {
			return binary.LittleEndian.AppendUint16(nil, uint16(pads(step, local).Buttons))
		},
		Step: func(step lockstep.Step) error {
			var now []emu.Buttons
			for _, input := range step.Inputs {
				now = append(now, vacant)
				if input != nil {
					now[len(now)-1] = emu.Buttons(binary.LittleEndian.Uint16(input))
				}
			}
			held.Store(&now)
			return nil
		},
	})
	var loop sync.WaitGroup
	t.Cleanup(loop.Wait)
	loop.Go(func() {
		for err := error(nil); err == nil && r.Wait(t.Context()) == nil; {
			_, err = r.Advance()
		}
	})
	return func(want ...emu.Buttons) {
		t.Helper()
		eventually(t, "the buttons "+string(encode(want)), func() bool { return slices.Equal(*held.Load(), want) })
	}
}

// vacant stands for a seat that the game plays.
const vacant = emu.R3

func TestNobodyChangesSeatsWhileGuestsComeAndGo(t *testing.T) {
	t.Parallel()
	p := newParty(t, node.Entrance{})
	gil, hal := join(t, p, "Gil", emu.A, 1), join(t, p, "Hal", emu.B, 2)
	expect := play(t, p)
	expect(emu.Start, emu.A, emu.B, vacant)

	gil.ask(message{Do: "seat"})
	expect(emu.Start, vacant, emu.B, vacant)
	must(t, p.room.SetLocals(0))
	expect(vacant, vacant, emu.B, vacant)
	join(t, p, "Ivy", emu.X, 0)
	join(t, p, "Joy", emu.Y, 1)
	gil.ask(message{Do: "seat", Plays: true})
	expect(emu.X, emu.Y, emu.B, emu.A)

	kim := join(t, p, "Kim", emu.L, -1)
	if refusal := kim.ask(message{Do: "seat", Plays: true}); !strings.Contains(refusal, "no free seat") {
		t.Errorf("a fifth player was told %q", refusal)
	}
	must(t, wsjson.Write(t.Context(), hal.conn, message{Do: "goodbye"}))
	hal.expectFarewell(left)
	expect(emu.X, emu.Y, vacant, emu.A)
	play(t, p)(emu.X, emu.Y, emu.A, vacant)
}

func TestLostGuestsButtonsAreReleasedAndItsSeatIsKept(t *testing.T) {
	t.Parallel()
	p := newParty(t, node.Entrance{Watch: true})
	gil := join(t, p, "Gil", emu.A, 0)
	expect := play(t, p)
	expect(emu.A, vacant, vacant, vacant)
	gil.silent.Store(true)
	expect(0, vacant, vacant, vacant)
	if away := p.Away(); len(away) > 0 {
		t.Error("the buttons were held until the connection timed out")
	}

	must(t, p.Renew())
	again := visit(t, p, message{Secret: gil.secret})
	again.buttons.Store(uint32(emu.B))
	gil.expectFarewell(replaced)
	expect(emu.B, vacant, vacant, vacant)
	must(t, again.conn.CloseNow())
	eventually(t, "the guest to be away", func() bool { return len(p.Away()) == 1 })
	expect(0, vacant, vacant, vacant)
}

func TestGuestChatsUnderItsNameAndSeesNothingEarlier(t *testing.T) {
	t.Parallel()
	p := newParty(t, node.Entrance{})
	must(t, p.room.Say("earlier"))
	eventually(t, "the line", func() bool { return len(p.room.Lobby().Chat) == 1 })
	gil := join(t, p, "Gil", 0, 1)
	gil.ask(message{Do: "chat", Text: "hello"})
	gil.until(func() bool { return len(gil.State.Chat) > 0 })
	if got := gil.State.Chat[0]; got != (lineView{got.ID, "Gil", "hello", 1}) {
		t.Errorf("the first line is %+v", got)
	}
	eventually(t, "a refusal", func() bool { return strings.Contains(gil.ask(message{Do: "chat", Text: "again"}), "too much") })
}

func TestComingBackBuysAGuestNoMoreCommands(t *testing.T) {
	t.Parallel()
	p := newParty(t, node.Entrance{})
	began, secret, obeyed := time.Now(), join(t, p, "Gil", 0, 1).secret, 0
	for range 4 {
		gil := visit(t, p, message{Secret: secret})
		for range maxCommands {
			if gil.ask(message{Do: "chat", Text: "again"}) == "" {
				obeyed++
			}
		}
		must(t, gil.conn.CloseNow())
	}
	if most := maxCommands + int(commandRate*time.Since(began).Seconds()); obeyed < maxCommands || obeyed > most {
		t.Errorf("%d lines were said, and at most %d may be", obeyed, most)
	}
}

func TestRemovedGuestCannotComeBack(t *testing.T) {
	t.Parallel()
	p := newParty(t, node.Entrance{})
	_, code := p.link()
	gil, hal := join(t, p, "Gil", 0, 1), join(t, p, "Hal", 0, 2)
	must(t, p.Remove(1))
	gil.expectFarewell(removed)
	visit(t, p, message{Code: code, Secret: gil.secret, Name: "Gil"}).expectFarewell(wrongCode)
	hal.until(func() bool { return slices.Equal(hal.State.Party.People, []personView{{"ada", 0}, {"Hal", 1}}) })
}

func TestWrongCodesShutOutOnlyTheirAddress(t *testing.T) {
	t.Parallel()
	p := newParty(t, node.Entrance{})
	_, code := p.link()
	gil := join(t, p, "Gil", 0, 1)
	var last farewell
	for tries := 0; last != tooManyTries; tries++ {
		last = farewell(websocket.CloseStatus(visit(t, p, message{Code: "wrong"}).read(func() bool { return false })))
		if tries > 2*maxTries {
			t.Fatalf("try %d got %d", tries, last)
		}
	}
	back := visit(t, p, message{Secret: gil.secret})
	back.until(func() bool { return back.State.Self.Seat == 1 })
	visitFrom(t, p, net.IPv4(127, 0, 0, 2), message{Code: code}).expectFarewell(nameNeeded)
}

func TestBadGuestsAreCutOffAndLoseTheirSeats(t *testing.T) {
	t.Parallel()
	for name, abuse := range map[string]func(context.Context, *websocket.Conn){
		"no JSON":        func(ctx context.Context, c *websocket.Conn) { _ = c.Write(ctx, websocket.MessageText, []byte("{")) },
		"a second hello": func(ctx context.Context, c *websocket.Conn) { _ = wsjson.Write(ctx, c, message{Do: "hello"}) },
		"a frame unsent": func(ctx context.Context, c *websocket.Conn) {
			_ = c.Write(ctx, websocket.MessageBinary, []byte{kindShown})
		},
		"a long message": func(ctx context.Context, c *websocket.Conn) {
			_ = wsjson.Write(ctx, c, message{Do: "chat", Text: strings.Repeat("a", maxMessage)})
		},
		"endless messages": func(ctx context.Context, c *websocket.Conn) {
			for err := error(nil); err == nil; {
				err = wsjson.Write(ctx, c, message{Do: "receive"})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newParty(t, node.Entrance{})
			gil, hal := join(t, p, "Gil", 0, 1), join(t, p, "Hal", 0, 2)
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			abuse(ctx, gil.conn)
			hal.until(func() bool { return hal.State.Self.Seat == 1 })
			_, code := p.link()
			visit(t, p, message{Code: code, Secret: gil.secret, Name: "Gil"}).expectFarewell(tooManyTries)
		})
	}
}

func TestOtherSitesAreRefused(t *testing.T) {
	t.Parallel()
	own, _ := newParty(t, node.Entrance{}).link()
	for _, test := range []struct {
		host, origin string
		want         int
	}{
		{own, "http://" + own, http.StatusSwitchingProtocols},
		{own, "http://site.example", http.StatusForbidden},
		{own, "null", http.StatusForbidden},
		{"site.example", "http://site.example", http.StatusForbidden},
	} {
		options := &websocket.DialOptions{Host: test.host, HTTPHeader: http.Header{"Origin": {test.origin}}}
		conn, answer, err := websocket.Dial(t.Context(), "ws://"+own+"/guest/1", options) //nolint:bodyclose // Dial closes it
		if err == nil {
			_ = conn.CloseNow()
		}
		if answer == nil || answer.StatusCode != test.want {
			t.Errorf("%+v got %v", test, err)
		}
	}
}

func TestIdleConnectionsMakeWayForGuests(t *testing.T) {
	t.Parallel()
	p := newParty(t, node.Entrance{})
	gil := join(t, p, "Gil", 0, 1)
	host, _ := p.link()
	for range 2 * maxConnsPerAddress {
		idle, err := net.Dial("tcp", host)
		must(t, err)
		defer idle.Close()
	}
	join(t, p, "Hal", 0, 2)
	gil.until(func() bool { return len(gil.State.Party.People) == 3 })
	p.gate.mu.Lock()
	defer p.gate.mu.Unlock()
	if len(p.gate.conns) > maxConnsPerAddress {
		t.Errorf("%d connections are open", len(p.gate.conns))
	}
}

func FuzzMessage(f *testing.F) {
	f.Add(true, []byte(`{"do":"chat","text":"hello"}`))
	f.Add(false, []byte{kindPad, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, text bool, data []byte) {
		kind := websocket.MessageBinary
		if text {
			kind = websocket.MessageText
		}
		m, err := parseMessage(kind, data)
		known := m.Do == "hello" || m.Do == "receive" || commands[m.Do] != nil
		if err == nil && (known != text || (m.kind != 0) == text) {
			t.Errorf("%q was taken for %+v", data, m)
		}
	})
}
