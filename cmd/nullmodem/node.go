package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/nullmodem-net/nullmodem/node"
)

// appID is the game ID under which the program's nodes find each other's rooms.
const appID = "nullmodem"

// withNode runs a node for as long as use takes.
func (a *app) withNode(use func(*node.Node) error) error {
	n, err := node.Start(node.Config{
		App: appID, Home: a.home, Name: a.name, Listen: a.listen, Peers: a.peers, NoMDNS: a.noMDNS,
		Internet: a.internet, NoInternet: a.given("internet") && !a.internet, Bootstrap: a.bootstrap, Relays: a.relays,
		Warn: func(err error) { a.out.warn(advise(err).Error()) },
	})
	if err != nil {
		return err
	}
	defer n.Close()
	ctx, stop := context.WithCancel(context.Background())
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	watcher.Go(func() { a.watchPaths(ctx, n) })
	return use(n)
}

// ready says that a node listens. page and lobby are URLs, or empty.
func (a *app) ready(n *node.Node, page, lobby string) {
	var text []string
	if n.Guest() {
		text = append(text, fmt.Sprintf("Another nullmodem is using this home folder, so this one is its guest, %q. The N64 lobby stays with the first.", n.Name()))
	}
	if page != "" {
		text = append(text, "The page is at "+page)
	}
	if lobby != "" {
		text = append(text, "N64 frontends find the lobby at "+lobby)
	}
	a.out.event("ready", fields{
		"id": n.ID(), "addrs": n.Addrs(), "contact": n.Contact(), "page": page, "lobby": lobby, "name": n.Name(), "guest": n.Guest(),
		"code": n.Code(), "internet": n.Internet(),
	}, text...)
}

// serve is the bare command.
func (a *app) serve(ctx context.Context, _ []string) error {
	return a.withNode(func(n *node.Node) error {
		lobby, stop, err := a.serveLobby(n)
		if err != nil {
			return err
		}
		defer stop()
		if !a.json {
			contact := n.Contact()
			if n.Internet() {
				contact = n.Code() + " " + a.sameInternet()
			}
			a.out.event("", nil, fmt.Sprintf("Running as %q until you press Ctrl-C. A friend can add you with:", n.Name()),
				"    nullmodem --peer "+contact)
		}
		return a.present(ctx, activity{node: n, lobby: lobby})
	})
}
