// Package testbuildbot is a server on loopback that is laid out as libretro's download server.
package testbuildbot

import (
	"archive/zip"
	"bytes"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

// Latest is the folder of this machine's cores. The tests use Debian's, and so run on Linux or under Wine.
var Latest = "/nightly/" + runtime.GOOS + "/" + map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH] + "/latest/"

// The paths of the files that are not cores.
var (
	Index = Latest + ".index-extended"
	Infos = "/assets/frontend/info.zip"
)

// Server serves Debian's Nestopia under some IDs.
type Server struct {
	URL string
	// Library is the core's file.
	Library []byte

	mu       sync.Mutex
	handlers map[string]http.HandlerFunc
	requests int
}

// Start serves until the test ends. It skips the test if Nestopia is not installed.
func Start(t testing.TB, ids ...string) *Server {
	t.Helper()
	core := "nestopia"
	if runtime.GOOS == "windows" {
		core = "gambatte" // the one real DLL that the tests have
	}
	path := testgames.Core(t, core)
	library, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Library: library, handlers: map[string]http.HandlerFunc{}}
	var index []byte
	infos := map[string][]byte{}
	for _, id := range ids {
		name := id + "_libretro" + filepath.Ext(path)
		s.Put(Latest+name+".zip", Zip(t, map[string][]byte{name: library}))
		index = fmt.Appendf(index, "2026-01-31 %08x %s.zip\n", crc32.ChecksumIEEE(library), name)
		infos[id+"_libretro.info"] = []byte("corename = \"Nestopia\"\nlicense = \"GPLv2\"\nsupported_extensions = \"nes|fds|unf|unif\"\n")
	}
	s.Put(Index, index)
	s.Put(Infos, Zip(t, infos))
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	handler := s.handlers[r.URL.Path]
	s.requests++
	s.mu.Unlock()
	if handler == nil {
		handler = http.NotFound
	}
	handler(w, r)
}

// Handle replaces the answer for a path, and returns the one before.
func (s *Server) Handle(path string, handler http.HandlerFunc) http.HandlerFunc {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.handlers[path]
	s.handlers[path] = handler
	return before
}

// Put replaces the file at a path.
func (s *Server) Put(path string, data []byte) {
	s.Handle(path, func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	})
}

// Requests counts those so far.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Zip packs some files. It does not compress them, which would slow the tests.
func Zip(t testing.TB, files map[string][]byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, data := range files {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name})
		if err == nil {
			_, err = w.Write(data)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}
