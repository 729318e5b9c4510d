package node_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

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
