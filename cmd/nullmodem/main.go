// Nullmodem is netplay with no server. Run it with --help for its commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// The exit statuses, beside 0.
const (
	exitFailed = 1
	exitUsage  = 2
)

// usageError is a mistake in the command line, found after it was parsed.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// app is one start of the program.
type app struct {
	flags
	internetFlags
	out *printer
	ran bool // the command line was understood, and a command began
}

func main() {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // listening for it would undo nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{out: &printer{stdout: stdout, stderr: stderr}}
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	command, err := root.ExecuteContextC(ctx)
	if err == nil || ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return 0
	}
	fmt.Fprintln(stderr, "nullmodem:", printable(err.Error()))
	if !a.ran || errors.As(err, new(usageError)) {
		fmt.Fprintf(stderr, "Try: %s --help\n", command.CommandPath())
		return exitUsage
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "nullmodem",
		Short: "Netplay with no server",
		Long: "Nullmodem is netplay with no server. With no command it runs a node until stopped,\n" +
			"which finds rooms on your LAN and among your friends.",
		Example: "  nullmodem host game.nes --room den\n  nullmodem join den game.nes\n  nullmodem run paddles",
		Version: version(), Args: cobra.NoArgs, SilenceErrors: true, SilenceUsage: true,
		RunE: a.action(a.serve),
	}
	a.addNodeFlags(root.PersistentFlags())
	a.addInternetFlags(root.PersistentFlags())
	a.addLibraryFlags(root.Flags())
	root.AddCommand(a.hostCommand(), a.joinCommand(), a.roomsCommand(), a.runCommand(), a.replayCommand(), a.relayCommand())
	for _, command := range moreCommands {
		root.AddCommand(command(a))
	}
	return root
}

// moreCommands are added by the files that hold them.
var moreCommands []func(*app) *cobra.Command

// action makes a cobra command of a function.
func (a *app) action(do func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		a.ran, a.given, a.out.json = true, command.Flags().Changed, a.json
		if err := cmp.Or(a.check(), a.checkInternet()); err != nil {
			return usageError{err}
		}
		return do(command.Context(), args)
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "unknown"
}
