package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/node"
)

func (p *program) relayCommand() *cobra.Command {
	return &cobra.Command{
		Use: "relay", Short: "Be a relay and meeting point for a group, on a machine that all can reach", Args: cobra.NoArgs,
		Long: "Runs until stopped. Players who give its address with --relay find each other's codes there,\n" +
			"and play through it when no direct path can be made. It joins no public network, and cannot\n" +
			"read what it relays. Open its port, 44900, for UDP and TCP; --internet asks the router to.",
		Example: "  nullmodem relay",
		RunE:    p.action(p.relay),
	}
}

func (p *program) relay(ctx context.Context, _ []string) error {
	relay, err := node.StartRelay(node.Config{App: appID, Home: p.home, Listen: p.listen, Internet: p.internet, Bootstrap: p.bootstrap, Relays: p.relays})
	if err != nil {
		return err
	}
	defer relay.Close()
	var text []string
	if !relay.Public {
		text = append(text, "This machine has no public address of its own. Below, put the one that is forwarded to it.")
	}
	text = append(text, "Relaying until you press Ctrl-C. Each player adds one or more of these:")
	for _, addr := range relay.Addrs {
		text = append(text, "    --relay "+addr)
	}
	p.out.event("ready", fields{"id": relay.ID, "addrs": relay.Addrs, "contact": "", "code": "", "page": "", "lobby": ""}, text...)
	<-ctx.Done()
	return nil
}
