package doctor

import (
	"context"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/node"
)

// probePort is where N64 frontends broadcast for a lobby.
const probePort = 45000

// Config says what to examine.
type Config struct {
	// Wait is how long the network gets to answer.
	Wait time.Duration
	// NoMDNS leaves multicast untried.
	NoMDNS bool
	// UsualPort says that the node was given no address to listen on.
	UsualPort bool
	// NamedRelays says that it was given relays, NamedServers relays or bootstrap nodes, and
	// NamedMainline routers of a Mainline DHT.
	NamedRelays, NamedServers, NamedMainline bool
	// Lobby is the legacy lobby's address, or empty if it is off.
	Lobby string
	// CoreDir is the home folder's folder of cores.
	CoreDir string
}

// Examine watches a node that has just started, until config.Wait has passed or
// ctx ends. Of its own it sends only one mDNS question on each interface.
func Examine(ctx context.Context, n *node.Node, config Config) Facts {
	ctx, cancel := context.WithTimeout(ctx, config.Wait)
	defer cancel()
	f := Facts{System: runtime.GOOS, Config: config, Interfaces: interfaces(), Outward: p2p.Outward()}
	f.Program, _ = os.Executable() // only for advice
	if i := slices.IndexFunc(firewalls, installed); i >= 0 {
		f.Firewall = firewalls[i]
	}
	var group sync.WaitGroup
	for i := range f.Interfaces {
		if !config.NoMDNS {
			group.Go(func() { f.Interfaces[i].listen(ctx) })
		}
	}
	f.Cores = libretro.Cores(config.CoreDir)
	f.tryLobby()
	<-ctx.Done()
	group.Wait()

	network := n.Network()
	f.Port, f.MDNSErr = network.Port, network.MDNSErr
	f.PortTaken = config.UsualPort && f.Port != discovery.DefaultPort
	if f.PortTaken {
		f.Port = discovery.DefaultPort // which is the one to open in a firewall
	}
	f.Peers = slices.DeleteFunc(n.Peers(), func(p node.Peer) bool { return !p.Shares && p.Err == nil })
	if n.Internet() {
		f.Internet = &network
	}
	return f
}

// installed also looks where Debian keeps what only root has on its path.
func installed(command string) bool {
	_, onPath := exec.LookPath(command)
	_, forRoot := exec.LookPath("/usr/sbin/" + command)
	return onPath == nil || forRoot == nil
}

func interfaces() (described []Interface) {
	all, _ := net.Interfaces() // a machine that will not say has no network that a node can use
	const working = net.FlagUp | net.FlagRunning
	for _, device := range all {
		ifi := Interface{device: &device, Name: device.Name, MTU: device.MTU, Multicast: device.Flags&net.FlagMulticast != 0}
		addrs, _ := device.Addrs() // fails if the interface has just gone
		for _, addr := range addrs {
			// libp2p dials no link-local IPv6 address.
			if p, err := netip.ParsePrefix(addr.String()); err == nil && (p.Addr().Is4() || !p.Addr().IsLinkLocalUnicast()) {
				ifi.Prefixes = append(ifi.Prefixes, p)
			}
		}
		if device.Flags&(working|net.FlagLoopback) == working && len(ifi.Prefixes) > 0 {
			described = append(described, ifi)
		}
	}
	return described
}

func (f *Facts) tryLobby() {
	if f.Lobby == "" {
		return
	}
	f.LobbyErr = closeIfOpened(net.Listen("tcp", f.Lobby))
	// A lobby on port 0 answers no broadcasts.
	if _, port, _ := net.SplitHostPort(f.Lobby); port != "0" {
		f.ProbeErr = closeIfOpened(net.ListenUDP("udp4", &net.UDPAddr{Port: probePort}))
	}
}

func closeIfOpened(socket io.Closer, err error) error {
	if err == nil {
		socket.Close()
	}
	return err
}
