package lobbycompat_test

import (
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet/publicserver"
)

func TestFrontendsBehindNATsPlayAfterOneContact(t *testing.T) {
	internet := testnet.NewInternet(t)
	server, addrs := publicserver.Start(t, internet.Server(), true)
	var nodes []*testnet.Process
	var sites []site
	var befriend []string
	for range 2 {
		host, _ := internet.Behind(testnet.HomeNAT)
		node := host.Nullmodem(append(befriend, "--internet", "--bootstrap", addrs[0])...)
		ready := node.Wait("ready")
		nodes = append(nodes, node)
		sites, befriend = append(sites, site{host: host, url: ready.Text("lobby")}), []string{"--peer", ready.Text("code")}
	}
	cores := coresOf(begin(t, object{"room_name": "room"}, sites...))
	for _, node := range nodes {
		node.WaitFor("path", func(e testnet.Event) bool { return e.Text("path") == "QUIC" })
	}
	server.Kill() // so the match goes through the hole
	together(t, cores, bootAndPlay(300))
	wantStatus(t, 0, cores...)
	wantSameInputs(t, cores...)
}
