package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	dht "github.com/libp2p/go-libp2p-kad-dht"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet/publicserver"
	"github.com/nullmodem-net/nullmodem/node"
)

// runPuppet is a node that obeys its standard input, and says how it stands. Its
// arguments are its home and the addresses that stand in for the public DHT's.
func runPuppet(args []string) error {
	dht.DefaultBootstrapPeers = nil
	for _, addr := range args[1:] {
		dht.DefaultBootstrapPeers = append(dht.DefaultBootstrapPeers, ma.StringCast(addr))
	}
	n, err := node.Start(node.Config{App: appID, Home: args[0]})
	if err != nil {
		return err
	}
	orders := make(chan string)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			orders <- lines.Text()
		}
	}()
	out := json.NewEncoder(os.Stdout)
	var was fields
	for err == nil {
		status, paths := n.Network(), []string{}
		for _, r := range n.Joined() {
			for _, link := range r.Status().Routes {
				paths = append(paths, link.Path)
			}
		}
		now := fields{
			"event": "state", "internet": n.Internet(), "relays": status.Relays, "mapped": len(status.Mapped), "reachable": len(status.Reachable),
			"paths": paths, "addrs": n.Addrs(), "contact": n.Contact(), "rooms": len(n.Rooms()),
		}
		if !reflect.DeepEqual(now, was) {
			was, err = now, out.Encode(now)
		}
		select {
		case order := <-orders:
			text, failure := obey(n, order)
			was, err = nil, out.Encode(fields{"event": "obeyed", "text": text, "ok": failure == nil, "error": fmt.Sprint(failure)})
		case <-time.After(50 * time.Millisecond):
		}
	}
	return err
}

func obey(n *node.Node, order string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	switch verb, text, _ := strings.Cut(order, " "); verb {
	case "on", "off":
		return "", n.SetInternet(verb == "on")
	case "close":
		return "", n.Close()
	case "host":
		r, err := n.Host(node.RoomConfig{Label: node.Label{Title: "paddles"}}, node.Entrance{})
		if err != nil {
			return "", err
		}
		return r.Code(), nil
	case "join":
		l, err := n.Find(ctx, text)
		if err == nil {
			_, err = n.Join(ctx, l, node.Entrance{})
		}
		return "", err
	}
	return "", errors.ErrUnsupported
}

type puppet struct {
	*testnet.Process
	t      *testing.T
	orders io.Writer
	since  time.Time // when it last obeyed
}

// puppet starts a node with the internet off.
func (in *sealedInternet) puppet(h *testnet.Host) *puppet {
	in.t.Helper()
	cmd := roleCommand(in.t, h, "puppet", append([]string{h.Home()}, slices.DeleteFunc(slices.Clone(in.flags), func(flag string) bool { return flag[0] == '-' })...)...)
	orders, err := cmd.StdinPipe()
	if err != nil {
		in.t.Fatal(err)
	}
	return &puppet{Process: testnet.Start(in.t, cmd), t: in.t, orders: orders}
}

func (p *puppet) try(order string) testnet.Event {
	p.t.Helper()
	if _, err := fmt.Fprintln(p.orders, order); err != nil {
		p.t.Fatal(err)
	}
	done := p.WaitFor("obeyed", func(e testnet.Event) bool { return e.At.After(p.since) })
	p.since = done.At
	return done
}

func (p *puppet) do(order string) string {
	p.t.Helper()
	done := p.try(order)
	if !done.Bool("ok") {
		p.t.Fatalf("%s: %s", order, done.Text("error"))
	}
	return done.Text("text")
}

// until waits for a state since the last order.
func (p *puppet) until(is func(testnet.Event) bool) testnet.Event {
	p.t.Helper()
	return p.WaitFor("state", func(e testnet.Event) bool { return e.At.After(p.since) && is(e) })
}

func has(key string, count int) func(testnet.Event) bool {
	return func(e testnet.Event) bool { return e.Int(key) == count }
}

func isDirect(e testnet.Event) bool { return slices.Equal(e.Texts("paths"), []string{"QUIC"}) }

// quietFor is longer than the pauses between a node's first tries at anything.
const quietFor = 4 * time.Second

// wantQuiet has no event to wait for, and cannot fail for being slow.
func wantQuiet(t *testing.T, when string, departures func() []string) {
	t.Helper()
	time.Sleep(quietFor)
	if left := departures(); len(left) > 0 {
		t.Errorf("%s, packets left the LAN for %q", when, left)
	}
}

