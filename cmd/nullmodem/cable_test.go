package main

import (
	"context"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/link"
)

const emulatorsPage = "https://emulator.example"

// outsideEmulator is a console of the test's own, connected to a cable's port.
type outsideEmulator struct {
	console *ngpc.Console
	remote  *link.Remote
	arrived chan []byte
	send    func(message []byte) error
}

func connectEmulator(t *testing.T, h *testnet.Host, p *testnet.Process, cartridge []byte) *outsideEmulator {
	t.Helper()
	console, err := ngpc.New(ngpc.Config{Cartridge: cartridge})
	if err != nil {
		t.Fatal(err)
	}
	e := &outsideEmulator{console: console, remote: link.NewRemote(console.Port()), arrived: make(chan []byte, 4*testcarts.ExchangeBytes)}
	addr := p.Wait("port").Text("addr")
	scheme, hostPort, _ := strings.Cut(addr, "://")
	var conn net.Conn
	if h.Do(func() { conn, err = net.Dial("tcp", hostPort) }); err != nil {
		t.Fatal(err)
	}
	receive := func() ([]byte, error) {
		buf := make([]byte, 1+link.FIFOSize) // its first byte is the tag of data
		n, err := conn.Read(buf[1:])
		return buf[:1+n], err
	}
	e.send = func(message []byte) (err error) {
		if link.Tag(message[0]) == link.TagData {
			_, err = conn.Write(message[1:])
		}
		return err
	}
	if scheme == "tcp" {
		e.arrived <- link.Message{Tag: link.TagRTS, Ready: true}.Append(nil)
	} else {
		client := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}}
		options := &websocket.DialOptions{HTTPClient: client, HTTPHeader: http.Header{"Origin": {emulatorsPage}}}
		ws, _, err := websocket.Dial(t.Context(), addr, options) //nolint:bodyclose // Dial closes it
		if err != nil {
			t.Fatal(err)
		}
		receive = func() ([]byte, error) {
			_, message, err := ws.Read(t.Context())
			return message, err
		}
		e.send = func(message []byte) error { return ws.Write(t.Context(), websocket.MessageBinary, message) }
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for message, err := receive(); err == nil; message, err = receive() {
			e.arrived <- message
		}
	}()
	t.Cleanup(func() {
		conn.Close()
		<-ended
	})
	return e
}

// step runs a frame, and returns the work RAM.
func (e *outsideEmulator) step(t *testing.T) []byte {
	t.Helper()
	var err error
	for err == nil && len(e.arrived) > 0 {
		err = e.remote.Receive(<-e.arrived)
	}
	if err == nil {
		_, err = e.console.Step(nil, 0)
	}
	for message, ok := e.remote.Next(nil); ok && err == nil; message, ok = e.remote.Next(nil) {
		err = e.send(message)
	}
	if err != nil {
		t.Fatal(err)
	}
	ram, _ := e.console.RAM()
	return ram
}

func exchangeThroughPorts(t *testing.T, hosts [2]*testnet.Host, nodes [2]*testnet.Process) {
	t.Helper()
	a := connectEmulator(t, hosts[0], nodes[0], testcarts.Exchange(testcarts.BIOS, 0x11))
	b := connectEmulator(t, hosts[1], nodes[1], testcarts.Exchange(testcarts.Own, 0x77))
	frame := time.NewTicker(2 * time.Millisecond)
	defer frame.Stop()
	var rams [2][]byte
	for range 30_000 {
		<-frame.C
		if rams = [2][]byte{a.step(t), b.step(t)}; testcarts.ReadExchange(rams[0]).Done() && testcarts.ReadExchange(rams[1]).Done() {
			break
		}
	}
	wantExchanged(t, "through the ports", rams[:]...)
}

func startCable(h *testnet.Host, scheme string, flags ...string) *testnet.Process {
	return h.Nullmodem(append([]string{"cable", "den", "--port", scheme + "://127.0.0.1:0", "--origin", emulatorsPage, "--timeout", "1m"}, flags...)...)
}

