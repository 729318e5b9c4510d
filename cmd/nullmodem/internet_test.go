package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet/publicserver"
)

var longNATs = flag.Bool("nats", false, "play for three minutes behind NATs, with the usual timeout")

// sealedInternet is an internet with one server, and no way to the real one.
type sealedInternet struct {
	*testnet.Internet
	t       *testing.T
	server  *testnet.Process // the relay
	machine *testnet.Host    // of a group's own
	flags   []string
}

func withPublicServer(t *testing.T) *sealedInternet {
	t.Helper()
	return withPublicServers(t, 1)
}

// withPublicServers makes a DHT of that many servers. Players are told only of the
// first, and only the last relays.
func withPublicServers(t *testing.T, count int) *sealedInternet {
	t.Helper()
	in := &sealedInternet{Internet: testnet.NewInternet(t), t: t, flags: []string{"--internet"}}
	var first []string
	for i := range count {
		var addrs []string
		if in.server, addrs = publicserver.Start(t, in.Server(), i == count-1, first...); i == 0 {
			first = addrs
		}
	}
	for _, addr := range first {
		in.flags = append(in.flags, "--bootstrap", addr)
	}
	return in
}

func withOwnRelay(t *testing.T) *sealedInternet {
	t.Helper()
	in := &sealedInternet{Internet: testnet.NewInternet(t), t: t}
	in.machine = in.Server()
	in.server = in.machine.Nullmodem("relay")
	addr := in.server.Wait("ready").Texts("addrs")[0]
	in.flags = []string{"--internet", "--bootstrap", addr, "--relay", addr}
	return in
}

func (in *sealedInternet) behind(kind testnet.NAT) *testnet.Host {
	h, _ := in.Behind(kind)
	return h
}

func (in *sealedInternet) start(h *testnet.Host, args ...string) *testnet.Process {
	return h.Nullmodem(slices.Concat(args, in.flags)...)
}

// play starts a player that ends after so many seconds of the game.
func (in *sealedInternet) play(h *testnet.Host, seconds int, args ...string) *testnet.Process {
	if !*longNATs {
		args = append(args, "--timeout", "30s") // a loaded machine must cost nobody a seat
	}
	return in.start(h, append(args, "--frames", fmt.Sprint(60*seconds), "--bot", fmt.Sprint(len(args)))...)
}

// finish checks that all played the whole game, and the same one.
func (in *sealedInternet) finish(seconds int, players ...*testnet.Process) {
	in.t.Helper()
	if seconds > 60 { // longer than a wait may be
		time.Sleep(time.Until(players[0].Wait("start").At.Add(time.Duration(seconds) * time.Second)))
	}
	want := players[0].Wait("done")
	for _, p := range players {
		done := p.Wait("done")
		if done.Int("frames") != 60*seconds || done.Text("fingerprint") != want.Text("fingerprint") {
			in.t.Errorf("one player ended with %v and another with %v", want.Fields, done.Fields)
		}
		for _, e := range p.Events("seat") {
			if !e.Bool("playing") && e.Int("frame") < 60*seconds {
				in.t.Errorf("a player was dropped: %v", e.Fields)
			}
		}
	}
	in.t.Logf("%d frames took %.2f s", want.Int("frames"), want.Float("seconds"))
}

func awaitPath(p *testnet.Process, path string) testnet.Event {
	return p.WaitFor("path", func(e testnet.Event) bool { return e.Text("path") == path })
}

func TestCodeLeadsToADirectPathBehindNATs(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*testing.T){}
	for _, c := range []struct {
		name        string
		host, guest testnet.NAT
		servers     int
	}{
		{"two homes", testnet.HomeNAT, testnet.HomeNAT, 1},
		{"a relay that must be looked for", testnet.HomeNAT, testnet.HomeNAT, 6},
		{"a carrier calls a mapped port", testnet.MappingNAT, testnet.CarrierNAT, 1},
		{"a mapped port calls a carrier", testnet.CarrierNAT, testnet.MappingNAT, 1},
		{"a carrier calls a port that NAT-PMP mapped", testnet.PMPNAT, testnet.CarrierNAT, 1},
		{"only IPv6", testnet.Firewall6, testnet.Firewall6, 1},
	} {
		cases[c.name] = func(t *testing.T) {
			const seconds = 4
			in := withPublicServers(t, c.servers)
			host := in.play(in.behind(c.host), seconds, "host", "--password", "swordfish")
			code := host.Wait("joined").Text("code")
			guest := in.play(in.behind(c.guest), seconds, "join", "“"+strings.ToUpper(strings.ReplaceAll(code, "-", " \r\n"))+"”")
			if theirs := guest.Wait("joined").Text("code"); theirs != code {
				t.Errorf("the guest's code is %q and the host's %q", theirs, code)
			}
			awaitPath(host, "QUIC")
			direct := awaitPath(guest, "QUIC")
			in.server.Kill()
			in.finish(seconds, host, guest)
			began := guest.Wait("ready").At
			t.Logf("joined after %v, direct after %v", guest.Wait("joined").At.Sub(began), direct.At.Sub(began))
		}
	}
	runAtOnce(t, cases)
}

