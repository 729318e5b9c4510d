package gamefile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const samples = "../../testdata/v1/"

func TestSampleCacheIsMadeAnewAndItsHashesAreFound(t *testing.T) {
	stored := must(os.ReadFile(samples + "home/library.cache"))
	var old struct {
		Games map[string]struct{ Hash string }
	}
	must(0, json.Unmarshal(stored, &old))
	cache, dirs := Cache(folder(t, "library.cache", string(stored))), []string{samples + "games"}
	if games := must(cache.Scan(t.Context(), dirs, nil)); len(games) != 3 || len(cache.read().Files) != 3 {
		t.Errorf("got %+v", games)
	}
	for _, name := range []string{"pads.zip", "trader0.ngc", "trader1.ngc"} {
		if found := must(cache.Find(t.Context(), dirs, old.Games["/tmp/games/"+name].Hash)); filepath.Base(found.Path) != name {
			t.Errorf("the old hash of %s finds %s", name, found.Path)
		}
	}
}

func TestALaterCacheIsNamedAndLeftAlone(t *testing.T) {
	const later = `{"version": 3, "games": []}`
	path := folder(t, "library.cache", later)
	games, err := Cache(path).Scan(t.Context(), []string{samples + "games"}, nil)
	if len(games) != 3 || err == nil || !strings.Contains(err.Error(), path+" is version 3") {
		t.Fatalf("got %d games, and %v", len(games), err)
	}
	if found := must(Cache(path).Find(t.Context(), []string{samples + "games"}, games[0].Hash)); filepath.Base(found.Path) != "pads.zip" {
		t.Errorf("found %s", found.Path)
	}
	if string(must(os.ReadFile(path))) != later {
		t.Error("the cache was replaced")
	}
}

// Recordings and the names of saves hold hashes, so the way to them never changes.
func TestHashesOfSeveralFilesStay(t *testing.T) {
	for want, path := range map[string]string{
		"afb4cbec0be3f777ec4aa04f561315d94fe54da65efb33c5a74b8545d4cffc16": folder(t, "disc.cue", "FILE \"a.bin\" BINARY\n TRACK 01 MODE1/2352\n INDEX 01 00:00:00\n", "a.bin", "abc"),
		"d7a61ca7cb7ff10ee1b8c478a19c52dfbd10b2f31660f19c6d39504508539c4d": folder(t, "board.zip", pack("u1.p1", "abc", "u2.c1", "")),
	} {
		if got := must(Load(path)).Hash; got != want {
			t.Errorf("%s has the hash %s", filepath.Base(path), got)
		}
	}
}
