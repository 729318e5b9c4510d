package gamefile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestAGameHasTheOldHashesOfItsOtherDumps(t *testing.T) {
	path := folder(t, "a.nes", iNES+"abc", "b.nes", nes2+"abc", "c.nes", iNES+"other")
	cache, dirs := Cache(filepath.Join(t.TempDir(), "hashes")), []string{filepath.Dir(path)}
	must(cache.Scan(t.Context(), dirs, nil))
	want := []string{hashOf([]byte(iNES + "abc")), hashOf([]byte(nes2 + "abc"))}
	if f := must(cache.Find(t.Context(), dirs, want[1])); string(f.Header) != nes2 {
		t.Errorf("an old hash finds another dump: %+v", f)
	}
	slices.Sort(want)
	for _, f := range []*File{must(cache.Load(path)), must(cache.Find(t.Context(), dirs, abc))} {
		if !slices.Equal(f.OldHashes, want) {
			t.Errorf("%s has the old hashes %q", f.Path, f.OldHashes)
		}
	}
}

// BenchmarkScan lists 10,000 zipped games of 40 KiB, as at the first start and at the second.
func BenchmarkScan(b *testing.B) {
	const count = 10_000
	dir, rom := b.TempDir(), iNES+noise(8<<10)+pad("", 32<<10)
	for i := range count {
		name := fmt.Sprintf("Game %05d (USA)", i)
		must(0, os.WriteFile(filepath.Join(dir, name+".zip"), []byte(pack(name+".nes", rom+name)), 0o600))
	}
	cache := Cache(filepath.Join(b.TempDir(), "hashes"))
	must(cache.Scan(b.Context(), []string{dir}, nil))
	for name, cache := range map[string]Cache{"first": "", "second": cache} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if games := must(cache.Scan(b.Context(), []string{dir}, nil)); len(games) != count {
					b.Fatalf("%d games are listed", len(games))
				}
			}
		})
	}
}
