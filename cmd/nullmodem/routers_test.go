package main

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet/testdht"
)

var routerTable = flag.Bool("routers", false, "print the path between every pair of routers, and its time")

func withMainline(t *testing.T) *sealedInternet {
	t.Helper()
	const nodes = 6
	in := &sealedInternet{Internet: testnet.NewInternet(t), t: t}
	in.flags = []string{"--mainline", testdht.On(t, in.Internet, nodes).Routers()[0]}
	return in
}

// A site puts a player's machine on an internet.
type site struct {
	name  string
	build func(*sealedInternet) *testnet.Host
}

func homeBehind(name string, kind testnet.NAT) site {
	return site{name, func(in *sealedInternet) *testnet.Host { return in.behind(kind) }}
}

var (
	openHome      = site{"none", func(in *sealedInternet) *testnet.Host { return in.Server() }}
	mappedHome    = homeBehind("maps ports", testnet.MappingNAT)
	strictHome    = homeBehind("strict", testnet.HomeNAT)
	laxHome       = homeBehind("lax", testnet.LaxNAT)
	twoRouterHome = site{"lax, and a second", func(in *sealedInternet) *testnet.Host { return in.BehindTwo(testnet.LaxNAT) }}
	changingHome  = homeBehind("changes the port", testnet.ChangingNAT)
	symmetricHome = homeBehind("symmetric", testnet.CarrierNAT)
)

// meet returns a host and the guest that it has just given its code.
func (in *sealedInternet) meet(seconds int, hostAt, guestAt *testnet.Host) (host, guest *testnet.Process) {
	host = in.play(hostAt, seconds, "host")
	return host, in.play(guestAt, seconds, "join", host.Wait("joined").Text("code"), "--wait", "1m")
}

func TestHolesArePunchedThroughRouters(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*testing.T){}
	for _, c := range []struct {
		by          string
		internet    func(*testing.T) *sealedInternet
		host, guest site
	}{
		{"Mainline", withMainline, laxHome, twoRouterHome},
		{"Mainline", withMainline, symmetricHome, strictHome},
		{"a relay", withOwnRelay, laxHome, changingHome},
		{"a relay", withOwnRelay, strictHome, symmetricHome},
	} {
		cases[fmt.Sprintf("%s with %s by %s", c.host.name, c.guest.name, c.by)] = func(t *testing.T) {
			in := c.internet(t)
			host := in.start(c.host.build(in), "host", "--players", "3")
			guest := in.start(c.guest.build(in), "join", host.Wait("joined").Text("code"), "--wait", "100s")
			awaitPath(host, "QUIC")
			awaitPath(guest, "QUIC")
		}
	}
	runAtOnce(t, cases)
}

func TestPlayerWhoseAddressChangesIsSeatedAgain(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*testing.T){}
	for name, internet := range map[string]func(*testing.T) *sealedInternet{"Mainline": withMainline, "a public relay": withPublicServer} {
		cases["by "+name] = func(t *testing.T) {
			in := internet(t)
			machine, router := in.Behind(testnet.HomeNAT)
			host := in.start(in.behind(testnet.LaxNAT), "host", "--bot", "1")
			guest := in.start(machine, "join", host.Wait("joined").Text("code"), "--bot", "2", "--wait", "1m")
			host.Wait("start")
			guest.Wait("start")
			awaitPath(host, "QUIC")
			moved := time.Now()
			in.Move(router)
			back := awaitReturn(t, host, moved)
			t.Logf("back in the seat after %.1f s", back.Sub(moved).Seconds())
			if *routerTable && back.Sub(moved) > 10*time.Second {
				t.Error("that is over 10 s")
			}
		}
	}
	runAtOnce(t, cases)
}

// awaitReturn returns when a player that was cut off played again: when it got its seat back,
// or its direct path if that came before the seat was lost. A return that is sooner than the
// timeout may pass with no event, and then counts as the timeout.
func awaitReturn(t *testing.T, host *testnet.Process, since time.Time) time.Time {
	t.Helper()
	const timeout = 3 * time.Second
	for ; time.Since(since) < host.Patience; time.Sleep(100 * time.Millisecond) {
		var back time.Time
		dropped, cut := false, false
		for _, e := range host.Events("path", "seat") {
			cut = cut || e.At.After(since)
			switch {
			case e.At.Before(since):
			case e.Name == "seat" && !e.Bool("playing"):
				dropped, back = true, time.Time{}
			case e.Name == "seat" || !dropped && e.Text("path") == "QUIC":
				back = e.At
			}
		}
		if !cut && time.Since(since) > 2*timeout {
			return since.Add(timeout)
		}
		if !back.IsZero() && time.Since(back) > time.Second { // in which a drop that is under way is told
			return back
		}
	}
	t.Fatal("the player did not come back")
	return time.Time{}
}

