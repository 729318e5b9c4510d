package main

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
)

var (
	anyFile     = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	anyFolder   = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	aRecording  = filesEnding(strings.TrimPrefix(recording.Ext, "."))
	typedByHand = cobra.NoFileCompletions
)

func filesEnding(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

func oneOf(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// aGame offers files. A shell offers them only where it has no word, so paddles
// is offered only once it is begun, and no file here begins that way.
func aGame(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	here, _ := os.ReadDir(".") // an unreadable folder has no files to offer
	begins := func(file os.DirEntry) bool { return strings.HasPrefix(file.Name(), typed) }
	if builtIn := play.Paddles; typed != "" && strings.HasPrefix(builtIn, typed) && !slices.ContainsFunc(here, begins) {
		return []cobra.Completion{builtIn}, cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveDefault
}

// inTurn completes each argument in its own way, and nothing after the last.
func inTurn(each ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) >= len(each) {
			return typedByHand(command, args, typed)
		}
		return each[len(args)](command, args, typed)
	}
}

func completeFlag(name string) cobra.CompletionFunc {
	switch name {
	case "home", "games", "system":
		return anyFolder
	case "inputs", "dump-ram", "save":
		return anyFile
	case "core":
		return filesEnding("so", "dylib", "dll")
	case "cheats":
		return filesEnding("cht")
	case "state":
		return filesEnding("nmstate")
	case "screenshot":
		return filesEnding("png")
	case "record":
		return aRecording
	case "link":
		return oneOf(string(play.Mirror), string(play.Cable), string(play.Off))
	case "language":
		return oneOf("english", "japanese")
	case "lobby":
		return oneOf("off", "0.0.0.0")
	}
	return typedByHand
}

// addCompletionCommand adds cobra's, with examples. Its own pages say how to keep them.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.Name() == "completion" {
			command.Short = "Print a script with which a shell completes these commands"
			command.Long = command.Short + ".\nEach shell's own --help says how to keep it."
			command.Example = "  source <(nullmodem completion bash)\n  nullmodem completion fish | source"
			// Cobra would print help and succeed, and the shell would then run that.
			command.Args = cobra.ArbitraryArgs
			command.RunE = func(*cobra.Command, []string) error {
				return errors.New("completion needs a shell: bash, zsh, fish or powershell")
			}
		}
	}
}
