package transport

import (
	"fmt"
	"slices"
	"strings"

	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

const listenExamples = "try /ip4/0.0.0.0/udp/44900/quic-v1 or /ip4/0.0.0.0/tcp/44900"

func parseListen(texts []string) ([]ma.Multiaddr, error) {
	var addrs []ma.Multiaddr
	for _, text := range texts {
		addr, err := ma.NewMultiaddr(strings.ToLower(strings.TrimSpace(text)))
		if err != nil {
			return nil, fmt.Errorf("cannot listen on %q: %w; %s", text, err, listenExamples)
		}
		if !ma.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	// WebRTC can share a UDP port only with a QUIC listener that is already there.
	slices.SortStableFunc(addrs, p2p.ByPath)
	return addrs, nil
}

// listen takes the addresses one by one.
//
// Workaround: given a list, the swarm is content with any one of it.
func (t *Transport) listen(addrs []ma.Multiaddr) error {
	for _, addr := range addrs {
		if kind := t.swarm.TransportForListening(addr); kind == nil || !kind.CanDial(addr) && p2p.PathOf(addr) != p2p.WebRTC {
			return fmt.Errorf("cannot listen on %s: it is not a QUIC, TCP or WebRTC address; %s", addr, listenExamples)
		}
		if err := t.swarm.AddListenAddr(addr); err != nil {
			return fmt.Errorf("cannot listen on %s: %w; choose another address or port", addr, err)
		}
	}
	return nil
}

// listenPreferring listens with QUIC and TCP on each of ips that the machine
// has. The first address decides who has the port, so that two nodes which
// start together do not get half of it each.
func (t *Transport) listenPreferring(port int, ips ...string) error {
	var failure error
	listening := false
	for _, ip := range ips {
		for _, form := range []string{"%s/udp/%d/quic-v1", "%s/tcp/%d"} {
			on := func(port int) error { return t.swarm.AddListenAddr(ma.StringCast(fmt.Sprintf(form, ip, port))) }
			failure = on(port)
			if failure != nil {
				failure = on(0)
				if failure == nil && !listening {
					port = 0
				}
			}
			listening = listening || failure == nil
		}
	}
	if !listening {
		return fmt.Errorf("cannot listen on any port: %w; check the firewall", failure)
	}
	return nil
}
