package internet

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/libp2p/go-libp2p/core/host"

	"github.com/nullmodem-net/nullmodem/node/internal/transport"
)

// startPublic starts a node that takes a host of the test's for the public DHT's only bootstrap node.
func startPublic(t *testing.T, dir string, bootstrap host.Host) *online {
	t.Helper()
	n, err := New(Config{Dir: dir, Bootstrap: whole(bootstrap)})
	must(t, err)
	n.public = true
	m, err := transport.Start(transport.Config{Listen: onLoopback, Options: n.Options()})
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()); must(t, m.Close()) })
	must(t, n.Attach(m.Host()))
	must(t, n.Set(true))
	return n.online.Load()
}

func TestRememberedServersStandInForDeadBootstrapNodes(t *testing.T) {
	t.Parallel()
	dir, other := t.TempDir(), startServer(t).transport.Host()
	first := startPublic(t, dir, startServer(t).transport.Host())
	adopt(t, first, other)
	must(t, first.connect(t.Context(), other.ID()))
	must(t, first.Set(false))

	second := startPublic(t, dir, startHost(t)) // which is no server
	eventually(t, "the DHT is entered", func() bool { return second.dht.RoutingTable().Find(other.ID()) != "" })
	must(t, second.Set(false))

	group := startOnline(t, Config{Dir: dir, Relays: whole(startServer(t).transport.Host())})
	eventually(t, "the group's DHT is entered", func() bool { return group.Status().Relays > 0 })
	if len(group.host.Peerstore().Addrs(other.ID())) > 0 {
		t.Error("a group's node knows of a public server")
	}
}

func TestLaterFileOfServersIsLeftAlone(t *testing.T) {
	t.Parallel()
	path, later := filepath.Join(t.TempDir(), serversFile), `{"version": 2}`
	must(t, os.WriteFile(path, []byte(later), 0o600))
	o, other := startPublic(t, filepath.Dir(path), startHost(t)), startServer(t).transport.Host()
	adopt(t, o, other)
	must(t, o.connect(t.Context(), other.ID()))
	must(t, o.Set(false))
	if text, _ := os.ReadFile(path); string(text) != later {
		t.Errorf("it now holds %s", text)
	}
}

func FuzzParseServers(f *testing.F) {
	f.Add([]byte(`{"version": 1, "servers": ["/ip4/127.0.0.1/tcp/1` + someID + `", "` + someID + `", ""]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		servers, _ := parseServers(text)
		for i, p := range servers {
			if i == maxRemembered || len(p.Addrs) != 1 {
				t.Fatalf("got %v", servers)
			}
		}
	})
}
