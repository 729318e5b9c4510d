package lobbycompat_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/lobbycompat"
	"github.com/nullmodem-net/nullmodem/lobbycompat/internal/gameplay"
)

// The late cores sleep, because being late is what is tested.
func TestLateCoresKeepTheirSeats(t *testing.T) {
	t.Parallel()
	late := 20 * time.Second
	if testing.Short() {
		late = giveUpAfter + time.Second
	}
	sites := startSites(t, 2, lobbycompat.Config{})
	unregistered := coresOf(begin(t, object{"room_name": "slow to register"}, sites...))
	registered := coresOf(begin(t, object{"room_name": "slow to poll"}, sites[0], sites[1], sites[1]))
	all := slices.Concat(unregistered, registered)
	together(t, all, func(c *core) error {
		if c == unregistered[1] {
			time.Sleep(late)
		}
		if err := c.boot(); err != nil {
			return err
		}
		if c == registered[1] {
			time.Sleep(late)
		}
		return c.play(100)
	})
	wantStatus(t, 0, all...)
	wantSameInputs(t, unregistered...)
	wantSameInputs(t, registered...)
}

// playOnWithout checks that cores are told that a seat has left, and no other, and go on.
func playOnWithout(t *testing.T, seat int, cores []*core) {
	t.Helper()
	together(t, cores, func(c *core) error { return c.playUntil(leftBit(seat)) })
	end := cores[0].polls() + 100
	together(t, cores, func(c *core) error { return c.play(end - c.polls()) })
	wantStatus(t, leftBit(seat), cores...)
}

func TestHungCoresLoseTheirSeats(t *testing.T) {
	t.Parallel()
	sites := startSites(t, 2, lobbycompat.Config{})
	apart := coresOf(begin(t, object{"room_name": "on another node"}, sites[0], sites[1], sites[1]))
	beside := coresOf(begin(t, object{"room_name": "on the same node"}, sites[0], sites[0]))
	together(t, slices.Concat(apart, beside), bootAndPlay(50))
	others := slices.Concat(apart[1:], beside[1:])
	playOnWithout(t, 0, others)
	wantSameInputs(t, apart...)
	wantSameInputs(t, beside...)
	// One that wakes is told, and follows the others' game.
	together(t, apart[:1], func(c *core) error { return c.playUntil(leftBit(0)) })
}

// The room's own wait for a seat begins again after any silence, and would outlast the cores'.
func TestAHungCoreLosesItsSeatInTimeThoughTheNetworkFalters(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 2)
	sites, _ := startApart(t, lan, 2)
	cores := coresOf(begin(t, object{"room_name": "room"}, sites...))
	together(t, cores, bootAndPlay(50))
	time.AfterFunc(giveUpAfter-gameplay.Timeout, func() {
		lan.Cut(0)
		time.AfterFunc(time.Second, lan.Heal)
	})
	playOnWithout(t, 0, cores[1:])
}

// playApart starts a game of three, each with a node of its own.
func playApart(t *testing.T) (*testnet.Net, []*core, []*testnet.Process) {
	t.Helper()
	lan := testnet.New(t, 3)
	lan.SetRoundTrip(20 * time.Millisecond)
	sites, programs := startApart(t, lan, 3)
	cores := coresOf(begin(t, object{"room_name": "room"}, sites...))
	together(t, cores, bootAndPlay(50))
	return lan, cores, programs
}

func TestAnOutageCostsNoSeat(t *testing.T) {
	t.Parallel()
	lan, cores, _ := playApart(t)
	outage := 4 * time.Second // over an ordinary room's timeout, and long enough to close the connections
	if testing.Short() {
		outage = 2 * time.Second
	}
	lan.Cut(1)
	time.AfterFunc(outage, lan.Heal)
	together(t, cores, func(c *core) error { return c.play(50) })
	wantStatus(t, 0, cores...)
	wantSameInputs(t, cores...)
}

