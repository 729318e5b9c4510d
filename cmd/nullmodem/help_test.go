package main

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nullmodem-net/nullmodem/discovery"
)

func newRoot() *cobra.Command {
	return (&program{out: &printer{stdout: io.Discard, stderr: io.Discard}}).rootCommand()
}

// said runs a command line that starts nothing, and returns all that it prints.
func said(t *testing.T, status int, args ...string) string {
	t.Helper()
	var out strings.Builder
	if got := run(t.Context(), args, &out, &out); got != status {
		t.Errorf("%q exits with %d, want %d: %s", args, got, status, &out)
	}
	return out.String()
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	root := newRoot()
	for _, command := range append([]*cobra.Command{root}, root.Commands()...) {
		help := said(t, 0, append(strings.Fields(command.CommandPath())[1:], "--help")...)
		if command.Example == "" || !strings.Contains(help, command.Example) {
			t.Errorf("%s shows no examples", command.Name())
		}
		if command.Name() == "completion" {
			continue // its examples are a shell's
		}
		for line := range strings.Lines(command.Example) {
			line, _, _ = strings.Cut(line, "#")
			found, args, err := newRoot().Find(strings.Fields(line)[1:])
			if err == nil {
				err = found.ParseFlags(args)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v", line, err)
			}
		}
	}
}

func TestEveryFlagIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/reference/command-line.md")
	if err != nil {
		t.Fatal(err)
	}
	root := newRoot()
	for _, command := range append([]*cobra.Command{root}, root.Commands()...) {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if name := "`--" + flag.Name; !strings.Contains(string(manual), name+"`") && !strings.Contains(string(manual), name+" ") {
				t.Errorf("docs/reference/command-line.md lacks %s's --%s", command.Name(), flag.Name)
			}
		})
		for name := range strings.FieldsSeq(idleFlags[command.Name()]) {
			if command.Flags().Lookup(name) == nil {
				t.Errorf("%s has no --%s to hide", command.Name(), name)
			}
		}
	}
}

func TestCompletionOffersWhatIsMeant(t *testing.T) {
	// The last line of cobra's answer tells the shell what else to offer.
	const files, nothing, filesEnding, folders = ":0", ":4", ":8", ":16"
	for typed, want := range map[string]string{
		"ho":                "host " + nothing,
		"host ":             files,
		"host pad":          "paddles " + nothing,
		"host pa":           files, // page.go is here
		"host game ":        nothing,
		"join ":             nothing,
		"join den ":         files,
		"run first ":        files,
		"replay ":           "nmrec " + filesEnding,
		"replay film ":      files,
		"cable ":            nothing,
		"doctor ":           nothing,
		"host --link ":      "mirror cable off " + nothing,
		"host --name ":      nothing,
		"cable den --port ": nothing,
		"--home ":           folders,
		"join --games ":     folders,
		"run --inputs ":     files,
		"host --ro":         "--rollback --room " + nothing,
		"run --ro":          nothing,
	} {
		answer, _, _ := strings.Cut(said(t, 0, strings.Split(cobra.ShellCompNoDescRequestCmd+" "+typed, " ")...), "Completion ended")
		if got := strings.Join(strings.Fields(answer), " "); got != want {
			t.Errorf("%q is completed by %q, want %q", typed, got, want)
		}
	}
}

func TestWrongArgumentsSayWhatWasMeant(t *testing.T) {
	for typed, want := range map[string]string{
		"completion bsh":           "bash, zsh",
		"help hots":                "did you mean host",
		"hots":                     "did you mean host?",
		"main.go":                  "put host, run or replay before it",
		"join":                     "ROOM [GAME]",
		"host Super Game.nes":      "in quotes",
		"rooms den":                "no arguments",
		"replay old --record copy": "no --record",
	} {
		if got := said(t, exitUsage, strings.Fields(typed)...); !strings.Contains(got, want) {
			t.Errorf("%q is answered with %q, want %q", typed, got, want)
		}
	}
}

func TestACodeMayBeTypedWithSpaces(t *testing.T) {
	for _, code := range []discovery.Code{discovery.InviteCode([]byte("secret")), discovery.ContactCode([]byte("secret"))} {
		words := strings.Split(code.String(), "-")
		for _, rest := range [][]string{nil, {"game.nes"}} {
			want := append([]string{strings.Join(words, " ")}, rest...)
			if got := gatherCode(slices.Concat(words, rest)); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
	if got := gatherCode(strings.Fields("den Super Mario Bros 3.nes")); len(got) != 5 {
		t.Errorf("a name with spaces became %q", got)
	}
}
