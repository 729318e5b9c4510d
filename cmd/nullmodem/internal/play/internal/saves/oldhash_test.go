package saves

import (
	"path/filepath"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

func TestSavesNamedByAnOldHash(t *testing.T) {
	const old = "0123456789abcdef"
	same := Game{Title: "now", Hash: "ffffffffffffffff", OldHashes: []string{old}, SaveFormat: emu.SaveFormat{Ext: ".srm"}}
	patched := Game{Title: "now", Hash: "eeeeeeeeeeeeeeee", Unpatched: []string{same.Hash, old}, SaveFormat: same.SaveFormat}
	for _, c := range []struct {
		file, path string
		own        bool
	}{
		{"then-0123456789ab.srm", "then-0123456789ab.srm", true},
		{"cores/then-0123456789ab/card", "cores/then-0123456789ab", true},
		{"matches/2026/then-0123456789ab.srm", "matches/2026/then-0123456789ab.srm", false},
	} {
		store := Store{Dir: t.TempDir(), Warn: func(text string) { t.Error(text) }}
		if err := home.WriteFile(store.shelf(filepath.FromSlash(c.file)), []byte("progress")); err != nil {
			t.Fatal(err)
		}
		want := store.shelf(filepath.FromSlash(c.path))
		save, err := store.Own(same).Load()
		if err != nil || (save.Path == want) != c.own {
			t.Errorf("with %s, the game starts from %q, %v", c.file, save.Path, err)
		}
		if offer := store.Offer(same); (offer == nil) != c.own || offer != nil && (offer.Path != want || offer.Earlier) {
			t.Errorf("with %s, the game is offered %+v", c.file, offer)
		}
		if save, err := store.Own(patched).Load(); err != nil || save.Path != "" {
			t.Errorf("with %s, the patched game starts from %q, %v", c.file, save.Path, err)
		}
		if offer := store.Offer(patched); offer == nil || offer.Path != want || !offer.Earlier {
			t.Errorf("with %s, the patched game is offered %+v", c.file, offer)
		}
	}
}

func TestAnotherDumpFindsASaveNamedByAnOldHash(t *testing.T) {
	first := Game{Title: "then", Hash: "ffffffffffffffff", OldHashes: []string{"0123456789abcdef"}, SaveFormat: emu.SaveFormat{Ext: ".srm"}}
	other := Game{Title: "now", Hash: first.Hash, SaveFormat: first.SaveFormat}
	for _, file := range []string{"then-0123456789ab.srm", "cores/then-0123456789ab/card"} {
		store := Store{Dir: t.TempDir(), Warn: func(text string) { t.Error(text) }}
		if err := home.WriteFile(store.shelf(filepath.FromSlash(file)), []byte("progress")); err != nil {
			t.Fatal(err)
		}
		want, _ := store.Own(first).Load()
		if got, err := store.Own(other).Load(); err != nil || got.Path == "" || got.Path != want.Path {
			t.Errorf("with %s, the other dump starts from %q, %v", file, got.Path, err)
		}
	}
}