func TestMatchBehindNATsThatCannotBePunched(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*testing.T){}
	seconds := 4
	if *longNATs {
		seconds = 180
	}
	cases["through the group's relay"] = func(t *testing.T) {
		in := withOwnRelay(t)
		host := in.play(in.behind(testnet.CarrierNAT), seconds, "host")
		guest := in.play(in.behind(testnet.CarrierNAT), seconds, "join", host.Wait("joined").Text("code"))
		in.finish(seconds, host, guest)
		for _, e := range append(guest.Events("path"), awaitPath(host, "relayed")) {
			if e.Text("path") != "relayed" {
				t.Errorf("the path was %v", e.Fields)
			}
		}
	}
	cases["through a third player"] = func(t *testing.T) {
		in := withPublicServer(t)
		host := in.play(in.behind(testnet.CarrierNAT), seconds, "host", "--players", "3")
		code := host.Wait("joined").Text("code")
		guest := in.play(in.behind(testnet.CarrierNAT), seconds, "join", code)
		third := in.play(in.Server(), seconds, "join", code)
		// The third forwards their packets until it carries their connection, which may come first.
		// The public relay's path would be a limited one.
		for _, p := range []*testnet.Process{host, guest} {
			p.WaitFor("path", func(e testnet.Event) bool {
				return e.Text("via") == third.Wait("ready").Text("id") || e.Text("path") == "relayed"
			})
		}
		in.finish(seconds, host, guest, third)
	}
	runAtOnce(t, cases)
}

func TestRouterBehindNATsIsLookedForAgain(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*testing.T){}
	// Each protocol has a search of its own, and the router misses the first or the second.
	for found, protocol := range []string{"UDP", "TCP"} {
		cases["for "+protocol] = func(t *testing.T) {
			in := withPublicServer(t)
			machine, router := in.Behind(testnet.MappingNAT)
			ann := in.puppet(machine)
			ann.Patience = 5 * time.Minute // a search comes every 45 s, and a loaded router may miss some more
			if found > 0 {
				ann.do("on")
				ann.until(func(e testnet.Event) bool { return e.Int("mapped") >= found })
			}
			router.Run("table inet off { chain in { type filter hook input priority -5; iifname lan drop; }; }", "nft", "-f", "-")
			ann.do("on")
			time.Sleep(15 * time.Second) // longer than a search
			if found == 0 && slices.ContainsFunc(ann.Events("state"), func(e testnet.Event) bool { return e.Int("mapped") > 0 }) {
				t.Fatal("a router that drops the search has mapped a port")
			}
			router.Run("delete table inet off", "nft", "-f", "-")
			ann.until(has("mapped", 2))
		}
	}
	runAtOnce(t, cases)
}

func TestInvitesBehindNATs(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*testing.T){}
	cases["outlive their maker"] = func(t *testing.T) {
		in := withOwnRelay(t)
		maker := in.start(in.behind(testnet.HomeNAT), "host", "--players", "4")
		made := maker.Wait("joined") // before the maker knows any public address
		in.start(in.behind(testnet.HomeNAT), "join", made.Text("invite")).Wait("joined")
		maker.Signal(syscall.SIGTERM)
		maker.ExitStatus()
		for _, form := range []string{"invite", "code"} {
			in.start(in.behind(testnet.HomeNAT), "join", made.Text(form)).Wait("joined")
		}
	}
	cases["a friend is found at a new address"] = func(t *testing.T) {
		in := withPublicServer(t)
		ann, bob := in.behind(testnet.HomeNAT), in.behind(testnet.HomeNAT)
		host := in.start(ann, "host", "--room", "den")
		rooms := in.start(bob, "rooms", "--wait", "1m", "--peer", host.Wait("ready").Text("code"))
		rooms.Wait("room")
		for _, p := range []*testnet.Process{rooms, host} {
			p.Signal(syscall.SIGTERM)
			p.ExitStatus()
		}
		// Both move, and so does the relay that each remembers for the other.
		in = withPublicServer(t)
		in.Server()
		in.Server()
		in.start(in.behind(testnet.HomeNAT), "host", "--room", "attic", "--home", ann.Home())
		in.start(in.behind(testnet.HomeNAT), "join", "attic", "--home", bob.Home()).Wait("joined")
	}
	cases["a code works after the relay has restarted"] = func(t *testing.T) {
		in := withOwnRelay(t)
		code := in.start(in.behind(testnet.CarrierNAT), "host", "--players", "3").Wait("joined").Text("code")
		in.start(in.behind(testnet.CarrierNAT), "join", code).Wait("joined")
		in.server.Kill()
		in.machine.Nullmodem("relay").Wait("ready")
		late := in.start(in.behind(testnet.CarrierNAT), "join", code, "--wait", "1m")
		t.Logf("joined after %v", late.Wait("joined").At.Sub(late.Wait("ready").At))
	}
	cases["players find each other at new addresses"] = func(t *testing.T) {
		const seconds = 10
		in := withPublicServer(t)
		ann, annsRouter := in.Behind(testnet.HomeNAT)
		bob, bobsRouter := in.Behind(testnet.HomeNAT)
		host := in.play(ann, seconds, "host", "--timeout", "100s")
		guest := in.play(bob, seconds, "join", host.Wait("joined").Text("code"))
		guest.Wait("start")
		awaitPath(guest, "QUIC")
		in.Move(annsRouter)
		in.Move(bobsRouter)
		in.finish(seconds, host, guest)
		// Paths are looked at a few times a second, so a short time on the relay may go untold.
		for _, p := range []*testnet.Process{host, guest} {
			paths := slices.DeleteFunc(p.Events("path"), func(e testnet.Event) bool { return e.Text("path") == "none" })
			if len(paths) == 0 || paths[len(paths)-1].Text("path") != "QUIC" {
				t.Errorf("the match did not end on a direct path: %v", paths)
			}
		}
	}
	cases["strangers see only public rooms"] = func(t *testing.T) {
		in := withPublicServer(t)
		in.start(in.behind(testnet.CarrierNAT), "host", "--room", "private").Wait("joined")
		in.start(in.behind(testnet.CarrierNAT), "host", "--room", "public", "--public").Wait("joined")
		rooms := in.start(in.behind(testnet.CarrierNAT), "rooms", "--wait", "3m")
		rooms.Wait("room")
		time.Sleep(time.Until(rooms.Wait("ready").At.Add(15 * time.Second))) // for the other to show, if it is going to
		if seen := rooms.Events("room"); len(seen) != 1 || seen[0].Text("name") != "public" {
			t.Errorf("a stranger saw %v", seen)
		}
	}
	runAtOnce(t, cases)
}

