package testnet

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Internet is a router with networks behind it, and no way out. Its IPv4 addresses
// are in 11.77.0.0/16, because libp2p and miniupnpd refuse every range that is set
// aside for tests. They exist only in its namespaces.
type Internet struct {
	t     testing.TB
	core  *Host
	sites int
}

// NAT is a kind of router.
type NAT int

// The kinds of router. Each but LaxNAT drops whatever it has not been asked for.
const (
	// HomeNAT keeps a socket's port whomever it sends to, so holes can be punched.
	HomeNAT NAT = iota
	// CarrierNAT picks a random port for each destination.
	CarrierNAT
	// MappingNAT is a CarrierNAT that also forwards ports on request, by UPnP.
	MappingNAT
	// PMPNAT does that by NAT-PMP.
	PMPNAT
	// Firewall6 has only IPv6, which it does not translate.
	Firewall6
	// LaxNAT is a HomeNAT that takes in unasked packets itself. It remembers each, and then
	// gives its host another port toward the sender.
	LaxNAT
	// ChangingNAT gives a socket another port, but the same one whomever it sends to.
	ChangingNAT
)

// NewInternet makes an internet with nothing on it.
func NewInternet(t testing.TB) *Internet {
	t.Helper()
	return &Internet{t: t, core: newRouter(t)}
}

func newRouter(t testing.TB) *Host {
	t.Helper()
	h := Offline(t)
	if _, err := exec.LookPath("nft"); err != nil {
		t.Skipf("the test internet needs nftables: %v", err)
	}
	h.name = "router"
	h.set("ipv4/ip_forward", "1")
	h.set("ipv6/conf/all/forwarding", "1")
	// Otherwise a new interface is of no use to IPv6 for a second or two.
	h.set("ipv6/conf/default/accept_dad", "0")
	return h
}

// set changes one of the namespace's own settings under /proc/sys/net.
func (h *Host) set(name, value string) {
	h.t.Helper()
	var err error
	h.Do(func() { err = os.WriteFile("/proc/sys/net/"+name, []byte(value), 0) })
	if err != nil {
		h.t.Fatalf("setting %s on %s: %v", name, h.name, err)
	}
}

// wire joins a host's eth0 to a device of its router, on networks that are given
// less their last digit. The router is 1 and the host 2.
func wire(router *Host, device string, h *Host, networks ...string) {
	h.t.Helper()
	h.set("ipv6/conf/default/accept_dad", "0")
	above := []string{fmt.Sprintf("link add %s up type veth peer name eth0 netns %s", device, h.Namespace())}
	below := []string{"link set eth0 up"}
	for _, network := range networks {
		size := "/24"
		if strings.Contains(network, ":") {
			size = "/64"
		}
		above = append(above, "address add "+network+"1"+size+" dev "+device)
		below = append(below, "address add "+network+"2"+size+" dev eth0", "route add default via "+network+"1")
	}
	router.IP(above...)
	h.IP(below...)
	h.addr = netip.MustParseAddr(networks[0] + "2")
}

// attach gives a host public addresses, on networks that it shares with nobody.
func (in *Internet) attach(h *Host) (site int) {
	in.sites++
	site = in.sites
	wire(in.core, fmt.Sprint("site", site), h, fmt.Sprintf("11.77.%d.", site), fmt.Sprintf("3fff:%d::", site))
	return site
}

// Server adds a host that anybody can reach, over IPv4 and IPv6.
func (in *Internet) Server() *Host {
	in.t.Helper()
	h := Offline(in.t)
	h.name = fmt.Sprint("p", in.attach(h))
	return h
}

// Behind adds a router with one host behind it.
func (in *Internet) Behind(kind NAT) (host, router *Host) {
	in.t.Helper()
	host, router = Offline(in.t), newRouter(in.t)
	in.route(router, host, kind, in.attach(router))
	return host, router
}

// BehindTwo is like Behind, with a HomeNAT between the router and the host.
func (in *Internet) BehindTwo(kind NAT) (host *Host) {
	in.t.Helper()
	const innerSite = 250
	outer, inner, host := newRouter(in.t), newRouter(in.t), Offline(in.t)
	in.route(outer, inner, kind, in.attach(outer))
	in.route(inner, host, HomeNAT, innerSite)
	host.name = inner.name
	return host
}