func TestADeathCostsOnlyItsOwnSeat(t *testing.T) {
	t.Parallel()
	lan, cores, programs := playApart(t)

	// The creator's last inputs reach only one of the others.
	lan.Break(0, 2)
	together(t, cores[:2], func(c *core) error { return c.play(1) })
	programs[0].Kill()
	playOnWithout(t, 0, cores[1:])
	wantSameInputs(t, cores...)
	if last := cores[1].read[0][cores[1].polls()-1]; last != (key{0, 5}) {
		t.Errorf("the lost seat's input is %v, want an idle one with its plugin", last)
	}
}

func TestBufferTargetIsTheLeastDelay(t *testing.T) {
	t.Parallel()
	const target = 25 // above the longest delay that a round trip can cause
	cores := coresOf(begin(t, object{"room_name": "room", "buffer_target": target}, startSites(t, 2, lobbycompat.Config{})...))
	together(t, cores, bootAndPlay(50))
	for _, c := range cores {
		if delay := slices.IndexFunc(c.read[c.seat], func(k key) bool { return k.buttons != 0 }); delay != target || c.target != target {
			t.Errorf("player %d has a delay of %d and was told %d, want %d", c.seat+1, delay, c.target, target)
		}
	}
}

func TestDesyncIsReported(t *testing.T) {
	t.Parallel()
	clients := begin(t, object{"room_name": "room"}, startSites(t, 2, lobbycompat.Config{})...)
	cores := coresOf(clients)
	together(t, cores, bootAndPlay(10))
	for i, c := range cores {
		c.sendSync(60, 1)
		// The poll shows that the node has read the sync packet, and the chat that all have heard it.
		together(t, cores, func(c *core) error { return c.play(30) })
		clients[i].send("chat_message", clients[i].here(), object{"message": "sent"})
		clients[1-i].hears(fmt.Sprintf("P%d: sent", i+1))
	}
	together(t, cores, func(c *core) error { return c.play(30) })
	wantStatus(t, 0, cores...)

	cores[0].sendSync(120, 1)
	cores[1].sendSync(120, 2)
	for _, c := range clients {
		c.hears("no longer the same")
	}
	together(t, cores, func(c *core) error { return c.play(50) })
	wantStatus(t, 1, cores...)
}

func wantHungUp(t *testing.T, c *core, command ...[]byte) {
	t.Helper()
	if _, err := c.call(1, command...); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the command %x ended in %v, want the connection closed", command, err)
	}
}

func TestBadInputDoesNotDisturbAGame(t *testing.T) {
	t.Parallel()
	clients := begin(t, object{"room_name": "room"}, startSites(t, 2, lobbycompat.Config{})...)
	for _, wrong := range []struct {
		seat int
		id   uint32
	}{{4, 7}, {255, 7}, {1, 7}, {2, 7}, {0, 0}} {
		c := clients[0].core(0)
		if c.seat, c.id = wrong.seat, wrong.id; !errors.Is(c.register(), errRefused) {
			t.Errorf("the registration %+v was not refused", wrong)
		}
	}
	cores := coresOf(clients)
	together(t, cores, bootAndPlay(20))

	if err := clients[0].core(0).register(); !errors.Is(err, errRefused) {
		t.Errorf("registering a taken seat gave %v", err)
	}
	wantHungUp(t, clients[0].core(0), []byte("\x01eep\x00"), u32(uint32(1<<32-1)))
	wantHungUp(t, clients[0].core(0), []byte{7}, u32(cores[0].id))
	wantHungUp(t, clients[0].core(0), []byte{200})
	stranger := clients[0].core(0)
	stranger.press = func(int) (key, bool) { return key{0xbad, 5}, true }
	stranger.sendKey(20)
	stranger.sendSync(600, 9)
	cores[1].sendSync(600, 1)
	for _, packet := range [][]byte{
		{}, {0}, {2, 0, 0}, {4, 0, 0, 0, 0}, {3, 0, 0, 0, 0}, noise(1, 1400),
		slices.Concat([]byte{0, 4}, u32(20), u32(0xbad), []byte{5}),
		slices.Concat([]byte{0, 1}, u32(20), u32(0xbad), []byte{5}),
		slices.Concat([]byte{0, 0}, u32(1<<29), u32(0xbad), []byte{5}),
		slices.Concat([]byte{0, 0}, u32(3), u32(0xbad), []byte{5}),
		slices.Concat([]byte{2, 9}, u32(cores[0].id), u32(0), []byte{0, 0}),
		slices.Concat([]byte{2, 0}, u32(77), u32(20), []byte{0, 0}),
		slices.Concat([]byte{2, 0}, u32(cores[0].id), u32(1<<29), []byte{0, 0}),
		slices.Concat([]byte{2, 1}, u32(cores[0].id), u32(uint32(1<<32-1)), []byte{0, 0}),
	} {
		_, _ = cores[0].udp.Write(packet)
	}
	clients[0].write("not JSON")
	together(t, cores, func(c *core) error { return c.play(100) })
	wantSameInputs(t, cores...)
	wantStatus(t, 0, cores...)
}

