// Package publicserver stands in for a node of the public network, in a test's sealed
// internet: a server of the DHT, and a relay with libp2p's stock limits.
package publicserver

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p"
	dht "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

const variable = "NULLMODEM_TEST_PUBLIC_SERVER"

// The test's program doubles as the server. Its arguments are its IP address, whether
// it relays, and the addresses of other servers.
func init() {
	if os.Getenv(variable) == "" {
		return
	}
	ip, relays := os.Args[1], os.Args[2] == "true"
	var known []ma.Multiaddr
	for _, text := range os.Args[3:] {
		known = append(known, ma.StringCast(text))
	}
	others, err := peer.AddrInfosFromP2pAddrs(known...)
	if err != nil {
		panic(err)
	}
	h, err := libp2p.New(libp2p.EnableAutoNATv2(), libp2p.ListenAddrStrings("/ip4/"+ip+"/udp/4001/quic-v1", "/ip6/::/udp/4001/quic-v1"))
	if err == nil {
		_, err = dht.New(h, dht.Mode(dht.ModeServer), dht.BootstrapPeers(others...))
	}
	if err == nil && relays {
		_, err = relay.New(h)
	}
	if err != nil {
		panic(err)
	}
	var addrs []string
	for _, addr := range h.Addrs() {
		if text := addr.String(); !strings.HasPrefix(text, "/ip6/::1/") {
			addrs = append(addrs, text+"/p2p/"+h.ID().String())
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(map[string]any{"event": "ready", "addrs": addrs}); err != nil {
		panic(err)
	}
	select {}
}

// Start runs a server on a machine, and returns it with its addresses. It makes one
// DHT with the others.
func Start(t testing.TB, machine *testnet.Host, relays bool, others ...string) (*testnet.Process, []string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := machine.Command(self, append([]string{machine.Addr().String(), fmt.Sprint(relays)}, others...)...)
	cmd.Env = append(os.Environ(), variable+"=1")
	server := testnet.Start(t, cmd)
	return server, server.Wait("ready").Texts("addrs")
}
