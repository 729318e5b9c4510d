package buildbot

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testbuildbot"
)

var library = "nestopia" + librarySuffix

var zipPath = testbuildbot.Latest + library + ".zip"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func names(t *testing.T, dir string) (all string) {
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, e := range entries {
		all += e.Name() + " "
	}
	return strings.TrimSpace(all)
}

func TestACoreIsInstalledWithItsInfoFile(t *testing.T) {
	server, dir := testbuildbot.Start(t, "nestopia"), filepath.Join(t.TempDir(), "cores")
	var done, total int64
	path, err := Server(server.URL+"/").Install(t.Context(), "nestopia", dir, func(d, of int64) { done, total = d, of })
	must(t, err)
	got, err := os.ReadFile(path)
	must(t, err)
	if !bytes.Equal(got, server.Library) || strings.TrimSpace(strings.Replace(names(t, dir), library, "", 1)) != "nestopia_libretro.info" {
		t.Errorf("the folder has %s, and the core %d bytes", names(t, dir), len(got))
	}
	if done != total || total < int64(len(got)) {
		t.Errorf("the progress ends at %d of %d", done, total)
	}
}

func TestABadDownloadIsNamedAndChangesNothing(t *testing.T) {
	type server = *testbuildbot.Server
	put := func(path string, data []byte) func(server) { return func(s server) { s.Put(path, data) } }
	zipOf := func(name string, data []byte) []byte { return testbuildbot.Zip(t, map[string][]byte{name: data}) }
	promise := func(size int) func(server) {
		return func(s server) {
			s.Handle(zipPath, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", strconv.Itoa(size))
				fmt.Fprint(w, "PK")
			})
		}
	}
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: library, Method: zip.Deflate, UncompressedSize64: maxLibrary + 1})
	must(t, errors.Join(err, archive.Close()))
	text := []byte("not a library")

	for _, c := range []struct {
		file, cause string
		spoil       func(server)
	}{
		{zipPath, "404", func(s server) { s.Handle(zipPath, nil) }},
		{zipPath, "cut off after 2 bytes", promise(1000)},
		{zipPath, "larger than the limit", promise(maxZip + 1)},
		{zipPath, "not a valid zip", put(zipPath, text)},
		{zipPath, "holds no " + library, put(zipPath, zipOf("other/"+library, text))},
		{zipPath, "unpack to more than the limit", put(zipPath, bomb.Bytes())},
		{zipPath, "checksum error", put(zipPath, bytes.Replace(zipOf(library, text), []byte("not"), []byte("hot"), 1))},
		{zipPath, "the server's index says", put(zipPath, zipOf(library, text))},
		{zipPath, "does not load as a core", func(s server) {
			s.Put(zipPath, zipOf(library, text))
			s.Put(testbuildbot.Index, fmt.Appendf(nil, "2026-01-31 %x %s.zip", crc32.ChecksumIEEE(text), library))
		}},
		{testbuildbot.Index, "lists no core", put(testbuildbot.Index, []byte("<h1>Hotel login</h1>"))},
		{testbuildbot.Index, "larger than the limit", func(s server) {
			s.Handle(testbuildbot.Index, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("x", maxIndex+1)) })
		}},
		{testbuildbot.Infos, "not a valid zip", put(testbuildbot.Infos, text)},
		{testbuildbot.Infos, "unpack to more than the limit", put(testbuildbot.Infos, zipOf("nestopia_libretro.info", make([]byte, maxInfo+1)))},
	} {
		s, dir := testbuildbot.Start(t, "nestopia"), t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, library), []byte("earlier"), 0o600))
		c.spoil(s)
		_, err := Server(s.URL).Install(t.Context(), "nestopia", dir, nil)
		if err == nil || !strings.Contains(err.Error(), s.URL+c.file) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("want %s and %q, got: %v", c.file, c.cause, err)
		}
		if kept, _ := os.ReadFile(filepath.Join(dir, library)); string(kept) != "earlier" || names(t, dir) != library {
			t.Errorf("%s: the folder has %s, and the core %d bytes", c.cause, names(t, dir), len(kept))
		}
	}
}

func TestACancelledDownloadLeavesNothing(t *testing.T) {
	server, dir := testbuildbot.Start(t, "nestopia"), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Server(server.URL).Install(ctx, "nestopia", dir, func(_, _ int64) { cancel() })
	if !errors.Is(err, context.Canceled) || names(t, dir) != "" {
		t.Errorf("got %v, and the folder has %q", err, names(t, dir))
	}
}

func TestANameOnlySelectsFromTheServersList(t *testing.T) {
	server := Server(testbuildbot.Start(t, "a_fork", "nestopia").URL)
	for name, id := range map[string]string{"Nestopia": "nestopia", "A Fork": "a_fork"} {
		if got, err := server.Find(t.Context(), name); got != (Core{id, "Nestopia", "GPLv2", string(server) + testbuildbot.Latest + id + librarySuffix + ".zip"}) {
			t.Errorf("%s is %+v: %v", name, got, err)
		}
	}
	for _, name := range []string{"", "mesen", "../latest/nestopia"} {
		_, findErr := server.Find(t.Context(), name)
		_, installErr := server.Install(t.Context(), name, t.TempDir(), nil)
		if got := fmt.Sprint(findErr, installErr); strings.Count(got, "has no core named") != 2 {
			t.Errorf("%q: %s", name, got)
		}
	}
}

func FuzzIndex(f *testing.F) {
	f.Add("2026-01-31 0a1b2c3d mgba" + librarySuffix + ".zip\r\n2026-01-31 1 ../up" + librarySuffix + ".zip")
	f.Fuzz(func(t *testing.T, text string) {
		for id := range parseIndex(text) {
			if id == "" || strings.ContainsAny(id, `/\.:?#%`) {
				t.Errorf("%q is taken for an ID", id)
			}
		}
	})
}
