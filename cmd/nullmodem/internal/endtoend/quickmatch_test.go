package endtoend

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

func TestQuickMatch(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"saves stay at home":          savesStayAtHome,
		"handhelds are linked":        strangersLinkHandhelds,
		"a block is stored or undone": blockCommand,
	})
}

// quickMatch has two machines find each other, and play a game to its end.
func quickMatch(t *testing.T, ann, bob *testnet.Host, args ...string) []*testnet.Process {
	t.Helper()
	args = append([]string{"match", "--frames", "100"}, args...)
	first := ann.Nullmodem(args...)
	second := bob.Nullmodem(append(args, "--peer", first.Wait("ready").Texts("addrs")[0])...)
	agree(t, first, second)
	return []*testnet.Process{first, second}
}

// savesOf returns the names and contents of all that a machine keeps under saves.
func savesOf(t *testing.T, machine *testnet.Host) (all []byte) {
	t.Helper()
	check(t, filepath.WalkDir(filepath.Join(machine.Home(), "saves"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all = append(append(all, path...), read(t, path)...)
		}
		return err
	}))
	return all
}

func savesStayAtHome(t *testing.T) {
	testgames.Core(t, "nestopia")
	game, secret := testgames.Saver(t, 1), strings.Repeat("my own save ", 100)
	machines, before := []*testnet.Host{testnet.Loopback(t), testnet.Loopback(t)}, [][]byte{}
	for _, machine := range machines { // either may be the host
		path := savedBy(t, machine.Nullmodem("run", game, "--frames", "60"))
		save := read(t, path)
		copy(save[1024:], secret)
		check(t, os.WriteFile(path, save, 0o600))
		before = append(before, savesOf(t, machine))
	}
	players := quickMatch(t, machines[0], machines[1], game)
	blank := quickMatch(t, testnet.Loopback(t), testnet.Loopback(t), game)
	if got, want := players[0].Wait("done").Text("fingerprint"), blank[0].Wait("done").Text("fingerprint"); got != want {
		t.Errorf("the game ended on %s, and between two who have no saves on %s", got, want)
	}
	for i, p := range players {
		if events := p.Events("save", "saved", "offer"); len(events) > 0 || !bytes.Equal(savesOf(t, machines[i]), before[i]) {
			t.Errorf("player %d's saves were used or changed: %v", i, events)
		}
	}
}

func strangersLinkHandhelds(t *testing.T) {
	ann := testnet.Loopback(t)
	quickMatch(t, ann, testnet.Loopback(t), write(t, "trader.ngc", string(testcarts.Trader(0))))
	for _, folder := range []string{"saves", "links", "states"} {
		if kept, _ := os.ReadDir(filepath.Join(ann.Home(), folder)); len(kept) > 0 {
			t.Errorf("a trade with a stranger has left %v in %s", kept, folder)
		}
	}
}

func blockCommand(t *testing.T) {
	machine, other := testnet.Loopback(t), testnet.Loopback(t).Nullmodem("--lobby", "off").Wait("ready").Text("id")
	for _, step := range []struct {
		args    []string
		blocked int
	}{{[]string{other}, 1}, {nil, 1}, {[]string{"--undo", other}, 0}} {
		p := machine.Nullmodem(append([]string{"block"}, step.args...)...)
		if status := p.ExitStatus(); status != 0 || len(p.Events("blocked")) != step.blocked {
			t.Errorf("block %q ended with %d, and listed %v: %s", step.args, status, p.Events("blocked"), p.Stderr())
		}
	}
	fails(t, machine.Nullmodem("block", "bob"), 1, "not the ID")
	machine.Nullmodem("--lobby", "off").Wait("ready")
	fails(t, machine.Nullmodem("block", other), 1, "use its page")
}
