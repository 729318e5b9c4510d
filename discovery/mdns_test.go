package discovery

import (
	"bufio"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p/core/network"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

var everywhere = []string{"/ip4/0.0.0.0/udp/0/quic-v1", "/ip4/0.0.0.0/tcp/0", "/ip6/::/udp/0/quic-v1"}

// roomVariable makes the test binary a node that advertises the room named, if
// any, and prints its listing whenever that changes. Only namespaces run it.
const roomVariable = "NULLMODEM_TEST_ROOM"

func TestMain(m *testing.M) {
	if room, ok := os.LookupEnv(roomVariable); ok {
		fmt.Fprintln(os.Stderr, runNode(room))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func runNode(room string) error {
	// libp2p's own limit, eight connections from one address, would count the killed nodes'.
	h, err := libp2p.New(libp2p.ListenAddrStrings(everywhere...), libp2p.ResourceManager(&network.NullResourceManager{}))
	if err != nil {
		return err
	}
	s, err := Start(h, Config{App: testApp, MDNS: true})
	if err == nil && room != "" {
		err = s.Advertise(Advert{Room: random(), Name: room})
	}
	for err == nil {
		changed := s.Changed()
		_, err = fmt.Println(strings.Join(names(s), " "))
		<-changed
	}
	return err
}

type nodeProcess struct {
	t   testing.TB
	cmd *exec.Cmd
	out *bufio.Scanner
}

func spawn(t testing.TB, on *testnet.Host, room string) *nodeProcess {
	self, err := os.Executable()
	check(t, err)
	p := &nodeProcess{t: t, cmd: on.Command(self)}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), roomVariable+"="+room), io.Discard
	out, err := p.cmd.StdoutPipe()
	check(t, err)
	p.out = bufio.NewScanner(out)
	check(t, p.cmd.Start())
	t.Cleanup(p.kill)
	return p
}

func (p *nodeProcess) kill() {
	_ = p.cmd.Process.Kill() // it may have been killed already
	_ = p.cmd.Wait()
}

func (p *nodeProcess) comesToList(want string) {
	p.t.Helper()
	defer time.AfterFunc(time.Minute, func() { _ = p.cmd.Process.Kill() }).Stop()
	for p.out.Scan() {
		if p.out.Text() == want {
			return
		}
	}
	p.t.Fatalf("the node never listed %q", want)
}

func TestMDNSOnAnOfflineMachine(t *testing.T) {
	t.Parallel()
	if !testnet.InsideOffline(t) {
		return
	}
	a := start(t, realHost(t, everywhere...), Config{MDNS: true})
	check(t, a.Advertise(den))
	other := start(t, realHost(t, everywhere...), Config{MDNS: true, App: "another game"})
	b := start(t, realHost(t, loopbackTCP), Config{MDNS: true})
	comesToList(t, b, "den")
	check(t, b.MDNSErr())

	// A peer is remembered, and needs no second announcement.
	check(t, b.host.Network().ClosePeer(a.host.ID()))
	check(t, a.Advertise(Advert{Room: 3, Name: "attic"}))
	comesToList(t, b, "attic", "den")
	if peers := other.host.Network().Peers(); len(peers) > 0 {
		t.Errorf("another app's node connected to %v", peers)
	}
}

func TestMDNSAcrossALAN(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]func(i int) []string{
		"behind a VPN that has the default route": func(i int) []string {
			return []string{
				"link add vpn0 type veth peer name vpn1", "link set vpn0 up", "link set vpn1 up",
				fmt.Sprintf("addr add 10.8.%d.2/24 dev vpn0", i), "route replace default dev vpn0",
			}
		},
		"with IPv6 alone": func(i int) []string {
			return []string{"-4 addr flush dev eth0", fmt.Sprintf("addr add fd77::%d/64 dev eth0 nodad", i+1)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lan := testnet.New(t, 2)
			for i := range 2 {
				lan.Host(i).Run("", "sh", "-c", "echo 0 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6")
				for _, line := range setup(i) {
					lan.Host(i).Run("", "ip", strings.Fields(line)...)
				}
			}
			a, b := spawn(t, lan.Host(0), "den"), spawn(t, lan.Host(1), "attic")
			a.comesToList("attic")
			b.comesToList("den")
		})
	}
}

func TestMDNSFollowsAnInterfaceThatComesAndChanges(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 3)
	laptop := lan.Host(0)
	laptop.IP("addr flush dev eth0", "link set eth0 down")
	lan.Host(2).IP("addr flush dev eth0", "addr add 192.168.5.2/24 dev eth0")
	lan.Break(0, 2)
	lan.Break(1, 2)
	spawn(t, lan.Host(1), "den")
	spawn(t, lan.Host(2), "attic")
	p := spawn(t, laptop, "")
	p.comesToList("")
	laptop.IP("link set eth0 up", fmt.Sprintf("addr add %s dev eth0", netip.PrefixFrom(laptop.Addr(), 24)))
	p.comesToList("den")
	lan.Heal()
	laptop.IP("addr add 192.168.5.1/24 dev eth0")
	p.comesToList("attic den")
}

// BenchmarkFirstListing times a new process, from its start until it lists a
// room that another machine on the LAN has open.
func BenchmarkFirstListing(b *testing.B) {
	lan := testnet.New(b, 2)
	spawn(b, lan.Host(0), "den").comesToList("")
	var times []time.Duration
	for b.Loop() {
		started := time.Now()
		p := spawn(b, lan.Host(1), "")
		p.comesToList("den")
		times = append(times, time.Since(started))
		p.kill()
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2].Milliseconds()), "median-ms")
	b.ReportMetric(float64(times[len(times)-1].Milliseconds()), "worst-ms")
}

// BenchmarkIdle measures a LAN of eight nodes, one of them with a room open,
// once all have met. An operation is 20 seconds, mDNS's period.
func BenchmarkIdle(b *testing.B) {
	const nodes = 8
	lan := testnet.New(b, nodes)
	processes := []*nodeProcess{spawn(b, lan.Host(0), "den")}
	for i := 1; i < nodes; i++ {
		processes = append(processes, spawn(b, lan.Host(i), ""))
		processes[i].comesToList("den")
	}
	time.Sleep(5 * time.Second) // until mDNS has stopped asking
	cpu := func(i int) (total time.Duration) {
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", processes[i].cmd.Process.Pid))
		check(b, err)
		for _, thread := range threads {
			text, err := os.ReadFile(thread)
			check(b, err)
			var ran time.Duration
			_, err = fmt.Sscan(string(text), &ran)
			check(b, err)
			total += ran
		}
		return total
	}
	spent, sent := []time.Duration{cpu(0), cpu(1)}, []int64{lan.Sent(0), lan.Sent(1)}
	for b.Loop() {
		time.Sleep(20 * time.Second)
	}
	for i, role := range []string{"host", "idler"} {
		b.ReportMetric(100*(cpu(i)-spent[i]).Seconds()/b.Elapsed().Seconds(), role+"-%core")
		b.ReportMetric(float64(lan.Sent(i)-sent[i])/b.Elapsed().Seconds(), role+"-B/s")
	}
}
