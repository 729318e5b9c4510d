package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/node"
)

func (p *program) roomsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "rooms", Short: "List the rooms on your LAN and among your friends", Args: cobra.NoArgs,
		Long: "Listens for a moment, and lists each room with its game and its players. Each name has a tag, as in\n" +
			"den@3fa2, which join needs only when two rooms have one name.",
		Example: "  nullmodem rooms\n  nullmodem rooms --peer 192.168.1.20",
		RunE: p.action(func(ctx context.Context, _ []string) error {
			return p.withNode(func(n *node.Node) error { return p.listRooms(ctx, n) })
		}),
	}
	command.Flags().DurationVar(&p.listFor, "wait", 2*time.Second, "how long to listen")
	return command
}

func (p *program) listRooms(ctx context.Context, n *node.Node) error {
	ctx, cancel := context.WithTimeout(ctx, p.listFor)
	defer cancel()
	if p.json {
		p.ready(n, "", "")
	}
	listed := map[uint64]bool{}
	for ctx.Err() == nil {
		changed := n.Changed()
		for _, l := range n.Rooms() {
			if !listed[l.ID] {
				listed[l.ID] = true
				p.printRoom(l)
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	if len(listed) == 0 && !p.json {
		p.out.event("", nil, "No rooms were heard of. If a friend is hosting, try --peer with their address or contact.")
	}
	return nil
}

func (p *program) printRoom(l node.Listing) {
	text := fmt.Sprintf("%-28s %-28s %d of %d", l.Tag(), l.Title, l.Players, l.Seats)
	if l.Running {
		text += ", playing"
	}
	if l.Protected {
		text += ", password"
	}
	p.out.event("room", fields{
		"name": l.Name, "tag": l.Tag(), "game": l.Title, "hash": l.Hash, "players": l.Players, "seats": l.Seats,
		"protected": l.Protected, "running": l.Running,
	}, text)
}
