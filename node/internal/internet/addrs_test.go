package internet

import (
	"os/exec"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// A friend who has only IPv4 can punch a hole only at an IPv4 address.
func TestNodeLearnsBothKindsOfItsAddress(t *testing.T) {
	t.Parallel()
	if !testnet.InsideOffline(t) {
		return
	}
	for _, public := range []string{"11.77.0.1", "3fff::1"} { // as in testnet's internet
		must(t, exec.CommandContext(t.Context(), "ip", "address", "add", public, "dev", "lo").Run())
	}
	listen := []string{"/ip4/11.77.0.1/udp/0/quic-v1", "/ip6/3fff::1/udp/0/quic-v1"}
	server, err := Serve(ServerConfig{Listen: listen})
	must(t, err)
	defer server.Close()
	relay := server.transport.Host()
	o := startOnlineOn(t, listen, Config{Relays: []string{relay.Addrs()[1].String() + "/p2p/" + relay.ID().String()}})
	eventually(t, "a reservation, over IPv6", func() bool { return len(o.Status().SeenAt) > 0 })
	eventually(t, "both addresses", func() bool {
		o.Locate(t.Context())
		return len(o.Status().SeenAt) == len(ipVersions)
	})
}
