package gamefile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const samples = "../../testdata/v1/"

func TestSampleCacheOpens(t *testing.T) {
	known := Cache(samples + "home/library.cache").read()
	for _, name := range []string{"pads.zip", "trader0.ngc", "trader1.ngc"} {
		game, e := must(Load(samples+"games/"+name)), known.Games["/tmp/games/"+name]
		if e == nil || e.Name != game.Name || e.Ext != game.Ext || e.Hash != game.Hash || e.Files[0].Size != stampOf(game.Path).Size {
			t.Errorf("%s, with the hash %s, is remembered as %+v", name, game.Hash, e)
		}
	}
}

func TestALaterCacheIsNamedAndLeftAlone(t *testing.T) {
	const later = `{"version": 2, "games": []}`
	path := folder(t, "library.cache", later)
	games, err := Cache(path).Scan(t.Context(), []string{samples + "games"}, nil)
	if len(games) != 3 || err == nil || !strings.Contains(err.Error(), path+" is version 2") {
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
