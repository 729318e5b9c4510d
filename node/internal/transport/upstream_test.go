package transport

import (
	"crypto/x509"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/network"
	p2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	ma "github.com/multiformats/go-multiaddr"
)

// Each of these shows libp2p doing what a workaround answers. When one fails, remove that.

func TestUpstreamSwarmDialsNoPeerThatItHasASilentConnectionTo(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		a, b := w.player(nil, "10.0.0.1"), w.player(nil, "10.0.0.2")
		must(t, a.host.Connect(t.Context(), b.info()))
		silent := a.swarm.Conns()[0]
		w.set(1, "")
		time.Sleep(5 * time.Second)
		conn, _ := a.swarm.DialPeer(network.WithForceDirectDial(t.Context(), "it is silent"), b.host.ID())
		if conn != silent {
			t.Error("the dialer could use the swarm, and need no inlet")
		}
	})
}

func TestUpstreamSwarmIsContentWithOneAddressOfAList(t *testing.T) {
	taken := startNode(t, nil, onTCP).Addrs()[0]
	if err := startNode(t, nil, onQUIC).swarm.Listen(ma.StringCast(onTCP), taken); err != nil {
		t.Errorf("listen could pass the whole list: %v", err)
	}
}

func TestUpstreamCertificateDependsOnTheClock(t *testing.T) {
	key, _, err := crypto.GenerateEd25519Key(nil)
	must(t, err)
	identity, err := p2ptls.NewIdentity(key)
	must(t, err)
	config, _ := identity.ConfigForPeer("")
	certificate, err := x509.ParseCertificate(config.Certificates[0].Certificate[0])
	must(t, err)
	if time.Since(certificate.NotBefore) > 26*time.Hour {
		t.Error("it allows for any time zone, so timeless is needless")
	}
}