func TestPublicRelayAlone(t *testing.T) {
	t.Parallel()
	t.Run("is refused until a direct path appears", refusedUntilDirect)
	t.Run("is not asked for by half an address", func(t *testing.T) {
		p := testnet.Offline(t).Nullmodem("host", "--bootstrap", "/ip4/127.0.0.1/tcp/1")
		if status := p.ExitStatus(); status != exitUsage || !strings.Contains(p.Stderr(), "/p2p/") {
			t.Errorf("got status %d and %q", status, p.Stderr())
		}
	})
}

func refusedUntilDirect(t *testing.T) {
	const seconds = 2
	in := withPublicServer(t)
	ann, router := in.Behind(testnet.HomeNAT)
	bob, bobsRouter := in.Behind(testnet.HomeNAT)
	router.Run(fmt.Sprintf("add table ip wall; add chain ip wall c { type filter hook forward priority -10; }; add rule ip wall c ip daddr %s drop\n",
		bobsRouter.Addr()), "nft", "-f", "-")
	host := in.play(ann, seconds, "host")
	guest := in.play(bob, seconds, "join", host.Wait("joined").Text("code"))
	for _, p := range []*testnet.Process{host, guest} {
		if text := p.Wait("warning").Text("text"); !strings.Contains(text, "drops the packets") || !strings.Contains(text, "UPnP") {
			t.Errorf("the refusal is %q", text)
		}
		if started := p.Events("start"); len(started) > 0 {
			t.Fatalf("the game started over a limited relay: %v", started[0].Fields)
		}
	}
	router.Run("delete table ip wall\n", "nft", "-f", "-")
	opened := time.Now()
	t.Logf("direct after %v", awaitPath(host, "QUIC").At.Sub(opened))
	in.finish(seconds, host, guest)
}

func TestCodesWithoutTheInternet(t *testing.T) {
	host := testnet.Loopback(t).Nullmodem("host", "--password", "swordfish", "--players", "3")
	ready, code := host.Wait("ready"), host.Wait("joined").Text("code")
	beside := func(args ...string) *testnet.Process {
		return testnet.Loopback(t).Nullmodem(append(args, "--peer", ready.Texts("addrs")[0])...)
	}
	words := strings.Split(code, "-")
	guessed, unknown := "", discovery.InviteCode(nil).String()
	for i := 0; guessed == ""; i++ {
		other := strings.Split(discovery.InviteCode(fmt.Append(nil, i)).String(), "-")
		if c := discovery.ParseText(strings.Join(slices.Concat(words[:2], other[2:]), " ")).Code; c.String() != "" {
			guessed = c.String()
		}
	}
	refused := map[string]*testnet.Process{
		"the rest are wrong": beside("join", guessed),
		"--internet":         beside("join", unknown),
		"4 words":            beside("join", strings.Join(words[:4], "-")),
	}
	beside("join", code).Wait("joined")
	beside("join", ready.Text("code"), "--password", "swordfish", "--watch").Wait("joined")
	for want, p := range refused {
		if status := p.ExitStatus(); status != exitFailed || !strings.Contains(p.Stderr(), want) {
			t.Errorf("got status %d and %q, want a word of %q", status, p.Stderr(), want)
		}
	}
}