func TestInternetIsSwitchedBehindNATs(t *testing.T) {
	t.Parallel()
	t.Run("on and off", func(t *testing.T) {
		t.Parallel()
		in := withPublicServer(t)
		annsMachine, annsRouter := in.Behind(testnet.HomeNAT)
		bobsMachine, bobsRouter := in.Behind(testnet.HomeNAT)
		departures := bobsRouter.Departures()
		ann, bob := in.puppet(annsMachine), in.puppet(bobsMachine)
		code := ann.do("host")
		if failure := bob.try("join " + code).Text("error"); failure != node.ErrNoInternet.Error() {
			t.Fatalf("without the internet, joining gave %q", failure)
		}
		if left := departures(); len(left) > 0 {
			t.Errorf("before the switch, packets left the LAN for %q", left)
		}
		ann.do("on")
		bob.do("on")
		bob.do("join " + code)
		bob.until(isDirect)
		if len(departures()) < 2 {
			t.Errorf("the router has seen only %q", departures())
		}

		bob.do("off")
		state := bob.until(has("relays", 0))
		if addrs := strings.Join(state.Texts("addrs"), " "); state.Bool("internet") || strings.Contains(addrs, "/11.77.") {
			t.Errorf("switched off, the node stands so: %v", state.Fields)
		}
		// A closed connection answers what was on its way, and what a slow server sends later.
		time.Sleep(time.Second)
		bobsRouter.Run(fmt.Sprintf("table ip late { chain c { type filter hook forward priority -10; iifname eth0 ip saddr != %s drop; }; }",
			annsRouter.Addr()), "nft", "-f", "-")
		bob.do("off") // which shows that the node is not held up
		wantQuiet(t, "switched off", bobsRouter.Departures(annsRouter.Addr()))
		bobsRouter.Run("delete table ip late", "nft", "-f", "-")
		if states := bob.Events("state"); !isDirect(states[len(states)-1]) {
			t.Errorf("switching off cost the room its path: %v", states[len(states)-1].Fields)
		}
		bob.do("on")
		bob.until(has("relays", 1))
		bob.Kill()
		in.puppet(bobsMachine).until(has("relays", 1))
	})
	// By NAT-PMP, UDP and TCP have one outside port.
	for protocol, c := range map[string]struct {
		router testnet.NAT
		ports  int
	}{"UPnP": {testnet.MappingNAT, 2}, "NAT-PMP": {testnet.PMPNAT, 1}} {
		t.Run("with a router that maps ports by "+protocol, func(t *testing.T) {
			t.Parallel()
			in := withPublicServer(t)
			machine, router := in.Behind(c.router)
			forwarded := func() int { return strings.Count(router.Run("", "nft", "list", "table", "inet", "filter"), " dnat ") }
			ann := in.puppet(machine)
			for range 2 {
				ann.do("on")
				if ann.until(has("mapped", c.ports)); forwarded() != 2 {
					t.Errorf("the router forwards %d ports, want UDP and TCP", forwarded())
				}
				if ann.do("off"); forwarded() != 0 {
					t.Errorf("switched off, the router still forwards %d ports", forwarded())
				}
			}
		})
	}
	t.Run("has AutoNAT call a public address", func(t *testing.T) {
		t.Parallel()
		in := withPublicServer(t)
		ann := in.puppet(in.Server())
		ann.do("on")
		ann.until(has("reachable", 1))
	})
}

// The node has a friend who is reached through a relay, and a neighbour who uses the
// internet, passes on a stranger's public room, and then leaves. Its N64 lobby asks
// after every room that it lists.
func TestNothingLeavesTheLANButToFriends(t *testing.T) {
	t.Parallel()
	in := withPublicServer(t)
	friendsRelay := in.Server()
	_, relayAddrs := publicserver.Start(t, friendsRelay, true)
	friendsMachine, friendsRouter := in.Behind(testnet.CarrierNAT)
	friend := (&sealedInternet{t: t, flags: relayAddrs[:1]}).puppet(friendsMachine)
	friend.do("on")
	friend.do("host")
	contact := friend.until(has("relays", 1)).Text("contact")
	in.start(in.Server(), "host", "--room", "far", "--public").Wait("joined")

	machine, router := in.Behind(testnet.HomeNAT)
	neighboursMachine := in.Beside(machine, router)
	neighbour := in.puppet(neighboursMachine)
	neighbour.do("on")
	neighbour.until(has("rooms", 1))
	neighbour.do("host")

	toFriend := router.Departures(neighboursMachine.Addr(), friendsMachine.Addr(), friendsRouter.Addr(), friendsRelay.Addr())
	machine.Nullmodem("--lobby", "127.0.0.1:0", "--home", t.TempDir()).Wait("ready")
	rooms := machine.Nullmodem("rooms", "--wait", "5m", "--peer", contact)
	rooms.WaitFor("room", func(testnet.Event) bool { return len(rooms.Events("room")) >= 2 })
	wantQuiet(t, "beside a neighbour with the internet", toFriend)
	neighbour.do("close")
	wantQuiet(t, "when the neighbour has left", toFriend)
	if listed := rooms.Events("room"); len(listed) != 2 {
		t.Errorf("got %v, want the friend's room and the neighbour's", listed)
	}
}

func TestWhatTheUserNamesIsCalledWithoutTheInternet(t *testing.T) {
	t.Parallel()
	in := testnet.NewInternet(t)
	server := in.Server()
	invite := server.Nullmodem("host", "--players", "3").Wait("joined").Text("invite")
	byInvite, _ := in.Behind(testnet.HomeNAT)
	byAddress, _ := in.Behind(testnet.HomeNAT)
	byInvite.Nullmodem("join", invite).Wait("joined")
	reached := byAddress.Nullmodem("join", server.Addr().String(), "--wait", "8s")
	if reached.ExitStatus(); !strings.Contains(reached.Stderr(), "only to its LAN and its friends") {
		t.Errorf("a bare address beyond the LAN gave %q", reached.Stderr())
	}
}
