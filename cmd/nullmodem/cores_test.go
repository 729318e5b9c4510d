package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testbuildbot"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

func TestTheCommandThatAMissingCoreNamesGetsIt(t *testing.T) {
	server, dir, game := testbuildbot.Start(t, "nestopia", "fork"), t.TempDir(), testgames.NES(t)
	t.Setenv(buildbotVariable, server.URL)
	t.Setenv(retroarch.Variable, "off")
	says := func(status int, args []string, wants ...string) {
		t.Helper()
		got := said(t, status, append(args, "--home", dir)...)
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%q does not say %q: %s", args, want, got)
			}
		}
	}
	play := []string{"run", game, "--headless", "--frames", "5"}
	says(exitFailed, play, "run `nullmodem cores get nestopia`, or get")
	says(0, []string{"cores", "--json"}, `{"built_in":false,"console":"NES","core":"","event":"console","trusted":["nestopia",`)
	says(exitUsage, []string{"cores", "nestopia"}, "cores get nestopia")

	answer := func(text string) error {
		root := newRoot()
		root.SetIn(strings.NewReader(text))
		root.SetArgs([]string{"cores", "get", "Nestopia", "--home", dir})
		root.SetOut(io.Discard)
		return root.ExecuteContext(t.Context())
	}
	for _, no := range []string{"", "\n", "no\n"} {
		if answer(no) == nil || server.Requests() > 0 {
			t.Fatalf("the answer %q led to %d requests", no, server.Requests())
		}
	}
	if err := answer("Y\r\n"); err != nil {
		t.Fatal(err)
	}
	says(0, play, "Done: 5 frames")
	says(0, []string{"cores"}, filepath.Join(dir, "cores", "nestopia_libretro.so"))
	says(0, []string{"cores", "get", "fork", "--yes", "--json"}, `"licence":"GPLv2"`, `"event":"progress"`, `"event":"installed"`)
	says(exitFailed, []string{"cores", "get", "unheard", "--yes"}, `has no core named "unheard"`)
	if files, _ := os.ReadDir(filepath.Join(dir, "cores")); len(files) != 4 {
		t.Errorf("the folder of cores has %v", files)
	}
}

func TestEachTrustedCoreHasALicence(t *testing.T) {
	for _, game := range systems.Consoles {
		trusted := libretro.Trusted(game)
		if len(trusted) == 0 {
			t.Errorf("no core is trusted with the %s", game.Console)
		}
		for _, core := range trusted {
			if coreServer().Describe(core).Licence == "" {
				t.Errorf("%s has no licence", core.ID)
			}
		}
	}
}
