package node_test

import (
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/gologshim"

	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/node"
)

// runOnce starts a node on loopback, looks at it and closes it.
func runOnce(t *testing.T, config node.Config, look func(*node.Node)) {
	t.Helper()
	config.NoMDNS, config.Listen = true, []string{"/ip4/127.0.0.1/udp/0/quic-v1"}
	n, err := node.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	defer n.Close()
	look(n)
}

func TestPlayersKeepTheirIdentityWhenAGamesVersionIsRaised(t *testing.T) {
	for _, variable := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
		t.Setenv(variable, t.TempDir())
	}
	var ids []string
	for _, app := range []string{"example.com/tag@1", "example.com/tag@2", "example.com/other@2"} {
		runOnce(t, node.Config{App: app}, func(n *node.Node) { ids = append(ids, n.ID()) })
	}
	if ids[0] != ids[1] || ids[1] == ids[2] {
		t.Errorf("two versions of one game, and another game, have the IDs %q", ids)
	}
}

func TestNoInternetOutranksWhatIsRemembered(t *testing.T) {
	config := node.Config{App: "test", Home: t.TempDir()}
	var self []string
	runOnce(t, config, func(n *node.Node) {
		self = n.Addrs()
		if err := n.Home().Update(func(s *home.Settings) { s.Internet = true }); err != nil {
			t.Fatal(err)
		}
	})
	config.NoInternet, config.Bootstrap = true, self // so that a failure calls no public node
	runOnce(t, config, func(n *node.Node) {
		if n.Internet() {
			t.Error("the internet is on")
		}
	})
}

func TestNodeStartsThoughItCannotWriteItsAddress(t *testing.T) {
	var warning error
	config := node.Config{App: "test", Home: t.TempDir(), Warn: func(err error) { warning = err }}
	if err := os.MkdirAll(filepath.Join(config.Home, "address.json", "in the way"), 0o700); err != nil {
		t.Fatal(err)
	}
	runOnce(t, config, func(*node.Node) {})
	if warning == nil || !strings.Contains(warning.Error(), "address.json") {
		t.Errorf("the warning was %v", warning)
	}
}

// The test runs itself again, since this process may have been changed before it began.
func TestANodeLeavesTheProgramsEnvironmentAndLoggersAlone(t *testing.T) {
	const mark = "NULLMODEM_TEST_CHILD=1"
	if !slices.Contains(os.Environ(), mark) {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = []string{mark}
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	runOnce(t, node.Config{App: "test", Home: t.TempDir()}, func(*node.Node) {})
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { // Windows sets the first, and package testuser the others
		name, _, _ := strings.Cut(v, "=")
		return name == "SYSTEMROOT" || name == "LIBRETRO_DIRECTORY" || name == "NULLMODEM_RETROARCH"
	})
	if len(env) != 1 {
		t.Errorf("the environment is %q", env)
	}
	if handler := fmt.Sprintf("%T", slog.Default().Handler()); handler != "*slog.defaultHandler" || log.Writer() != os.Stderr || log.Flags() != log.LstdFlags {
		t.Errorf("the standard logger has been changed: its handler is %s", handler)
	}
	if !gologshim.Logger("the program's").Enabled(t.Context(), slog.LevelError) {
		t.Error("libp2p's logs have been silenced")
	}
}

func TestOnlyTheGivenNameIsEverShown(t *testing.T) {
	config := node.Config{App: "test", Home: t.TempDir()}
	runOnce(t, config, func(sibling *node.Node) {
		// The node cannot start until its name has been checked, so nobody can have met it.
		config.Name, config.NoMDNS, config.Listen = " ", true, []string{"/ip4/127.0.0.1/udp/0/quic-v1"}
		_, err := node.Start(config)
		_, announced := os.Stat(filepath.Join(config.Home, "guests", "1", "address.json"))
		if err == nil || announced == nil {
			t.Errorf("a node with an empty name went on the network, and then gave %v", err)
		}
		config.Name = "ada"
		runOnce(t, config, func(*node.Node) {
			named := func(p node.Peer) bool { return p.Name != "" }
			until(t.Context(), t, sibling.Changed, func() bool { return slices.ContainsFunc(sibling.Peers(), named) })
			if peers := sibling.Peers(); len(peers) != 1 || peers[0].Name != "ada" {
				t.Errorf("the sibling has met %+v", peers)
			}
		})
	})
}
