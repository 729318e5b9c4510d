package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

func TestASecondStartOpensTheRunningPageUnlessItHasFlags(t *testing.T) {
	t.Parallel()
	machine, dir := testnet.Offline(t), t.TempDir()
	opener := "#!/bin/sh\necho \"$1\" > \"$0.link\"\n"
	if err := os.WriteFile(filepath.Join(dir, "xdg-open"), []byte(opener), 0o700); err != nil {
		t.Fatal(err)
	}
	base, token, _ := strings.Cut(machine.Nullmodem("--no-browser").Wait("ready").Text("page"), "#")

	machine.Run("", "timeout", "1m", "env", "PATH="+dir, testnet.Binary(t), "--home", machine.Home())
	opened, err := os.ReadFile(filepath.Join(dir, "xdg-open.link"))
	if err != nil || !strings.HasPrefix(string(opened), base+"#") || strings.Contains(string(opened), token) {
		t.Errorf("the browser was given %q (%v) for the page %s#%s", opened, err, base, token)
	}
	if !machine.Nullmodem("--no-browser").Wait("ready").Bool("guest") {
		t.Error("a start with flags is no guest")
	}
}
