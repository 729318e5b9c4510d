// Nullmodem is netplay with no server. Run it with --help for its commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/inconshreveable/mousetrap"
	"github.com/spf13/cobra"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/timers"
	"github.com/nullmodem-net/nullmodem/internal/printable"
)

// The exit statuses, beside 0.
const (
	exitFailed = 1
	exitUsage  = 2
)

// usageError is a mistake in the command line, found after it was parsed.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// program is one start of the program.
type program struct {
	flags
	internetFlags
	out   *printer
	ran   bool // the command line was understood, and a command began
	plain bool // it has no flag but --home, as after a double click

	// The files among the command's arguments.
	namedGames []string
	// cheatedGame is the one that --cheats is for.
	cheatedGame *play.Game
	replayed    string
}

func main() {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // listening for it would undo nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	// Unheard, SIGPIPE would end the program with its save unwritten and its room untold.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	stdout, stderr := queueOutputs(os.Stdout, os.Stderr, stop)
	log.SetOutput(stderr) // net/http and quic-go write there
	silenceLibraries()
	timers.Sharpen()
	status := run(ctx, os.Args[1:], stdout, stderr)
	stdout.flush()
	stderr.flush()
	if status != 0 && mousetrap.StartedByExplorer() {
		// Windows would close the console window with the message unread.
		fmt.Fprintln(os.Stderr, "Press Enter to close this window.")
		stop()
		_, _ = fmt.Scanln()
	}
	os.Exit(status)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	p := &program{out: &printer{stdout: stdout, stderr: stderr}}
	root := p.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil || ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return 0
	}
	fmt.Fprintln(stderr, "nullmodem:", printable.Text(err.Error()))
	if !p.ran || errors.As(err, new(usageError)) {
		fmt.Fprintf(stderr, "Try: %s --help\n", command.CommandPath())
		return exitUsage
	}
	return exitFailed
}

func (p *program) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "nullmodem",
		Short: "Netplay with no server",
		Long: "Nullmodem is netplay with no server. With no command it opens a page in your browser, from which\n" +
			"you host and join rooms, and serves a lobby for N64 frontends, until you press Ctrl-C.",
		Example: `  nullmodem                            # open the page
  nullmodem host game.nes --room den   # you
  nullmodem join den game.nes          # a friend on your LAN
  nullmodem run paddles                # the built-in game, alone`,
		Version: version(), Args: noCommand, SuggestionsMinimumDistance: 2, SilenceErrors: true, SilenceUsage: true,
		RunE: p.action(p.serve),
	}
	root.SetUsageFunc(printUsage)
	root.SetOut(p.out.stdout)
	root.SetErr(p.out.stderr)
	root.Flags().Bool("version", false, "print the version, and the system that it was built for")
	p.addLibraryFlags(root.Flags())
	root.AddCommand(p.hostCommand(), p.joinCommand(), p.matchCommand(), p.blockCommand(), p.roomsCommand(), p.runCommand(), p.replayCommand(),
		p.coresCommand(), p.cableCommand(), p.relayCommand(), p.doctorCommand())
	// Each has flags of its own rather than the root's, since each hides different ones.
	for _, command := range append([]*cobra.Command{root}, root.Commands()...) {
		p.addNodeFlags(command.Flags())
		p.addInternetFlags(command.Flags())
		explain(command)
	}
	addCompletionCommand(root)
	addHelpCommand(root)
	return root
}

func init() {
	cobra.EnableCommandSorting = false
	cobra.MousetrapHelpText = "" // or cobra refuses a double click on Windows, which should open the page
}

// action makes a cobra command of a function.
func (p *program) action(do func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		p.ran, p.given, p.out.json = true, command.Flags().Changed, p.json
		p.plain = command.Flags().NFlag() == 0 || command.Flags().NFlag() == 1 && p.given("home")
		if err := cmp.Or(p.check(), p.checkInternet()); err != nil {
			return usageError{err}
		}
		return do(command.Context(), args)
	}
}

// version is the tag or commit that the go command stamped, or "(devel)".
func version() string {
	stamp := "unknown"
	if info, ok := debug.ReadBuildInfo(); ok {
		stamp = info.Main.Version
	}
	return fmt.Sprintf("%s %s/%s %s", stamp, runtime.GOOS, runtime.GOARCH, runtime.Version())
}
