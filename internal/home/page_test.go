package home

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestAPageCountsOnlyWhileItIsServed(t *testing.T) {
	const secret = "http://127.0.0.1:1/#secret"
	dir := t.TempDir()
	path := filepath.Join(dir, pageFile)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	finds := func(when, wantLink string, wantHeld bool) {
		t.Helper()
		if link, held := RunningPage(dir); link != wantLink || held != wantHeld {
			t.Errorf("%s: got %q, %v", when, link, held)
		}
	}
	finds("in an empty folder", "", false)
	h, err := Open(dir)
	check(err)
	check(os.WriteFile(path, nil, 0o644))
	withdraw, err := AnnouncePage(dir, secret)
	check(err)
	finds("while it is served", secret, true)

	stored, err := os.ReadFile(path)
	check(err)
	info, err := os.Stat(path)
	check(err)
	sealed := !strings.Contains(string(stored), base64.StdEncoding.EncodeToString([]byte(secret)))
	if runtime.GOOS == "windows" && !sealed || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("other users can read the link: %v, %s", info.Mode(), stored)
	}

	withdraw()
	check(os.WriteFile(path, stored, 0o600)) // as a crash leaves it
	finds("with a headless node", "", true)
	check(h.Close())
	finds("after the node has stopped", "", false)
}
