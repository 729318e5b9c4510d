package states

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testfuzz"
)

var sample = File{[]byte(`{"room":"den"}`), []byte("a picture"), bytes.Repeat([]byte("a state"), 20)}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	data, err := sample.encode()
	must(t, err)
	if got, err := Read(bytes.NewReader(data)); err != nil || !reflect.DeepEqual(got, sample) {
		t.Fatalf("read %q: %v", got, err)
	}
	for i := range data {
		changed := slices.Clone(data)
		changed[i] ^= 0x40
		for _, bad := range [][]byte{data[:i], changed} {
			if _, err := Read(bytes.NewReader(bad)); err == nil {
				t.Errorf("%q was read", bad)
			}
		}
	}
	if _, err := Read(bytes.NewReader([]byte(magic + "2\n"))); !errors.Is(err, errNewer) {
		t.Errorf("a later version gave %v", err)
	}
}

func TestTheStateThatPacksBestIsRead(t *testing.T) {
	data, err := File{State: make([]byte, 8<<20)}.encode()
	must(t, err)
	_, err = Read(bytes.NewReader(data))
	must(t, err)
}

func FuzzRead(f *testing.F) {
	data, err := sample.encode()
	must(f, err)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		testfuzz.Budget{Fixed: 4 << 20, PerByte: 64}.Spend(t, data, func() {
			if file, err := Read(bytes.NewReader(data)); err == nil && len(file.State) == 0 {
				t.Error("a file with no state was read")
			}
		})
	})
}

func TestPruningSparesWhatPlayersMadeAndEachGamesNewest(t *testing.T) {
	const suffix = "1234567890" // of a file that is being written
	store, at := Store{t.TempDir()}, time.Now().Add(-time.Hour)
	add := func(kind Kind, hash string) string {
		path := store.NewPath(kind, "a game", hash)
		at = at.Add(time.Second)
		must(t, errors.Join(Write(path, sample), os.Chtimes(path, at, at)))
		return path
	}
	later, crashed := add(InRoom, "cc"), add(InRoom, "dd")
	must(t, errors.Join(os.WriteFile(later, []byte(magic+"2\n"), 0o600), os.Rename(crashed, crashed+suffix)))
	inUse, made, campaign := add(Alone, "bb"), add(Made, "bb"), add(InRoom, "bb")
	var newest string
	for range MaxPerGame + 2 {
		newest = add(Alone, "bb")
	}
	must(t, store.Prune(MaxAutomatic, inUse))
	if _, err := os.Stat(crashed + suffix); err == nil || len(store.List(Alone)) != MaxPerGame+1 {
		t.Errorf("a half-written file stayed, or %d states of one game", len(store.List(Alone)))
	}
	want := func(budget int64, paths ...string) {
		t.Helper()
		must(t, store.Prune(budget, inUse))
		var left []string
		for _, e := range store.List(Made, InRoom, Alone) {
			left = append(left, e.Path)
		}
		if !slices.Equal(left, paths) {
			t.Errorf("with %d bytes, %q are left, and not %q", budget, left, paths)
		}
	}
	want(store.List(Made)[0].size*7/2, later, newest, campaign, made, inUse)
	writing, halfMade := add(Alone, "ee"), add(Made, "ee")
	must(t, errors.Join(os.Chtimes(writing, time.Now(), time.Now()), os.Rename(writing, writing+suffix), os.Rename(halfMade, halfMade+suffix)))
	want(store.List(Made)[0].size*7/2, later, newest, made, inUse)
	if _, err := os.Stat(halfMade + suffix); err == nil {
		t.Error("a player's half-written state stayed")
	}
	if _, err := os.Stat(writing + suffix); err != nil {
		t.Error("a state was removed as it was being written")
	}
	numbered := add(Made, "ff")
	must(t, os.Rename(numbered, numbered+"2"))
	want(0, later, made, inUse)
	if _, err := os.Stat(numbered + "2"); err != nil {
		t.Error("a state that the player has numbered was removed")
	}
}