func TestCablePortsCarryAGame(t *testing.T) {
	t.Parallel()
	for _, schemes := range [][2]string{{"tcp", "tcp"}, {"ws", "ws"}, {"tcp", "ws"}} {
		t.Run(schemes[0]+" to "+schemes[1], func(t *testing.T) {
			t.Parallel()
			hosts := [2]*testnet.Host{testnet.Loopback(t), testnet.Loopback(t)}
			first := startCable(hosts[0], schemes[0])
			first.Wait("joined")
			second := startCable(hosts[1], schemes[1], "--peer", first.Wait("ready").Text("contact"))
			first.Wait("cable")
			exchangeThroughPorts(t, hosts, [2]*testnet.Process{first, second})
		})
	}
}

func TestACableWithAPasswordLeadsToNoStranger(t *testing.T) {
	t.Parallel()
	stranger := startCable(testnet.Loopback(t), "tcp")
	stranger.Wait("joined")
	flags := []string{"--password", "swordfish", "--peer", stranger.Wait("ready").Text("contact")}
	hosts := [2]*testnet.Host{testnet.Loopback(t), testnet.Loopback(t)}
	first := startCable(hosts[0], "tcp", flags...)
	stranger.WaitFor("warning", func(e testnet.Event) bool { return strings.Contains(e.Text("text"), "--password") })
	second := startCable(hosts[1], "tcp", append(flags, "--peer", first.Wait("ready").Text("contact"))...)
	if got, want := first.Wait("cable").Text("id"), second.Wait("ready").Text("id"); got != want {
		t.Fatalf("the cable leads to %s, and the friend is %s", got, want)
	}
	exchangeThroughPorts(t, hosts, [2]*testnet.Process{first, second})
	if plugged := stranger.Events("cable"); len(plugged) > 0 {
		t.Errorf("the stranger reports %v", plugged[0].Fields)
	}
}

func TestTwoCablesThatStartTogetherMeet(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 2)
	hosts := [2]*testnet.Host{lan.Host(0), lan.Host(1)}
	nodes := [2]*testnet.Process{startCable(hosts[0], "tcp"), startCable(hosts[1], "tcp")}
	nodes[0].Wait("cable")
	exchangeThroughPorts(t, hosts, nodes)
}

func TestTwoCableRoomsOfOneNameBecomeOneAndOutlastARestart(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 2)
	hosts := [2]*testnet.Host{lan.Host(0), lan.Host(1)}
	// Apart, each is sure to open the room, as when both start at the same moment.
	lan.Cut(0)
	first := startCable(hosts[0], "tcp")
	peer := []string{"--peer", first.Wait("ready").Text("contact")}
	second := startCable(hosts[1], "ws", peer...)
	first.Wait("joined")
	second.Wait("joined")
	lan.Heal()
	first.Wait("cable")
	second.Wait("cable")
	second.Kill()
	second = startCable(hosts[1], "ws", peer...)
	second.Wait("cable")
	exchangeThroughPorts(t, hosts, [2]*testnet.Process{first, second})
}

func TestACableOpensNoRoomNamedAfterACode(t *testing.T) {
	t.Parallel()
	host := startCable(testnet.Loopback(t), "tcp")
	code := host.Wait("joined").Text("code")
	flags := []string{"cable", code, "--port", "tcp://127.0.0.1:0"}
	lost := testnet.Loopback(t).Nullmodem(append(flags, "--wait", "1s")...)
	if lost.ExitStatus() != 1 || !strings.Contains(lost.Stderr(), "that code") || len(lost.Events("joined")) > 0 {
		t.Errorf("a code that nobody has gave %q, after %d rooms", lost.Stderr(), len(lost.Events("joined")))
	}
	friend := testnet.Loopback(t).Nullmodem(append(flags, "--peer", host.Wait("ready").Text("contact"))...)
	if room := friend.Wait("joined").Text("room"); room != "den" {
		t.Errorf("the code led to the room %q", room)
	}
}
