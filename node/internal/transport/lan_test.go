package transport

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// These tests run two processes with the default addresses, in namespaces.

const roleVariable = "NULLMODEM_TEST_MESH_PEER"

func TestMain(m *testing.M) {
	if other, ok := os.LookupEnv(roleVariable); ok {
		fmt.Fprintln(os.Stderr, runPeer(other))
		os.Exit(1)
	}
	m.Run()
}

// runPeer plays with the node that other describes, or else the first to call,
// until it is killed. It reports each spell of hearing, and each change of path.
func runPeer(other string) error {
	var friend atomic.Pointer[peer.ID]
	var heard atomic.Bool
	m, err := Start(Config{Receive: func(from peer.ID, _ []byte) {
		friend.Store(&from)
		heard.Store(true)
	}})
	if err != nil {
		return err
	}
	var info peer.AddrInfo
	if other != "" {
		if err := json.Unmarshal([]byte(other), &info); err != nil {
			return err
		}
		m.Learn(info)
		friend.Store(&info.ID)
	}
	self, err := json.Marshal(m.info())
	if err != nil {
		return err
	}
	out := json.NewEncoder(os.Stdout)
	err = out.Encode(map[string]any{"event": "ready", "self": string(self)})
	for last := p2p.None; err == nil; time.Sleep(frameTime) {
		to := friend.Load()
		if to == nil {
			continue
		}
		m.Send(*to, make([]byte, MaxDatagram))
		if path, fresh := m.Path(*to), heard.Swap(false); path != last && (fresh || path == p2p.None) {
			last = path
			err = out.Encode(map[string]any{"event": "path", "path": path.String()})
		}
	}
	return err
}

type peers [2]*testnet.Process

func startPeers(t *testing.T, lan *testnet.Net) (p peers) {
	program, err := os.Executable()
	must(t, err)
	other := ""
	for i := range p {
		cmd := lan.Host(i).Command(program)
		cmd.Env = append(cmd.Environ(), roleVariable+"="+other)
		p[i] = testnet.Start(t, cmd)
		other = p[i].Wait("ready").Text("self")
	}
	return p
}

// after makes a change, and waits for both to have the path.
func (p peers) after(t *testing.T, change func(), path p2p.Path) {
	t.Helper()
	since := time.Now()
	change()
	p.await(t, path)
	t.Logf("%v after %v", path, time.Since(since).Round(time.Millisecond))
}

// await goes by each one's last report, since a stall may have brought the path about before the change did.
func (p peers) await(t *testing.T, path p2p.Path) {
	t.Helper()
	for _, process := range p {
		process.WaitFor("path", func(testnet.Event) bool {
			reports := process.Events("path")
			return reports[len(reports)-1].Text("path") == path.String()
		})
		if text := process.Stderr(); text != "" {
			t.Errorf("standard error: %s", text)
		}
	}
}

func TestSmallMTUKeepsDatagrams(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 2)
	lan.Host(0).IP("link set eth0 mtu 1280")
	lan.Host(1).IP("link set eth0 mtu 1280")
	startPeers(t, lan).await(t, p2p.QUIC)
}

func drop(t *testing.T, h *testnet.Host, packets string) {
	if _, err := exec.LookPath("nft"); err != nil {
		t.Skipf("needs nftables: %v", err)
	}
	h.Run("table inet t { chain in { type filter hook input priority 0; "+packets+" drop; }; }", "nft", "-f", "-")
}

// QUIC's first packets are lost without a word when the narrow hop is further on.
func TestSmallMTUOnTheWayFallsBackToTCP(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 2)
	drop(t, lan.Host(0), "meta l4proto udp meta length > 1280")
	drop(t, lan.Host(1), "meta l4proto udp meta length > 1280")
	startPeers(t, lan).await(t, p2p.TCP)
}

func TestBlockedUDPFallsBackToTCPAndReturns(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 2)
	lan.SetRoundTrip(2 * oneWay)
	p := startPeers(t, lan)
	p.await(t, p2p.QUIC)
	p.after(t, func() { drop(t, lan.Host(0), "meta l4proto udp") }, p2p.TCP)
	p.after(t, func() { lan.Cut(0) }, p2p.None)
	p.after(t, lan.Heal, p2p.TCP)
	p.after(t, func() { lan.Host(0).Run("", "nft", "flush", "ruleset") }, p2p.QUIC)
}

func TestChangeOfAddress(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 2)
	p := startPeers(t, lan)
	p.await(t, p2p.QUIC)
	p.after(t, func() { lan.Host(0).IP("addr flush dev eth0") }, p2p.None)
	p.after(t, func() { lan.Host(0).IP("addr add 10.77.0.200/24 dev eth0") }, p2p.QUIC)
}

func TestOnlyTheFirstNodeHasTheDefaultPort(t *testing.T) {
	if !testnet.Inside(t) {
		return
	}
	for _, want := range []int{2, 0} {
		addrs := startNode(t, nil).Addrs()
		if len(addrs) != 2 || strings.Count(fmt.Sprint(addrs), fmt.Sprint("/", p2p.DefaultPort)) != want {
			t.Errorf("addresses %v, want %d on the default port", addrs, want)
		}
	}
}

func TestLANPartyBehindOneAddress(t *testing.T) {
	if !testnet.Inside(t) {
		return
	}
	// In a namespace these use eth0's address, which unlike loopback is limited.
	hub := startNode(t, nil)
	for range 64 {
		guest := startNode(t, nil)
		guest.Learn(hub.info())
		guest.reach(t, hub, p2p.QUIC, 16)
	}
	if n := len(hub.swarm.Peers()); n != 64 {
		t.Errorf("%d peers are connected", n)
	}
}
