package main

import (
	"context"
	"slices"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/internet"
)

func (a *app) relayCommand() *cobra.Command {
	return &cobra.Command{
		Use: "relay", Short: "Be a relay and meeting point for a group, on a machine that all can reach", Args: cobra.NoArgs,
		Long: "Runs until stopped. Players who give its address with --relay find each other's codes there,\n" +
			"and play through it when no direct path can be made. It joins no public network, and cannot\n" +
			"read what it relays. Open its port, 44900, for UDP and TCP; --internet asks the router to.",
		Example: "  nullmodem relay",
		RunE:    a.action(a.relay),
	}
}

func (a *app) relay(ctx context.Context, _ []string) error {
	folder, err := home.Open(a.home)
	if err != nil {
		return err
	}
	defer folder.Close()
	server, err := internet.Serve(internet.ServerConfig{
		Key: folder.Key(), Listen: a.listen, Bootstrap: slices.Concat(a.bootstrap, a.relays), MapPorts: a.internet,
	})
	if err != nil {
		return err
	}
	defer server.Close()
	id, best := server.Mesh().Host().ID().String(), server.Mesh().Addrs()
	text := []string{"Relaying until you press Ctrl-C. Each player adds one or more of these:"}
	if !slices.ContainsFunc(best, manet.IsPublicAddr) {
		text = slices.Insert(text, 0, "This machine has no public address of its own. Below, put the one that is forwarded to it.")
	}
	whole := func(addr ma.Multiaddr) string { return addr.String() + "/p2p/" + id }
	addrs := []string{}
	for _, addr := range best {
		addrs, text = append(addrs, whole(addr)), append(text, "    --relay "+whole(addr))
	}
	a.out.event("ready", fields{"id": id, "addrs": addrs, "contact": "", "code": "", "page": "", "lobby": ""}, text...)
	<-ctx.Done()
	return nil
}
