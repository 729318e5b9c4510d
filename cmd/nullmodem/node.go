package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node"
)

// appID is the game ID under which the program's nodes find each other's rooms.
const appID = "nullmodem"

// withNode runs a node for as long as use takes.
func (p *program) withNode(use func(*node.Node) error) error {
	n, err := node.Start(node.Config{
		App: appID, Home: p.home, Name: p.name, Listen: p.listen, Peers: p.peers, NoMDNS: p.noMDNS,
		Internet: p.internet, NoInternet: p.given("internet") && !p.internet, Bootstrap: p.bootstrap, Relays: p.relays, Mainline: p.mainline,
		Warn: func(err error) { p.out.warn(advise(err).Error()) },
	})
	if err != nil {
		return err
	}
	defer n.Close()
	ctx, stop := context.WithCancel(context.Background())
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	watcher.Go(func() { p.watchPaths(ctx, n) })
	watcher.Go(func() { p.warnOfDenial(ctx, n) })
	return use(n)
}

// warnOfDenial warns once if the system keeps the program off the LAN, as macOS may.
func (p *program) warnOfDenial(ctx context.Context, n *node.Node) {
	for range retry.Every(ctx, time.Second) {
		if err := n.Network().MDNSErr; errors.Is(err, fs.ErrPermission) {
			p.out.warn(err.Error())
			return
		}
	}
}

// ready says that a node listens. page and lobby are URLs, or empty.
func (p *program) ready(n *node.Node, page, lobby string) {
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
	p.out.event("ready", fields{
		"id": n.ID(), "addrs": n.Addrs(), "contact": n.Contact(), "page": page, "lobby": lobby, "name": n.Name(), "guest": n.Guest(),
		"code": n.Code(), "internet": n.Internet(),
	}, text...)
}

// serve is the bare command.
func (p *program) serve(ctx context.Context, _ []string) error {
	if p.plain {
		if link := p.runningPage(ctx); link != "" {
			return p.reopen(link)
		}
	}
	return p.withNode(func(n *node.Node) error {
		lobby, stop, err := p.serveLobby(n)
		if err != nil {
			return err
		}
		defer stop()
		if !p.json {
			p.out.event("", nil, fmt.Sprintf("Running as %q until you press Ctrl-C. A friend can add you with:", n.Name()),
				"    nullmodem --peer "+n.Contact())
		}
		waiting, cancel := context.WithCancel(ctx)
		var printer sync.WaitGroup
		defer printer.Wait()
		defer cancel()
		printer.Go(func() { p.printContactCode(waiting, n) })
		return p.carryOut(ctx, job{home: n.Home(), node: n, lobby: lobby})
	})
}
