package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/cableport"
	"github.com/nullmodem-net/nullmodem/node"
)

func (p *program) cableCommand() *cobra.Command {
	var config cableport.Config
	command := &cobra.Command{
		Use: "cable ROOM", Short: "Join another emulator's link port to a friend's", Args: cobra.ExactArgs(1),
		Long: "Opens a port for an emulator's link cable, and joins it to that of a friend who names the same ROOM.\n" +
			"The first to name ROOM opens it. ROOM may also be that room's invite or code, or the address of its node.",
		Example: "  nullmodem cable den\n  nullmodem cable den --port ws://127.0.0.1:7788 --origin https://example.com",
		RunE: p.action(func(ctx context.Context, args []string) error {
			config.Report = p.reportPort
			port, err := cableport.Listen(config)
			if err != nil {
				return err
			}
			defer port.Close()
			p.out.event("port", fields{"addr": port.Addr()}, "Connect your emulator's link cable to "+port.Addr())
			return p.withNodeForCode(ctx, func(n *node.Node) error {
				p.ready(n, "", "")
				return advise(port.Run(ctx, n, cableport.RoomConfig{
					Text: args[0], Wait: p.waitFor(n, args[0]), Password: p.entrance().Password, Public: p.public, Timeout: p.timeout,
				}))
			})
		}),
	}
	set := command.Flags()
	set.StringVar(&config.Addr, "port", "tcp://127.0.0.1:7788", "the `address` to which the emulator connects: tcp:// for raw bytes, ws:// for tagged messages")
	set.StringArrayVar(&config.Origins, "origin", nil, "a web `page` that may use a ws:// port, such as https://example.com; repeatable")
	set.StringVar(&p.password, "password", "", passwordUsage)
	set.BoolVar(&p.public, "public", false, "show the room to everybody, not only to the LAN and friends")
	set.DurationVar(&p.timeout, "timeout", 3*time.Second, "silence before the cable is unplugged; 0 for never")
	set.DurationVar(&p.wait, "wait", 30*time.Second, "how long to wait for a room that is named by an invite, code or address")
	return command
}

func (p *program) reportPort(e cableport.Event) {
	switch e.Kind {
	case cableport.Connected:
		p.out.event("emulator", fields{"connected": true}, "Your emulator is connected.")
	case cableport.Disconnected:
		p.out.event("emulator", fields{"connected": false}, "Your emulator has disconnected.")
	case cableport.Opened:
		p.joined(e.Room, fmt.Sprintf("The room %q is open. A friend names it too, or types:", e.Room.Name()), "    nullmodem cable "+e.Room.Invite())
	case cableport.Joined:
		p.joined(e.Room, fmt.Sprintf("You are in the room %q.", e.Room.Name()))
	case cableport.Plugged:
		p.out.event("cable", fields{"plugged": true, "id": e.Person}, "The cable leads to "+e.Name+".")
	case cableport.Unplugged:
		p.out.event("cable", fields{"plugged": false, "id": e.Person}, "The cable is unplugged.")
	}
	if e.Err != nil {
		p.out.warn(advise(e.Err).Error())
	}
}
