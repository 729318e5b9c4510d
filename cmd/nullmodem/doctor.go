package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/doctor"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/node"
)

// How long the doctor listens. A router may take ten seconds to be found.
const (
	examineLANFor      = 2 * time.Second
	examineInternetFor = 20 * time.Second
)

func (p *program) doctorCommand() *cobra.Command {
	var wait time.Duration
	command := &cobra.Command{
		Use: "doctor", Short: "Say what works on this network and machine, and what to do about the rest", Args: cobra.NoArgs,
		Long: "Checks the interfaces, the node's port, multicast, both DHTs, NAT, port mapping, relays, cores\n" +
			"and the lobby's port, and gives advice. Without --internet it sends nothing beyond the LAN.",
		Example: "  nullmodem doctor\n  nullmodem doctor --internet",
		RunE:    p.action(func(ctx context.Context, _ []string) error { return p.examine(ctx, wait) }),
	}
	command.Flags().DurationVar(&wait, "wait", 0, fmt.Sprintf("how long to listen (default %v, or %v with --internet)", examineLANFor, examineInternetFor))
	return command
}

func (p *program) examine(ctx context.Context, wait time.Duration) error {
	if p.given("wait") && wait <= 0 {
		return usagef("--wait %v leaves no time to listen", wait)
	}
	lobby, err := p.lobbyConfig()
	if err != nil {
		return err
	}
	config := doctor.Config{NamedRelays: len(p.relays) > 0, NoMDNS: p.noMDNS, UsualPort: len(p.listen) == 0, Lobby: lobby.Addr}
	config.NamedServers, config.NamedMainline = len(p.relays)+len(p.bootstrap) > 0, len(p.mainline) > 0
	if strings.EqualFold(config.Lobby, "off") {
		config.Lobby = ""
	}
	config.CoreDir, _ = p.coreDir() // with no home folder, it has no cores
	own, _ := home.Root(p.home)     // nor any remembered nodes
	// The user's own node would call its friends, and remember the internet switch.
	if p.home, err = os.MkdirTemp("", "nullmodem-doctor"); err != nil {
		return fmt.Errorf("cannot make a folder for the doctor's node: %w", err)
	}
	defer os.RemoveAll(p.home)
	copyRememberedNodes(own, p.home)
	p.name, p.peers = "doctor", nil
	return p.withNode(func(n *node.Node) error {
		config.Wait = cmp.Or(wait, examineLANFor)
		if n.Internet() {
			config.Wait = cmp.Or(wait, examineInternetFor)
		}
		if !p.json {
			p.out.event("", nil, fmt.Sprintf("Listening for %v.", config.Wait), "")
		}
		facts := doctor.Examine(ctx, n, config)
		if ctx.Err() == nil {
			p.printFindings(facts.Findings())
		}
		return ctx.Err()
	})
}

// copyRememberedNodes lets the doctor's node enter the DHTs as the user's own would.
func copyRememberedNodes(from, to string) {
	for _, name := range []string{"mainline.json", "servers.json"} {
		if text, err := home.ReadText(filepath.Join(from, name), home.MaxFileSize); err == nil {
			_ = home.WriteFile(filepath.Join(to, name), text) // the routers may still answer
		}
	}
}

func (p *program) printFindings(findings []doctor.Finding) {
	problems := 0
	for _, f := range findings {
		lines := []string{fmt.Sprintf("%-8s %-11s %s", f.Status, f.Check, f.Text)}
		for _, advice := range f.Advice {
			lines = append(lines, fmt.Sprintf("%-20s > %s", "", advice))
		}
		p.out.event("check", fields{"check": f.Check, "status": f.Status, "text": f.Text, "advice": append([]string{}, f.Advice...)}, lines...)
		if f.Status == doctor.Problem {
			problems++
		}
	}
	p.out.event("checked", fields{"problems": problems}, "", fmt.Sprintf("Problems found: %d.", problems))
}
