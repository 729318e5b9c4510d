package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// openTerminal returns a person's end of a terminal, and a program's.
func openTerminal(t *testing.T) (person, program *os.File) {
	t.Helper()
	person, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skipf("there are no terminals: %v", err)
	}
	t.Cleanup(func() { person.Close() })
	number, err := unix.IoctlGetInt(int(person.Fd()), unix.TIOCGPTN)
	if err == nil {
		err = unix.IoctlSetPointerInt(int(person.Fd()), unix.TIOCSPTLCK, 0)
	}
	if err == nil {
		program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		t.Skipf("there are no terminals: %v", err)
	}
	return person, program
}

func TestCodeTypedInATerminalOffersTheInternet(t *testing.T) {
	t.Parallel()
	const question = "Look on the internet this time?"
	for _, c := range []struct{ flag, answer, want string }{
		{"--headless", "y", "no bootstrap node answers"},
		{"--headless", "n", "(--internet)"},
		{"--internet=false", "", "(--internet)"},
		{"--json", "", "(--internet)"},
	} {
		t.Run(c.flag+c.answer, func(t *testing.T) {
			t.Parallel()
			machine := testnet.Offline(t) // so that the internet leads nowhere
			person, terminal := openTerminal(t)
			cmd := machine.Command(testnet.Binary(t), "join", discovery.InviteCode(nil).String(), "--wait", "1s", "--no-browser", "--lobby", "off", "--home", machine.Home(), c.flag)
			cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			terminal.Close()
			var shown string
			for lines := bufio.NewScanner(person); lines.Scan(); {
				shown += lines.Text() + "\n"
				if strings.Contains(lines.Text(), question) {
					_, _ = io.WriteString(person, c.answer+"\n")
				}
			}
			if cmd.Wait() == nil || !strings.Contains(shown, c.want) || strings.Contains(shown, question) != (c.answer != "") {
				t.Errorf("it ended with %v, and showed:\n%s", cmd.ProcessState, shown)
			}
		})
	}
}
