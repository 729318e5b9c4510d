package joining

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gtank/ristretto255"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/node/internal/transport"
)

const (
	locked uint64 = iota + 1
	open
	oversized
	missing
	private
)

var rooms = map[uint64]Room{
	locked: {
		Details:  bytes.Repeat([]byte("d"), MaxDetails),
		Verifier: Verifier(locked, "café 7"),
		Key:      []byte("locked key"),
	},
	open:      {Key: []byte("open key")},
	private:   {Key: []byte("private key"), Knock: true},
	oversized: {Details: make([]byte, MaxDetails+1)},
}

func lookup(id uint64) (Room, bool) {
	room, ok := rooms[id]
	return room, ok
}

var keeper = Keeper{
	Rooms: func() []uint64 { return []uint64{locked, open, oversized, private} }, Lookup: lookup,
	Knock: func(ctx context.Context, _ uint64, _ Knocker, waiting func()) error { // nobody answers
		waiting()
		<-ctx.Done()
		return ctx.Err()
	},
}

var right, wrong = rooms[locked].Verifier, []byte("a guess")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startHost starts a host on loopback that knows the addresses of others.
func startHost(t *testing.T, others ...host.Host) host.Host {
	m, err := transport.Start(transport.Config{Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}})
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	for _, other := range others {
		m.Learn(*host.InfoFromHost(other))
	}
	return m.Host()
}

func startPair(t *testing.T) (guest, member host.Host) {
	member = startHost(t)
	Serve(member, keeper)
	return startHost(t, member), member
}

func TestAsk(t *testing.T) {
	guest, member := startPair(t)
	for room, want := range map[uint64]error{locked: nil, open: nil, oversized: errOversized, missing: ErrNoRoom} {
		details, err := Ask(t.Context(), guest, member.ID(), room)
		if !errors.Is(err, want) || want == nil && !bytes.Equal(details, rooms[room].Details) {
			t.Errorf("room %d: %d bytes, %v", room, len(details), err)
		}
	}
}

func TestProve(t *testing.T) {
	guest, member := startPair(t)
	for _, c := range []struct {
		room        uint64
		secret, key string
		err         error
	}{
		{locked, "café 7", "locked key", nil},
		{locked, " cafe\u0301\u00a0７\r\n", "locked key", nil},
		{locked, "Café 7", "", ErrWrongPassword},
		{locked, "", "", ErrWrongPassword},
		{open, "café 7", "", ErrOpen},
		{missing, "café 7", "", ErrNoRoom},
	} {
		key, err := Prove(t.Context(), guest, member.ID(), c.room, Verifier(c.room, c.secret))
		if string(key) != c.key || !errors.Is(err, c.err) {
			t.Errorf("%+v: got %q, %v", c, key, err)
		}
	}
}

func TestCheck(t *testing.T) {
	guest, member := startPair(t)
	for key, want := range map[string]error{"": nil, "locked key": nil, "open key": ErrWrongPassword} {
		if err := Check(t.Context(), guest, member.ID(), locked, []byte(key)); !errors.Is(err, want) {
			t.Errorf("the key %q gave %v, want %v", key, err, want)
		}
	}
}

func TestVerifierIsForOneRoomAndSpacesStillLock(t *testing.T) {
	if bytes.Equal(Verifier(open, "café 7"), rooms[locked].Verifier) || len(Verifier(open, " ")) == 0 {
		t.Error("a verifier is shared between rooms, or empty")
	}
}

func TestGuesserIsStoppedAndAFriendIsNot(t *testing.T) {
	guesser, member := startPair(t)
	var err error
	for i := 0; i < 2*peerGuesses && !errors.Is(err, ErrTooManyAttempts); i++ {
		_, err = Prove(t.Context(), guesser, member.ID(), locked, wrong)
	}
	if !errors.Is(err, ErrTooManyAttempts) {
		t.Errorf("the guesser got %v", err)
	}
	_, err = Prove(t.Context(), startHost(t, member), member.ID(), locked, right)
	must(t, err)
}

