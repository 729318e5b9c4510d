package lobbycompat_test

import (
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testnet"
)

func TestFrontendsBehindNATsPlayAfterOneContact(t *testing.T) {
	internet := testnet.NewInternet(t)
	server := internet.Server().Nullmodem("relay").Wait("ready").Texts("addrs")[0]
	var sites []site
	var befriend []string
	for range 2 {
		host, _ := internet.Behind(testnet.HomeNAT)
		ready := host.Nullmodem(append(befriend, "--internet", "--bootstrap", server)...).Wait("ready")
		sites, befriend = append(sites, site{host: host, url: ready.Text("lobby")}), []string{"--peer", ready.Text("code")}
	}
	cores := coresOf(begin(t, object{"room_name": "room"}, sites...))
	together(t, cores, bootAndPlay(300))
	wantStatus(t, 0, cores...)
	wantSameInputs(t, cores...)
}
