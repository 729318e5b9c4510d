package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node"
)

const pathsEvery = 250 * time.Millisecond

// internetFlags say how far a node reaches.
type internetFlags struct {
	internet                    bool
	bootstrap, relays, mainline []string
}

func (f *internetFlags) addInternetFlags(set *pflag.FlagSet) {
	set.BoolVar(&f.internet, "internet", false, "reach beyond the LAN: use the DHT, port mapping, hole punching and relays")
	set.StringArrayVar(&f.bootstrap, "bootstrap", nil, "use the DHT of the node at this `multiaddr`, and no public one; implies --internet")
	set.StringArrayVar(&f.relays, "relay", nil, "use the relay at this `multiaddr`, and no public one; implies --internet")
	set.StringArrayVar(&f.mainline, "mainline", nil, "enter BitTorrent's DHT by the node at this `host:port`, and use no public network; implies --internet")
}

func (f *internetFlags) checkInternet() error {
	return node.Config{Bootstrap: f.bootstrap, Relays: f.relays, Mainline: f.mainline}.Check()
}

// sameInternet returns the flags with which a friend finds this node's codes.
func (f *internetFlags) sameInternet() string {
	switch {
	case len(f.relays) > 0:
		return "--relay " + f.relays[0]
	case len(f.bootstrap) > 0:
		return "--bootstrap " + f.bootstrap[0]
	case len(f.mainline) > 0:
		return "--mainline " + strings.Join(f.mainline, " --mainline ") // any one may be dead
	}
	return "--internet"
}

// watchPaths says how each other member is reached, whenever that changes while the
// internet is on.
func (p *program) watchPaths(ctx context.Context, n *node.Node) {
	type path struct{ path, via string }
	was := map[string]path{}
	for range retry.Every(ctx, pathsEvery) {
		now := map[string]path{}
		for _, r := range n.Joined() {
			if !n.Internet() {
				break
			}
			for _, route := range r.Status().Routes {
				// A member that leaves or stalls has other events.
				if route.Path == node.PathNone && route.Via == "" || route.Silence > time.Second {
					now[route.Person] = was[route.Person]
					continue
				}
				now[route.Person] = path{route.Path, route.Via}
				if now[route.Person] != was[route.Person] {
					p.printPath(r, route)
				}
			}
		}
		was = now
	}
}

func (p *program) printPath(r *node.Room, route node.Route) {
	state := r.Lobby()
	to, _ := state.Member(route.Person)
	how := route.Path
	if third, ok := state.Member(route.Via); ok {
		how = "through " + third.Name
	}
	p.out.event("path", fields{"id": route.Person, "path": route.Path, "via": route.Via}, fmt.Sprintf("The path to %s: %s.", to.Name, how))
}