func TestGuessingLimits(t *testing.T) {
	at := func(id, ip int) visitor {
		return visitor{peer: peer.ID(fmt.Sprint(id)), origin: OriginOf(ma.StringCast(fmt.Sprintf("/ip4/10.0.%d.%d/tcp/1", ip>>8, ip&255)))}
	}
	relayed := func(id, beyond int) visitor {
		v := at(id, 0)
		v.origin.relayed, v.origin.beyond = true, fmt.Sprint(beyond)
		return v
	}
	friend := func(i int) visitor { return visitor{peer: peer.ID(fmt.Sprint("friend", i)), friend: true} }
	const seconds = 300
	for name, c := range map[string]struct {
		guesser, newFriend func(i int) visitor
		guesses            int
	}{
		"one peer":                   {func(int) visitor { return at(0, 0) }, func(i int) visitor { return at(-2-i, 0) }, peerGuesses + seconds/20},
		"one address":                {func(i int) visitor { return at(i, 0) }, func(i int) visitor { return at(-2-i, 1) }, originGuesses + seconds/8},
		"many addresses":             {func(i int) visitor { return at(i, i) }, friend, roomGuesses + seconds/2},
		"one address behind a relay": {func(i int) visitor { return relayed(i, 0) }, func(i int) visitor { return relayed(-2-i, 1) }, originGuesses + seconds/8},
		"a relay that lies":          {func(i int) visitor { return relayed(i, i) }, func(i int) visitor { return at(-2-i, 1) }, relayGuesses + seconds/4},
	} {
		synctest.Test(t, func(t *testing.T) {
			l, oldFriend, guesses := newLimits(), at(-1, 0), 0
			must(t, l.judge(oldFriend, locked, true))
			for i := range 10 * seconds {
				if errors.Is(l.judge(c.guesser(i), locked, false), ErrWrongPassword) {
					guesses++
				} else if l.judge(c.guesser(i), locked, true) == nil {
					t.Fatalf("%s: a guess past the limit got its verdict", name)
				}
				must(t, l.judge(oldFriend, locked, true))
				if i%10 == 0 {
					must(t, l.judge(c.newFriend(i), locked, true))
				}
				time.Sleep(time.Second / 10)
			}
			if guesses > c.guesses || guesses < c.guesses-1 {
				t.Errorf("%s: %d guesses, want %d", name, guesses, c.guesses)
			}
			must(t, l.judge(c.guesser(0), open, true))
			time.Sleep(30 * time.Second)
			must(t, l.judge(c.guesser(0), locked, true))
		})
	}
}

func TestAnswersAreRationedByOrigin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from := func(ip string) visitor { return visitor{origin: OriginOf(ma.StringCast("/ip6/" + ip + "/tcp/1"))} }
		l := newLimits()
		if !l.spend(from("2600::1"), originBytes) || l.spend(from("2600::2"), 1) || !l.spend(from("2601::1"), 1) {
			t.Error("one subscriber's addresses must share an allowance, and no others")
		}
	})
}

func TestGoBetweenLearnsNothing(t *testing.T) {
	middle, member := startPair(t)
	middle.SetStreamHandler(ProtocolID, func(in network.Stream) {
		defer in.Close()
		out, err := middle.NewStream(t.Context(), member.ID(), ProtocolID)
		if err != nil {
			t.Error(err)
			return
		}
		defer out.Close()
		go func() { _, _ = io.Copy(out, in) }()
		_, _ = io.Copy(in, out)
	})
	if _, err := Prove(t.Context(), startHost(t, middle), middle.ID(), locked, right); !errors.Is(err, ErrNoRoom) {
		t.Errorf("got %v", err)
	}
}

func TestRoomThatAcceptsAnythingIsFoundOut(t *testing.T) {
	fake := startHost(t)
	fake.SetStreamHandler(ProtocolID, func(stream network.Stream) {
		defer stream.Close()
		l := newLine(stream)
		mark := ends{stream.Conn().RemotePeer(), fake.ID()}.mark(byMember, locked, nil)
		for _, answer := range [][]byte{mark, newExchange(nil, nil, nil, randomScalar()).share, random(48)} {
			_ = l.grant(answer) // the visitor may have hung up
		}
		_, _ = io.Copy(io.Discard, stream)
	})
	if _, err := Ask(t.Context(), startHost(t, fake), fake.ID(), open); !errors.Is(err, ErrImpostor) {
		t.Errorf("for a room whose number it does not know: %v", err)
	}
	if _, err := Prove(t.Context(), startHost(t, fake), fake.ID(), locked, right); !errors.Is(err, ErrImpostor) {
		t.Errorf("got %v", err)
	}
}

