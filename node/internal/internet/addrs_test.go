package internet

import (
	"net/netip"
	"os/exec"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testidentify"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/node/internal/punch"
)

// A friend who has only IPv4 can punch a hole only at an IPv4 address.
func TestNodeLearnsBothKindsOfItsAddress(t *testing.T) {
	t.Parallel()
	if !testnet.InsideOffline(t) {
		return
	}
	// These are as in testnet's internet. Without nodad, the second cannot be bound at once.
	must(t, exec.CommandContext(t.Context(), "ip", "address", "add", "11.77.0.1", "dev", "lo").Run())
	must(t, exec.CommandContext(t.Context(), "ip", "address", "add", "3fff::1", "dev", "lo", "nodad").Run())
	listen := []string{"/ip4/11.77.0.1/udp/0/quic-v1", "/ip6/3fff::1/udp/0/quic-v1"}
	server, err := Serve(ServerConfig{Listen: listen})
	must(t, err)
	defer server.Close()
	relay := server.transport.Host()
	testidentify.Await(t, relay)
	o := startOnlineOn(t, listen, Config{Relays: []string{relay.Addrs()[1].String() + "/p2p/" + relay.ID().String()}})
	eventually(t, "a reservation, over IPv6", func() bool { return len(o.Status().SeenAt) > 0 })
	eventually(t, "both addresses", func() bool {
		o.Locate(t.Context())
		return len(o.Status().SeenAt) == len(ipVersions)
	})
}

func TestRouterIsJudgedByWhatRelaysSee(t *testing.T) {
	at := func(ports ...uint16) (all []netip.AddrPort) {
		for _, port := range ports {
			all = append(all, netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), port))
		}
		return all
	}
	for name, c := range map[string]struct {
		seen, mapped []netip.AddrPort
		port         uint16
		router       punch.Router
	}{
		"one sees another port":      {at(7), nil, 7, punch.Unknown},
		"two see the same":           {at(7, 7), nil, 7, punch.Steady},
		"two differ":                 {at(7, 8), nil, 7, punch.Symmetric},
		"one of two sees its own":    {at(7, 44900), nil, 44900, punch.Steady},
		"a port is mapped":           {at(7, 8), at(9), 9, punch.Steady},
		"mapped by the inner router": {at(7, 8), []netip.AddrPort{netip.MustParseAddrPort("100.64.0.1:9")}, 7, punch.Symmetric},
	} {
		if got := judgeRouter(c.seen, c.mapped, at(44900)); got != (punch.End{At: at(c.port)[0], Router: c.router}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
