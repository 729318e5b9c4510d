package internet

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// The public DHT has five bootstrap nodes, which nobody has promised to keep. So a node
// remembers servers that have answered, and enters by those too. A group's node neither
// reads nor writes the file.

const (
	serversFile    = "servers.json"
	serversVersion = 1
	maxRemembered  = 16
	// The file is first written after firstRememberAfter, and then at doubling intervals.
	firstRememberAfter = 5 * time.Second
	rememberEvery      = 10 * time.Minute
)

type storedServers struct {
	Version int      `json:"version"`
	Servers []string `json:"servers"` // multiaddrs that end in /p2p/ID
}

// parseServers gives one address for each server, and passes over what it cannot read.
func parseServers(text []byte) (servers []peer.AddrInfo, err error) {
	var stored storedServers
	if err := home.Decode(text, serversVersion, &stored); err != nil {
		return nil, err
	}
	for _, addr := range stored.Servers[:min(len(stored.Servers), maxRemembered)] {
		if p, err := peer.AddrInfoFromString(addr); err == nil && len(p.Addrs) == 1 && !among(servers, p.ID) {
			servers = append(servers, *p)
		}
	}
	return servers, nil
}

// useRememberedServers enters the DHT by the servers of the file, and keeps that up to date.
func (o *online) useRememberedServers() {
	if !o.public || o.dir == "" {
		return
	}
	path := filepath.Join(o.dir, serversFile)
	text, _ := home.ReadText(path, home.MaxFileSize) // a missing or damaged file is made anew
	servers, err := parseServers(text)
	if errors.Is(err, home.ErrNewer) {
		return
	}
	for _, p := range servers {
		o.host.Peerstore().AddAddrs(p.ID, p.Addrs, peerstore.PermanentAddrTTL)
		o.workers.Go(func() { o.bootstrapFrom(p.ID) })
	}
	for pauses, on := (retry.Backoff{First: firstRememberAfter}), true; on; {
		on = retry.Sleep(o.ctx, pauses.Next(rememberEvery)) // the last round follows the switching off
		if answering := o.answeringServers(); len(answering) > 0 {
			servers = bestServers(servers, answering)
			_ = writeServers(path, servers) // the next start still has the bootstrap nodes
		}
	}
}

// answeringServers returns those that this node has called, at the address that worked.
// Anybody can call it, and claim to be a server.
func (o *online) answeringServers() (servers []peer.AddrInfo) {
	for _, c := range o.host.Network().Conns() {
		id, addr := c.RemotePeer(), c.RemoteMultiaddr()
		called := c.Stat().Direction == network.DirOutbound && p2p.PathOf(addr) > p2p.Relayed
		if called && o.dht.RoutingTable().Find(id) != "" && !among(o.bootstrap, id) {
			servers = append(servers, peer.AddrInfo{ID: id, Addrs: []ma.Multiaddr{addr}})
		}
	}
	return servers
}

// bestServers puts first the remembered servers that still answer, since a server that has
// lasted is likely to last. New ones come next, and then those that are not connected now.
func bestServers(remembered, answering []peer.AddrInfo) (best []peer.AddrInfo) {
	proven := slices.DeleteFunc(slices.Clone(answering), func(p peer.AddrInfo) bool { return !among(remembered, p.ID) })
	for _, p := range slices.Concat(proven, answering, remembered) {
		if len(best) < maxRemembered && !among(best, p.ID) {
			best = append(best, p)
		}
	}
	return best
}

func writeServers(path string, servers []peer.AddrInfo) error {
	stored := storedServers{Version: serversVersion}
	for _, p := range servers {
		stored.Servers = append(stored.Servers, p.Addrs[0].String()+"/p2p/"+p.ID.String())
	}
	text, err := json.MarshalIndent(stored, "", "  ")
	if err != nil {
		return err
	}
	return home.WriteFile(path, text)
}