func TestCancellingEndsAWait(t *testing.T) {
	mute := startHost(t)
	ctx, cancel := context.WithCancel(t.Context())
	mute.SetStreamHandler(ProtocolID, func(network.Stream) { cancel() })
	if _, err := Ask(ctx, startHost(t, mute), mute.ID(), open); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherVersionIsNamed(t *testing.T) {
	newer := startHost(t)
	newer.SetStreamHandler("/nullmodem/door/2", func(s network.Stream) { s.Close() })
	_, err := Ask(t.Context(), startHost(t, newer), newer.ID(), open)
	if !errors.Is(err, p2p.ErrVersion) || !strings.Contains(err.Error(), string(ProtocolID)) {
		t.Errorf("got %v", err)
	}
}

// The figures are the draft's test vectors for ristretto255.
func TestCPaceVectors(t *testing.T) {
	decode := func(text string) []byte {
		b, err := base64.StdEncoding.DecodeString(text)
		must(t, err)
		return b
	}
	start := func(scalar string) exchange {
		secret := ristretto255.NewScalar()
		must(t, secret.Decode(decode(scalar)))
		return newExchange([]byte("Password"), []byte("oc\x0bB_responder\x0bA_initiator"), decode("fktHkdao7wGbk2x5+38sVw=="), secret)
	}
	a, b := start("2j0jcAqeVpkliu+U3AYN/aXrth8Cpep3+tU/T/CXbQg="), start("0jFrRUcYw1Ni2D1p32Mg84V47VmEZRQ14pSXYtkAuA0=")
	first, second := party{a.share, []byte("ADa")}, party{b.share, []byte("ADb")}
	want := decode("TFRpoWsjZMS5ROvBp55R0WdK1H2ybocYFU9Z+uv6pS2DRvMKpYN3EX6yDVJ/LLxcdjgff9Ny6J34I5+H8uAu0Q==")
	for _, ends := range [][2]exchange{{a, b}, {b, a}} {
		if key, err := ends[0].sharedKey(ends[1].share, first, second); err != nil || !bytes.Equal(key, want) {
			t.Errorf("key %x, %v", key, err)
		}
	}
	for _, invalid := range [][]byte{decode("KzxrjE84AOeu9oZAJbTteb1ZkRfkJ8Qb1H2T1lS0pRw="), make([]byte, shareSize), {1}} {
		if _, err := a.sharedKey(invalid, first, second); err == nil {
			t.Errorf("took the share %x", invalid)
		}
	}
}

type script struct {
	io.Reader
	io.Writer
}

func FuzzMember(f *testing.F) {
	e := newExchange(nil, nil, random(sessionSize), randomScalar())
	mark := ends{}.mark(byVisitor, locked, nil)
	f.Add(lvCat(request{kind: ask, room: mark}.encode()))
	f.Add(lvCat(request{kind: check, room: mark, key: mark}.encode()))
	f.Add(lvCat(request{kind: prove, room: mark}.encode()))
	f.Add(lvCat(request{kind: prove, room: mark, session: e.session, share: e.share}.encode(), random(32)))
	f.Add(lvCat(request{kind: knock, room: mark, name: "eve"}.encode()))
	f.Add(lvCat(request{kind: knock, room: ends{}.mark(byVisitor, private, nil), name: "eve"}.encode(), nil, nil))
	f.Fuzz(func(t *testing.T, input []byte) {
		var said bytes.Buffer
		s := server{Keeper: keeper, limits: newLimits()}
		_ = s.serve(newLine(script{bytes.NewReader(input), &said}), visitor{}) // most inputs are refused
		if s.limits.proved.Len() > 0 || bytes.Contains(said.Bytes(), rooms[locked].Key) || bytes.Contains(said.Bytes(), rooms[private].Key) {
			t.Fatal("let in without the password")
		}
	})
}

func FuzzVisitor(f *testing.F) {
	mark := ends{}.mark(byMember, locked, nil)
	f.Add(lvCat(nil, mark, nil, mark))
	f.Add(lvCat(nil, mark, nil, newExchange(nil, nil, nil, randomScalar()).share, nil, random(48)))
	f.Add([]byte{0, 255, 255, 255, 255, 15})
	f.Add([]byte{200})
	f.Fuzz(func(t *testing.T, input []byte) {
		start := func() *call { return &call{line: newLine(script{bytes.NewReader(input), io.Discard}), room: locked} }
		if start().check(rooms[locked].Key) == nil {
			t.Fatal("believed a room without the key")
		}
		if key, err := start().knock(t.Context(), "eve", func() {}); err == nil && len(key) == 0 {
			t.Fatal("was let in without a key")
		}
		if key, err := start().prove(right); err == nil {
			t.Fatalf("took the key %x from a room without the password", key)
		}
	})
}
