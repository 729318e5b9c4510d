package underwine

import (
	"bytes"
	"path"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// differing lists the packages that differ by system. Their tests may skip what Wine
// cannot give them, so each has a test that must have passed.
var differing = []struct{ dir, mustPass string }{
	{"emu/libretro", "TestRollingBackEveryFrameChangesNothing/gambatte"},
	{"internal/folder", "TestAFileThatStaysOpenIsLeftWhole"},
	{"internal/gamefile", "TestScanAndFind"},
	{"internal/home", "TestAPageCountsOnlyWhileItIsServed"},
	{"internal/retroarch", "TestEachInstallationsFoldersAreFound"},
	{"cmd/nullmodem/internal/buildbot", "TestACoreIsInstalledWithItsInfoFile"},
	{"cmd/nullmodem/internal/play/internal/saves", "TestWhichSaveIsRead"},
	{"cmd/nullmodem/internal/recording", "TestPruneRemovesTheOldestRecordingsOnly"},
}

// uneventful matches the lines of a test's output that say nothing of a failure.
var uneventful = regexp.MustCompile(`(?m)^\s*(=== |--- PASS|--- SKIP|\S+: needs ).*\n`)

func TestWindows(t *testing.T) {
	m := newMachine(t)
	testnet.Binary(t)
	goForWine(t, "build", "-o", m.programs, "./cmd/nullmodem")
	build := []string{"test", "-c", "-vet=off", "-o", m.programs}
	for _, p := range differing {
		build = append(build, "./"+p.dir)
	}
	goForWine(t, build...)

	// The matches keep real time, so everything else fits beside them.
	var group sync.WaitGroup
	defer group.Wait()
	for name, test := range map[string]func(*machine, *testing.T){
		"Windows hosts":   (*machine).hostsLinux,
		"Linux hosts":     (*machine).joinsLinux,
		"double clicks":   (*machine).doubleClicks,
		"a closed window": (*machine).closesTheWindow,
	} {
		group.Go(func() { t.Run(name, func(t *testing.T) { test(m, t) }) })
	}
	for _, p := range differing {
		t.Run(path.Base(p.dir), func(t *testing.T) {
			cmd := m.command("wine", filepath.Join(m.programs, path.Base(p.dir)+".test.exe"), "-test.short", "-test.v", "-test.timeout=5m")
			cmd.Dir = filepath.Join(root, p.dir)
			output, err := outputOf(t, cmd)
			if err != nil || !bytes.Contains(output, []byte("--- PASS: "+p.mustPass)) {
				t.Errorf("%v; %s must be among the tests that pass:\n%s", err, p.mustPass, uneventful.ReplaceAll(output, nil))
			}
		})
	}
}
