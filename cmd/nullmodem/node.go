package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/node"
)

// appID is the game ID under which the program's nodes find each other's rooms.
const appID = "nullmodem"

// withNode runs a node for as long as use takes.
func (a *app) withNode(use func(*node.Node) error) error {
	n, err := node.Start(node.Config{
		App: appID, Home: a.home, Name: a.name, Listen: a.listen, Peers: a.peers, NoMDNS: a.noMDNS,
		Internet: a.internet, Bootstrap: a.bootstrap, Relays: a.relays,
		Warn: func(err error) { a.out.warn(err.Error()) },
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

func (a *app) roomsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "rooms", Short: "List the rooms on your LAN and among your friends", Args: cobra.NoArgs,
		Long: "Listens for a moment, and lists each room with its game and its players. Each name has a tag, as in\n" +
			"den@3fa2, which join needs only when two rooms have one name.",
		Example: "  nullmodem rooms\n  nullmodem rooms --peer 192.168.1.20",
		RunE: a.action(func(ctx context.Context, _ []string) error {
			return a.withNode(func(n *node.Node) error { return a.listRooms(ctx, n) })
		}),
	}
	command.Flags().DurationVar(&a.listFor, "wait", 2*time.Second, "how long to listen")
	return command
}

func (a *app) listRooms(ctx context.Context, n *node.Node) error {
	ctx, cancel := context.WithTimeout(ctx, a.listFor)
	defer cancel()
	if a.json {
		a.ready(n, "", "")
	}
	listed := map[uint64]bool{}
	for ctx.Err() == nil {
		changed := n.Changed()
		for _, l := range n.Rooms() {
			if !listed[l.ID] {
				listed[l.ID] = true
				a.printRoom(l)
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	if len(listed) == 0 && !a.json {
		a.out.event("", nil, "No rooms were heard of. If a friend is hosting, try --peer with their address or contact.")
	}
	return nil
}

func (a *app) printRoom(l node.Listing) {
	text := fmt.Sprintf("%-28s %-28s %d of %d", l.Tag(), l.Game, l.Players, l.Seats)
	if l.Running {
		text += ", playing"
	}
	if l.Protected {
		text += ", password"
	}
	a.out.event("room", fields{
		"name": l.Name, "tag": l.Tag(), "game": l.Game, "hash": l.Hash, "players": l.Players, "seats": l.Seats,
		"protected": l.Protected, "running": l.Running,
	}, text)
}
