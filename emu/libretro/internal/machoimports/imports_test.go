package machoimports

import (
	"bytes"
	"encoding/base64"
	"go/build"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

// sample reads a program that Apple's tools linked, from the tests of debug/macho.
func sample(t testing.TB, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(build.Default.GOROOT, "src", "debug", "macho", "testdata", name+".base64"))
	if err != nil {
		t.Skipf("needs Go's source with its test data: %v", err)
	}
	data, err := base64.StdEncoding.DecodeString(string(text))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

const thin, universal = "clang-amd64-darwin-exec-with-rpath", "fat-gcc-386-amd64-darwin-exec"

// The addresses are those that llvm-objdump --macho --indirect-symbols prints, moved as main is.
func TestImportsAreFoundWhereTheLinkerPutThem(t *testing.T) {
	for _, c := range []struct {
		name string
		main uintptr
		want map[uintptr]string
	}{
		{thin, 0x70000f60, map[uintptr]string{0x70001000: "dyld_stub_binder", 0x70001010: "printf"}},
		{universal, 0x70000f6a, map[uintptr]string{0x70001058: "exit", 0x70001060: "puts"}},
	} {
		got, err := Read(bytes.NewReader(sample(t, c.name)), "amd64", "main", c.main)
		if err != nil || !maps.Equal(got, c.want) {
			t.Errorf("%s: got %x, %v; want %x", c.name, got, err, c.want)
		}
	}
}

func TestALibraryThatCannotBePlacedIsRefused(t *testing.T) {
	for _, c := range [][3]string{{universal, "arm64", "main"}, {thin, "amd64", "printf"}} {
		if got, err := Read(bytes.NewReader(sample(t, c[0])), c[1], c[2], 0); err == nil {
			t.Errorf("%v: got %x", c, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample(f, thin))
	f.Add(sample(f, universal))
	f.Fuzz(func(t *testing.T, data []byte) {
		if found, _ := Read(bytes.NewReader(data), "amd64", "main", 0); len(found) > len(data) {
			t.Errorf("%d imports in %d bytes", len(found), len(data))
		}
	})
}