// route puts a host behind a router of that kind.
func (in *Internet) route(router, host *Host, kind NAT, site int) {
	in.t.Helper()
	host.name = fmt.Sprint("p", site)
	if kind == Firewall6 {
		lan := fmt.Sprintf("3fff:%d:1::", site)
		wire(router, "lan", host, lan)
		in.core.IP(fmt.Sprintf("route add %s/64 via 3fff:%d::2", lan, site))
	} else {
		wire(router, "lan", host, fmt.Sprintf("192.168.%d.", site))
	}
	unasked, ports := "drop", ""
	switch kind {
	case CarrierNAT, MappingNAT, PMPNAT:
		ports = "fully-random"
	case ChangingNAT:
		ports = "to :61000-65000" // above any that a socket has
	case LaxNAT:
		unasked = "accept"
	}
	router.Run(fmt.Sprintf(routerRules, unasked, ports), "nft", "-f", "-")
	switch kind {
	case MappingNAT:
		in.mapPorts(router, "enable_upnp=yes\nenable_natpmp=no\n", "HTTP listening")
	case PMPNAT:
		in.mapPorts(router, "enable_upnp=no\nenable_natpmp=yes\n", "Listening for NAT-PMP")
	}
}

// Move gives a router that Behind has returned another outside IPv4 address.
func (in *Internet) Move(router *Host) {
	in.t.Helper()
	old := router.addr
	router.addr = old.Next()
	gateway := netip.PrefixFrom(old, 24).Masked().Addr().Next()
	router.IP(fmt.Sprintf("address del %s/24 dev eth0", old), fmt.Sprintf("address add %s/24 dev eth0", router.addr),
		"route replace default via "+gateway.String())
	// The kernel drops the old address's mappings only some time later, and may miss busy ones.
	var err error
	router.Do(func() { err = forgetFlows() })
	if err != nil {
		in.t.Fatal("cannot empty the router's table:", err)
	}
}

// Beside adds a second host to the IPv4 LAN of one that Behind has just returned.
func (in *Internet) Beside(first, router *Host) *Host {
	in.t.Helper()
	h, gateway := Offline(in.t), first.addr.Prev()
	h.name, h.addr = first.name+"b", first.addr.Next()
	router.IP("address flush dev lan", "link set lan down", "link set lan name port0 up", "link add lan up type bridge mcast_snooping 0",
		"link add port1 up type veth peer name eth0 netns "+h.Namespace(), "link set port0 master lan", "link set port1 master lan",
		fmt.Sprintf("address add %s/24 dev lan", gateway))
	h.IP("link set eth0 up", fmt.Sprintf("address add %s/24 dev eth0", h.addr), "route add default via "+gateway.String())
	// Where bridged frames pass the firewall, they must not count as forwarded.
	router.Do(func() {
		for _, name := range []string{"iptables", "ip6tables"} {
			_ = os.WriteFile("/proc/sys/net/bridge/bridge-nf-call-"+name, []byte("0"), 0) // absent where they do not
		}
	})
	return h
}

// The empty chains are miniupnpd's.
const routerRules = `
table inet filter {
	chain miniupnpd {
	}
	chain prerouting_miniupnpd {
	}
	chain postrouting_miniupnpd {
	}
	chain input {
		type filter hook input priority filter
		iifname eth0 meta l4proto { tcp, udp } %s
	}
	chain forward {
		type filter hook forward priority filter; policy drop
		iifname lan accept
		ct state established,related accept
		jump miniupnpd
	}
	chain prerouting {
		type nat hook prerouting priority dstnat
		jump prerouting_miniupnpd
	}
	chain postrouting {
		type nat hook postrouting priority srcnat
		jump postrouting_miniupnpd
		oifname eth0 meta nfproto ipv4 meta l4proto { tcp, udp } masquerade %s
	}
}`

const mapperSettings = `ext_ifname=eth0
listening_ip=lan
secure_mode=yes
uuid=00000000-0000-4000-8000-000000000001
upnp_table_name=filter
upnp_nat_table_name=filter
allow 1024-65535 192.168.0.0/16 1024-65535
`

func (in *Internet) mapPorts(router *Host, protocols, listening string) {
	t := in.t
	t.Helper()
	if _, err := exec.LookPath("miniupnpd"); err != nil {
		t.Skipf("a router that maps ports needs miniupnpd-nftables: %v", err)
	}
	settings := filepath.Join(router.home, "miniupnpd.conf")
	if err := os.WriteFile(settings, []byte(protocols+mapperSettings), 0o600); err != nil {
		t.Fatal(err)
	}
	// It logs to standard error, and says where it listens once it does.
	p := Start(t, router.Command("miniupnpd", "-d", "-f", settings, "-P", filepath.Join(router.home, "pid")))
	p.waitForStderr(listening)
}

func (p *Process) waitForStderr(text string) {
	p.t.Helper()
	for timeout := time.After(patience); !strings.Contains(p.Stderr(), text); {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-p.exited:
			p.t.Fatalf("%v ended without saying %q: %s", p.cmd, text, p.Stderr())
		case <-timeout:
			p.t.Fatalf("%v did not say %q in %v", p.cmd, text, patience)
		}
	}
}
