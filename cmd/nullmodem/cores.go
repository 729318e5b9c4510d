package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/buildbot"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

// buildbotVariable is the environment variable that names another server of cores.
const buildbotVariable = "NULLMODEM_BUILDBOT"

func coreServer() buildbot.Server {
	return cmp.Or(buildbot.Server(os.Getenv(buildbotVariable)), buildbot.Official)
}

// coreDir returns the home folder's folder of cores, which all its nodes share.
func (p *program) coreDir() (string, error) {
	root, err := home.Root(p.home)
	return systems.CoreDir(root), err
}

func (p *program) coresCommand() *cobra.Command {
	var agreed bool
	command := &cobra.Command{
		Use: "cores [get CORE]", Short: "List the cores for each console, or download one", Args: cobra.MaximumNArgs(2),
		Long: "Lists the core that plays each console here, and the cores that are trusted with it. With get, it\n" +
			"shows a core's licence and address, asks, and installs it from libretro's server in your home folder.",
		Example:           "  nullmodem cores\n  nullmodem cores get nestopia\n  nullmodem cores get snes9x --yes --json",
		ValidArgsFunction: inTurn(oneOf("get"), aTrustedCore),
	}
	command.RunE = p.action(func(ctx context.Context, args []string) error {
		dir, err := p.coreDir()
		switch {
		case err != nil:
			return err
		case len(args) == 0:
			p.listCores(libretro.Cores(dir))
			return nil
		case len(args) != 2 || args[0] != "get":
			return usagef("give get and a core's name, as in: nullmodem cores get nestopia")
		}
		core, err := findCore(ctx, args[1])
		if err != nil {
			return err
		}
		p.out.event("download", fields{"core": core.ID, "name": core.Name, "licence": core.Licence, "url": core.URL},
			"Core:    "+core.Name, "Licence: "+core.Licence, "From:    "+core.URL, "Into:    "+dir)
		if !agreed && !p.agrees(ctx, command.InOrStdin(), "a core is a program, and runs with your rights. Download it?") {
			return cmp.Or(ctx.Err(), errors.New("nothing was installed: answer y, or add --yes"))
		}
		return p.getCore(ctx, core, dir)
	})
	command.Flags().BoolVar(&agreed, "yes", false, "download without asking")
	return command
}

func aTrustedCore(*cobra.Command, []string, string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, game := range systems.Consoles {
		for _, core := range libretro.Trusted(game) {
			ids = append(ids, core.ID)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids))), cobra.ShellCompDirectiveNoFileComp
}

func (p *program) listCores(installed []libretro.Core) {
	const row = "%-18s %-26s %s"
	if !p.json {
		p.out.event("", nil, fmt.Sprintf(row, "Console", "Plays on", "Trusted cores, the best first"))
	}
	for _, game := range systems.Consoles {
		var trusted []string
		for _, core := range libretro.Trusted(game) {
			trusted = append(trusted, core.ID)
		}
		builtIn, id, name := systems.IsBuiltIn(game), "", "-"
		if builtIn {
			name = "built in"
		} else if core, err := libretro.ChooseFor(installed, game, 0); err == nil {
			id, name = core.ID(), core.Name
		}
		p.out.event("console", fields{"console": game.Console, "core": id, "built_in": builtIn, "trusted": trusted},
			fmt.Sprintf(row, game.Console, name, strings.Join(trusted, ", ")))
	}
	if !p.json {
		p.out.event("", nil, "", fmt.Sprintf("Cores installed: %d. To get one: nullmodem cores get CORE", len(installed)))
	}
	for _, core := range installed {
		p.out.event("core", fields{"core": core.ID(), "name": core.Name, "path": core.Path}, fmt.Sprintf("  %-26s %s", core.ID(), core.Path))
	}
}

// findCore contacts the server only for a core that is not trusted.
func findCore(ctx context.Context, name string) (buildbot.Core, error) {
	if trusted, ok := systems.TrustedCore(name); ok {
		return coreServer().Describe(trusted), nil
	}
	return coreServer().Find(ctx, name)
}

func (p *program) getCore(ctx context.Context, core buildbot.Core, dir string) error {
	var quarters int64
	path, err := coreServer().Install(ctx, core.ID, dir, func(done, total int64) {
		if total > 0 && 4*done/total > quarters {
			quarters = 4 * done / total
			p.out.event("progress", fields{"core": core.ID, "done": done, "total": total}, fmt.Sprintf("%d%% of %d kB", 100*done/total, total/1000))
		}
	})
	if err == nil {
		p.out.event("installed", fields{"core": core.ID, "name": core.Name, "path": path}, fmt.Sprintf("%s is installed: %s", core.Name, path))
	}
	return err
}
