package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpWidth is in columns.
const helpWidth = 100

// sections order a command's flags in its help. Those of no section come first.
var sections = []struct{ title, flags string }{
	{"The game", "core games system save state option device cheats cheat language link no-peek"},
	{"The room", "room password public players seats locals watch delay rollback timeout"},
	{"The N64 lobby", "lobby motd auth"},
	{"This node", "home name listen peer no-mdns internet bootstrap relay mainline"},
	{"The page", "page no-browser headless"},
	{"Scripts and tests", "json frames bot inputs record screenshot dump-ram check-determinism"},
}

const (
	lobbyFlags   = " lobby motd auth "
	pageFlags    = " page no-browser headless "
	networkFlags = " name listen peer no-mdns internet bootstrap relay mainline "
	hostFlags    = " no-peek room public delay rollback timeout "
)

// idleFlags are those that a command knows and has no use for. It ignores most, so that
// a script can give all its nodes the same. Help and completion leave them out.
var idleFlags = map[string]string{
	"host":   lobbyFlags,
	"join":   lobbyFlags + hostFlags + "players seats state option device cheats cheat",
	"match":  lobbyFlags + hostFlags + "password players seats option device save state cheats cheat watch locals guests",
	"block":  lobbyFlags + pageFlags + networkFlags,
	"run":    lobbyFlags + networkFlags + hostFlags + "password watch link players",
	"replay": lobbyFlags + networkFlags + hostFlags + "password watch link players seats locals save state option device cheats cheat language bot inputs record check-determinism",
	"rooms":  lobbyFlags + pageFlags,
	"cores":  lobbyFlags + pageFlags + networkFlags,
	"cable":  lobbyFlags + pageFlags,
	"relay":  lobbyFlags + pageFlags + "name peer no-mdns mainline",
	"doctor": pageFlags + "motd auth name peer",
}

func among(names, name string) bool { return slices.Contains(strings.Fields(names), name) }

// explain gives a command its completions and its messages about arguments.
func explain(command *cobra.Command) {
	if command.ValidArgsFunction == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = among(idleFlags[command.Name()], flag.Name)
		_ = command.RegisterFlagCompletionFunc(flag.Name, completeFlag(flag.Name)) // fails only for a name that is unknown or done
	})
	if counted := command.Args; command.HasParent() {
		command.Args = func(command *cobra.Command, args []string) error {
			if counted(command, args) == nil {
				return nil
			}
			wanted := strings.TrimSpace(strings.TrimPrefix(command.Use, command.Name()))
			if len(args) == 0 {
				return fmt.Errorf("%s needs arguments: %s", command.Name(), wanted)
			}
			if wanted == "" {
				return fmt.Errorf("%s takes no arguments, and was given %q", command.Name(), args)
			}
			return fmt.Errorf("%s takes %s, and was given %q: put a name that has spaces in quotes", command.Name(), wanted, args)
		}
	}
}

// addHelpCommand adds cobra's, which would answer for a command that does not exist.
func addHelpCommand(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  nullmodem help host"
	help.Args = func(_ *cobra.Command, args []string) error {
		if found, rest, _ := root.Find(args); found == root {
			return noCommand(root, rest)
		}
		return nil
	}
}

// noCommand refuses the bare command's arguments, and guesses what was meant.
func noCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if like := root.SuggestionsFor(args[0]); len(like) > 0 {
		return fmt.Errorf("%q is no command: did you mean %s?", args[0], strings.Join(like, " or "))
	}
	if _, err := os.Stat(args[0]); err == nil || strings.EqualFold(args[0], "paddles") {
		return fmt.Errorf("%q is no command: put host, run or replay before it", args[0])
	}
	return fmt.Errorf("%q is no command", args[0])
}

// printUsage prints the part of a command's help that follows its description.
func printUsage(command *cobra.Command) error {
	var text strings.Builder
	section := func(title, body string) {
		if body != "" {
			fmt.Fprintf(&text, "\n%s:\n%s\n", title, strings.TrimRight(body, "\n"))
		}
	}
	fmt.Fprintf(&text, "Usage:\n  %s\n", command.UseLine())
	var commands strings.Builder
	for _, sub := range command.Commands() {
		if sub.IsAvailableCommand() {
			fmt.Fprintf(&commands, "  %-12s%s\n", sub.Name(), sub.Short)
		}
	}
	if commands.Len() > 0 {
		fmt.Fprintf(&text, "  %s COMMAND [--help]\n", command.CommandPath())
	}
	section("Commands", commands.String())
	section("Examples", command.Example)

	sets := make([]pflag.FlagSet, len(sections)+1)
	inSection := map[string]bool{"help": true}
	for i, s := range sections {
		for name := range strings.FieldsSeq(s.flags) {
			if flag := command.Flags().Lookup(name); flag != nil {
				sets[i+1].AddFlag(flag)
				inSection[name] = true
			}
		}
	}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !inSection[flag.Name] {
			sets[0].AddFlag(flag)
		}
	})
	section("Flags", sets[0].FlagUsagesWrapped(helpWidth))
	for i, s := range sections {
		section(s.title, sets[i+1].FlagUsagesWrapped(helpWidth))
	}
	_, err := fmt.Fprint(command.OutOrStderr(), text.String())
	return err
}