func TestTwoSymmetricRouters(t *testing.T) {
	t.Parallel()
	const seconds = 2
	// befriend makes two machines friends, and leaves the second one running.
	befriend := func(in *sealedInternet, own, friends *testnet.Host) {
		friend := in.start(friends, "rooms", "--wait", "3m")
		in.start(own, "rooms", "--wait", "2s", "--peer", friend.Wait("ready").Text("contact")).ExitStatus()
	}
	cases := map[string]func(*testing.T){}
	for i, side := range []string{"host", "guest"} {
		cases["a friend of the "+side+" carries the room"] = func(t *testing.T) {
			in := withMainline(t)
			machines := []*testnet.Host{in.behind(testnet.CarrierNAT), in.behind(testnet.CarrierNAT)}
			befriend(in, machines[i], in.Server())
			host, guest := in.meet(seconds, machines[0], machines[1])
			t.Logf("relayed after %.1f s", awaitPath(guest, "relayed").At.Sub(guest.Wait("ready").At).Seconds())
			in.finish(seconds, host, guest)
		}
	}
	for name, role := range map[string][]string{"player": {"--frames", "120", "--bot", "9"}, "watcher": {"--watch"}} {
		cases["a "+name+" carries the room"] = func(t *testing.T) {
			in := withMainline(t)
			host := in.play(in.behind(testnet.CarrierNAT), seconds, "host", "--players", map[string]string{"player": "3", "watcher": "2"}[name])
			code := host.Wait("joined").Text("code")
			in.start(in.Server(), append([]string{"join", code, "--wait", "1m"}, role...)...).Wait("joined")
			in.finish(seconds, host, in.play(in.behind(testnet.CarrierNAT), seconds, "join", code, "--wait", "1m"))
		}
	}
	cases["with nobody else both are told what to do"] = func(t *testing.T) {
		in := withMainline(t)
		host, guest := in.meet(seconds, in.behind(testnet.CarrierNAT), in.behind(testnet.CarrierNAT))
		status, began := guest.ExitStatus(), guest.Wait("ready").At
		t.Logf("the guest is told after %.1f s: %s", time.Since(began).Seconds(), guest.Stderr())
		warning := host.Wait("warning")
		t.Logf("the host is told after %.1f s", warning.At.Sub(began).Seconds())
		for _, text := range []string{guest.Stderr(), warning.Text("text")} {
			if status != exitFailed || !strings.Contains(text, "symmetric NAT") || !strings.Contains(text, "forward UDP port 44900") {
				t.Errorf("the guest's status is %d, and one is told %q", status, text)
			}
		}
	}
	runAtOnce(t, cases)
}

// TestRouterTable prints the tables of docs/reference/network.md.
func TestRouterTable(t *testing.T) {
	if !*routerTable {
		t.Skip("on request: give -routers, and some minutes")
	}
	homes := []site{openHome, mappedHome, strictHome, laxHome, twoRouterHome, changingHome, symmetricHome}
	for _, way := range []struct {
		name     string
		internet func(*testing.T) *sealedInternet
	}{{"Mainline", withMainline}, {"relay", withOwnRelay}} {
		table := "| Host; guest |"
		for _, guest := range homes {
			table += " " + guest.name + " |"
		}
		table += "\n|" + strings.Repeat(" --- |", len(homes)+1)
		for _, host := range homes {
			table += "\n| " + host.name + " |"
			for _, guest := range homes {
				cell := "not run"
				t.Run(fmt.Sprintf("%s/%s/%s", way.name, host.name, guest.name), func(t *testing.T) {
					cell = "failed"
					cell = timePath(way.internet(t), host, guest)
				})
				table += " " + cell + " |"
			}
		}
		fmt.Printf("Meeting by %s:\n\n%s\n\n", way.name, table)
	}
}

// timePath returns the best path that a pair finds, and when, from the guest's start.
func timePath(in *sealedInternet, hostHome, guestHome site) string {
	const readOut, patience = time.Second, 15 * time.Second
	hostAt, guestAt := hostHome.build(in), guestHome.build(in)
	code := in.start(hostAt, "host", "--players", "3").Wait("joined").Text("code")
	time.Sleep(readOut)
	began := time.Now()
	guest := in.start(guestAt, "join", code)
	best := "nothing"
	for ; time.Since(began) < patience; time.Sleep(50 * time.Millisecond) {
		for _, e := range guest.Events("path") {
			best = fmt.Sprintf("%s, %.1f s", e.Text("path"), e.At.Sub(began).Seconds())
			if e.Text("path") == "QUIC" {
				return best
			}
		}
		if strings.Contains(guest.Stderr(), "cannot be reached") {
			return fmt.Sprintf("told why, %.1f s", time.Since(began).Seconds())
		}
	}
	return best
}