func TestNobodyWaitsForAPlayerOneWhoseSaveIsRefused(t *testing.T) {
	t.Parallel()
	clients := begin(t, object{"room_name": "room"}, startSites(t, 2, lobbycompat.Config{})...)
	cores := coresOf(clients)
	together(t, cores, (*core).register)
	wantHungUp(t, cores[0], []byte("\x01eep\x00"), u32(uint32(1<<32-1)))
	clients[0].hears("over the limit")
	wantHungUp(t, cores[1], []byte("\x02unknown\x00"))
	clients[1].hears("left before sharing")
}

func TestGopher64StartsWithoutPlayerOnesSaves(t *testing.T) {
	t.Parallel()
	cores := coresOf(begin(t, object{"room_name": "room"}, startSites(t, 2, lobbycompat.Config{})...))
	together(t, cores, func(c *core) error {
		c.gopher, c.plugin = true, 0
		return c.boot()
	})
	share := func(c *core) error { return c.shareSlot(1, noise(1, 8)) }
	together(t, cores[:1], share)
	cores[0].tcp.Close()
	together(t, cores[1:], func(c *core) error {
		return inTurn(
			func() error { return c.shareSlot(0, make([]byte, 8)) },
			func() error { return c.shareSave("eep", nil) },
			func() error { return share(c) })
	})
	playOnWithout(t, 0, cores[1:])
}

// It takes the minute that player 1 has for its saves.
func TestGopher64ThatHangsBetweenTwoSavesLosesItsSeat(t *testing.T) {
	t.Parallel()
	cores := coresOf(begin(t, object{"room_name": "room"}, startSites(t, 2, lobbycompat.Config{})...))
	together(t, cores, func(c *core) error {
		c.gopher, c.plugin = true, 0
		return inTurn(c.boot, func() error { return c.shareSave("eep", noise(1, 512)) })
	})
	_ = cores[1].tcp.SetDeadline(time.Now().Add(gameplay.StartGrace + patience)) // if it fails, so does the write
	if _, err := cores[1].tcp.Write([]byte("\x08sra\x00")); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadFull(cores[1].tcp, make([]byte, 4)); err != nil {
		t.Fatal("player 2 got no stand-in for the save:", err)
	}
	playOnWithout(t, 0, cores[1:])
}

func TestALobbyOnTheLANServesMachinesWithoutANode(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 3)
	startOn(t, lan.Host(0), "0.0.0.0:45000")
	url := fmt.Sprintf("ws://%s:45000", lan.Host(0).Addr())
	clients := begin(t, object{"room_name": "room"}, site{host: lan.Host(1), url: url}, site{host: lan.Host(2), url: url})

	if err := clients[1].core(0).register(); !errors.Is(err, errRefused) {
		t.Errorf("taking the seat of a frontend on another machine gave %v", err)
	}
	outsider := &client{t: t, site: site{host: lan.Host(0), url: url}, port: clients[0].port}
	wantHungUp(t, outsider.core(0), []byte{5, 0, 0, 0}, u32(1))
	cores := coresOf(clients)
	together(t, cores, bootAndPlay(50))
	wantSameInputs(t, cores...)
}
