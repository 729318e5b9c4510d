package doctor

import (
	"errors"
	"io/fs"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/node"
)

func atHome() Facts {
	return Facts{
		System: "linux", Program: `C:\Games\nullmodem.exe`, Port: 44900, Config: Config{Lobby: "127.0.0.1:45000"}, Outward: netip.MustParseAddr("192.168.1.7"),
		Interfaces: []Interface{{
			Name: "wlan0", Prefixes: prefixes("192.168.1.7/24"), MTU: 1500, Multicast: true, Asked: true, Echo: true, Devices: 2,
		}},
	}
}

func prefixes(text string) []netip.Prefix { return []netip.Prefix{netip.MustParsePrefix(text)} }

func at(text string) []netip.AddrPort { return []netip.AddrPort{netip.MustParseAddrPort(text)} }

func TestFindings(t *testing.T) {
	walled := func(system, firewall string) func(*Facts) {
		return func(f *Facts) {
			f.System, f.Firewall, f.Interfaces[0].Echo, f.Interfaces[0].Devices = system, firewall, false, 0
		}
	}
	lobbyTaken := func(system string) func(*Facts) {
		return func(f *Facts) { f.System, f.LobbyErr = system, errors.New("in use") }
	}
	addressed := func(prefix string) func(*Facts) {
		return func(f *Facts) {
			f.Interfaces[0].Prefixes, f.Outward = prefixes(prefix), netip.Addr{}
			if ip := f.Interfaces[0].Prefixes[0].Addr(); ip.Is4() {
				f.Outward = ip
			}
		}
	}
	online := func(in node.Network) func(*Facts) { return func(f *Facts) { f.Internet = &in } }
	outside := at("203.0.113.5:44900")
	meeting := node.Mainline{Used: true, Nodes: 9, SeenAt: outside[0], Published: true}
	symmetric := node.Mainline{Used: true, Nodes: 9, SeenAt: outside[0], Symmetric: true}
	for _, c := range []struct {
		check  string
		change func(*Facts)
		status Status
		says   string
	}{
		{"interfaces", func(*Facts) {}, OK, "wlan0 has 192.168.1.7/24"},
		{"interfaces", func(f *Facts) { f.Interfaces = nil }, Problem, "no network"},
		{"interfaces", addressed("169.254.3.4/16"), Note, "No router"},
		{"interfaces", func(f *Facts) { f.Interfaces[0].MTU = 1280 }, OK, "MTU of 1280"},
		{"interfaces", func(f *Facts) { f.Interfaces[0].MTU = 1200 }, Note, "use TCP"},
		{"port", func(f *Facts) { f.PortTaken = true }, Note, "ss -tulpn sport = :44900"},
		{"multicast", func(*Facts) {}, OK, "hears 2 other devices"},
		{"multicast", func(f *Facts) { f.Interfaces[0].Devices = 0 }, Note, "client isolation"},
		{"multicast", func(f *Facts) { f.Interfaces[0].Multicast = false }, Note, "VPN"},
		{"multicast", func(f *Facts) { f.MDNSErr = errors.New("port in use") }, Problem, "port in use"},
		{"multicast", func(f *Facts) { f.System, f.MDNSErr = "darwin", fs.ErrPermission }, Problem, "off the local network"},
		{"multicast", func(f *Facts) { f.NoMDNS = true }, Note, "join 192.168.1.7"},
		{"multicast", func(f *Facts) { f.Peers = []node.Peer{{Shares: true}} }, OK, "1 other node."},
		{"multicast", func(f *Facts) { f.Peers = []node.Peer{{Err: errors.New("update this one")}} }, Problem, "update this one"},
		{"multicast", walled("linux", "ufw"), Problem, "ufw allow 5353/udp"},
		{"multicast", walled("linux", "firewall-cmd"), Problem, "--add-port=44900/udp --add-port=44900/tcp"},
		{"multicast", walled("linux", "nft"), Problem, "UDP 5353 and 44900 and TCP 44900"},
		{"multicast", walled("linux", ""), Problem, "UDP 5353 and 44900 and TCP 44900"},
		{"multicast", walled("darwin", ""), Problem, "Local Network"},
		{"multicast", walled("windows", ""), Problem, `program="C:\Games\nullmodem.exe"`},
		{"mainline", func(*Facts) {}, Note, "doctor --internet"},
		{"mainline", online(node.Network{}), OK, "not used"},
		{"mainline", online(node.Network{Mainline: node.Mainline{Used: true}}), Problem, "block UDP"},
		{"mainline", online(node.Network{Servers: 3, Mainline: node.Mainline{Used: true}}), Note, "block UDP"},
		{"mainline", online(node.Network{Servers: 1, Mainline: node.Mainline{Used: true, Nodes: 1}}), Problem, "where it sees"},
		{"mainline", online(node.Network{Servers: 9, Mainline: symmetric}), Problem, "none has stored"},
		{"mainline", online(node.Network{Servers: 9, Mainline: meeting}), OK, "9 nodes"},
		{"dht", online(node.Network{Servers: 12, Mainline: meeting}), OK, "3 servers of IPFS's"},
		{"dht", online(node.Network{Servers: 9, Mainline: meeting}), OK, "none is needed"},
		{"dht", online(node.Network{}), Problem, "No server"},
		{"dht", func(f *Facts) { f.Internet, f.NamedServers = &node.Network{}, true }, Problem, "--bootstrap"},
		{"nat", online(node.Network{Servers: 9, Mainline: meeting}), OK, "seen at 203.0.113.5:44900"},
		{"nat", online(node.Network{Servers: 9, Mainline: symmetric}), Note, "port 44900 to 192.168.1.7"},
		{"nat", online(node.Network{Servers: 9, Mainline: symmetric, Mapped: outside}), OK, "can be punched"},
		{"relays", online(node.Network{Servers: 9, Mainline: meeting}), OK, "needs none"},
		{"nat", func(*Facts) {}, Note, "private address"},
		{"nat", addressed("100.70.0.1/10"), Note, "provider's NAT"},
		{"nat", addressed("203.0.113.5/24"), OK, "needs no NAT"},
		{"nat", addressed("2001:db8::5/64"), Note, "public IPv6"},
		{"nat", addressed("fd00::5/64"), Note, "no route"},
		{"nat", online(node.Network{}), Problem, "No node on the internet"},
		{"nat", online(node.Network{Servers: 3}), Note, "longer --wait"},
		{"nat", online(node.Network{Servers: 3, SeenAt: outside}), OK, "A hole can be punched"},
		{"nat", online(node.Network{Servers: 3, SeenAt: at("192.168.1.7:44900")}), Note, "no NAT"},
		{"nat", online(node.Network{Servers: 3, SeenAt: outside, Reachable: outside}), OK, "203.0.113.5:44900"},
		{"mapping", func(*Facts) {}, Note, "doctor --internet"},
		{"mapping", online(node.Network{}), Note, "UPnP"},
		{"mapping", online(node.Network{Mapped: outside}), OK, "203.0.113.5:44900"},
		{"mapping", online(node.Network{Mapped: at("100.70.0.1:44900")}), Note, "another NAT"},
		{"mapping", online(node.Network{Reachable: outside}), OK, "none needs"},
		{"relays", func(*Facts) {}, Note, "doctor --internet"},
		{"relays", online(node.Network{}), Problem, "nullmodem relay"},
		{"relays", func(f *Facts) { f.Internet, f.NamedRelays = &node.Network{}, true }, Problem, "/p2p/"},
		{"relays", online(node.Network{Relays: 2, LimitedRelays: 2}), OK, "not for a match"},
		{"relays", online(node.Network{Relays: 2, LimitedRelays: 1}), OK, "1 relay, fit for a match"},
		{"nat", online(node.Network{Servers: 3, SeenAt: append(at("203.0.113.5:1025"), outside...)}), Note, "symmetric"},
		{"relays", online(node.Network{Reachable: outside}), OK, "needs no relay"},
		{"cores", func(*Facts) {}, Note, "For the NES, get Nestopia: nullmodem cores get nestopia"},
		{"cores", func(f *Facts) { f.Cores = []libretro.Core{{Name: "Mesen", Extensions: []string{"nes"}}} }, OK, "1 core: NES on Mesen"},
		{"lobby", func(*Facts) {}, OK, "127.0.0.1:45000 is free"},
		{"lobby", func(f *Facts) { f.Lobby = "" }, OK, "off"},
		{"lobby", func(f *Facts) { f.ProbeErr = errors.New("in use") }, Note, "ws://127.0.0.1:45000"},
		{"lobby", lobbyTaken("windows"), Note, "findstr :45000"},
		{"lobby", lobbyTaken("darwin"), Note, "lsof -nP -i :45000"},
	} {
		facts := atHome()
		c.change(&facts)
		findings := facts.Findings()
		if !slices.ContainsFunc(findings, func(f Finding) bool {
			return f.Check == c.check && f.Status == c.status && strings.Contains(f.Text+strings.Join(f.Advice, "\n"), c.says)
		}) {
			t.Errorf("want %s to be %s and say %q; got %q", c.check, c.status, c.says, findings)
		}
		checks := map[string]bool{}
		for _, f := range findings {
			if checks[f.Check] = true; f.Status != OK && len(f.Advice) == 0 {
				t.Errorf("no advice comes with %q", f)
			}
		}
		if len(checks) != 10 {
			t.Errorf("some check found nothing: %q", findings)
		}
	}
}
