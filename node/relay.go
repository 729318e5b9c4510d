package node

import (
	"errors"
	"slices"

	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
)

// Relay is a relay and meeting point for a group, whose nodes name it in
// [Config.Relays]. It joins no public network, and cannot read what it relays.
type Relay struct {
	ID string
	// Addrs are its multiaddrs, each with its ID. Public says that one is a public address.
	Addrs  []string
	Public bool

	home   *home.Home
	server *internet.Server
}

// StartRelay starts a relay with the Home and Listen of config. Bootstrap and Relays
// name the group's other relays, and Internet asks the router to forward its ports.
func StartRelay(config Config) (*Relay, error) {
	folder, err := openHome(config)
	if err != nil {
		return nil, err
	}
	server, err := internet.Serve(internet.ServerConfig{
		Key: folder.Key(), Listen: config.Listen, Bootstrap: slices.Concat(config.Bootstrap, config.Relays), MapPorts: config.Internet,
	})
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	r := &Relay{ID: server.Transport().Host().ID().String(), Addrs: []string{}, home: folder, server: server}
	for _, addr := range server.Transport().Addrs() {
		r.Addrs = append(r.Addrs, addr.String()+"/p2p/"+r.ID)
		r.Public = r.Public || manet.IsPublicAddr(addr)
	}
	return r, nil
}

// Close stops the relay, and ends every connection through it.
func (r *Relay) Close() error { return errors.Join(r.server.Close(), r.home.Close()) }
