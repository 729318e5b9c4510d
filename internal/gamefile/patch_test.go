package gamefile

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
)

// ips returns a patch that puts text at an offset.
func ips(at byte, text string) string {
	return "PATCH" + string([]byte{0, 0, at, 0, byte(len(text))}) + text + "EOF"
}

// checked returns a BPS or UPS patch between two texts of under 128 bytes.
func checked(magic, source, target, actions string) string {
	patch := append([]byte(magic), 0x80|byte(len(source)), 0x80|byte(len(target)))
	patch = append(patch, actions...)
	for _, text := range []string{source, target} {
		patch = binary.LittleEndian.AppendUint32(patch, crc32.ChecksumIEEE([]byte(text)))
	}
	return string(binary.LittleEndian.AppendUint32(patch, crc32.ChecksumIEEE(patch)))
}

var (
	// After one byte of metadata: read 2 of the source, insert X, copy the source's last and
	// then its first, and copy 4 of the target from 3 on.
	bps = checked("BPS1", "abc", "abXcacaca", "\x81m"+"\x84"+"\x81X"+"\x82\x84"+"\x82\x87"+"\x8f\x86")
	ups = checked("UPS1", "abc", "aBc\x00\x00z", "\x81\x20\x00"+"\x82z\x00")
)

func TestPatches(t *testing.T) {
	for want, files := range map[string][]string{
		"aXc":                {"a.nes", "abc", "a.ips", ips(1, "X"), "a.bps", bps},
		"abc\x00zzz":         {"a.nes", "abc", "A.IPS", "PATCH\x00\x00\x04\x00\x00\x00\x03zEOF"},
		"ab":                 {"a.nes", "abc", "a.ips", "PATCHEOF\x00\x00\x02"},
		"abXcacaca":          {"a.nes", "abc", "a.bps", bps, "a.ups", ups},
		"aBc\x00\x00z":       {"a.zip", pack("b.nes", "abc"), "a.ups", ups},
		"Ybc":                {"a.zip", pack("b.nes", "abc"), "b.ips", ips(0, "Y")},
		"12Xcacaca":          {"a.nes", "abc", "a.bps", bps, "a.ips1", ips(0, "11"), "a.ips2", ips(1, "2"), "a.ips4", ips(0, "4")},
		iNES + "Zbc":         {"a.nes", iNES + "abc", "a.ips", ips(16, "Z")},
		iNES + "abXcacaca":   {"a.nes", iNES + "abc", "a.bps", bps},
		pad("aXc", 16) + "!": {"a.nes", "abc", "a.ips", ips(1, "X"), "a.ips1", ips(16, "!")},
	} {
		path := folder(t, files...)
		f := must(Load(path))
		if string(f.Data) != want || f.Hash != hashOf([]byte(strings.TrimPrefix(want, iNES))) || f.Unpatched[0] != abc || f.OldHashes != nil {
			t.Errorf("got %+v, want %q", f, want)
		}
		if patch := filepath.Join(filepath.Dir(path), files[2]); !strings.Contains(f.Notes[0], patch) || !slices.Contains(Paths(path), patch) {
			t.Errorf("%s is not named in %q and %q", patch, f.Notes, Paths(path))
		}
		if plain := must(LoadWith(path, emu.Overrides{NoPatches: true})); plain.Hash != abc || plain.Notes != nil {
			t.Errorf("without patches: %+v", plain)
		}
	}
}

func TestPatchNumbersOfSeveralBytes(t *testing.T) {
	for stored, want := range map[string]int{"\xff": 127, "\x00\x80": 128, "\x7f\xff": 16511, "\x00\x00\x80": 16512} {
		if got := (&patchReader{rest: []byte(stored)}).number(); got != want {
			t.Errorf("%q is %d, want %d", stored, got, want)
		}
	}
}

func TestPatchesThatChangeNothing(t *testing.T) {
	for note, files := range map[string][]string{
		"with the patch":  {"a.nes", "abc", "a.ups", checked("UPS1", "abd", "abc", "\x82\x07\x00")},
		"xdelta patches":  {"a.nes", "abc", "a.xdelta", "?"},
		"only cartridges": {"a.iso", "abc", "a.ips", ips(0, "X")},
		"":                {"a.nes", "abc", "a.ips1", ips(0, "X"), "b.ips", ips(0, "X")},
	} {
		if f := must(Load(folder(t, files...))); f.Hash != abc || f.Unpatched != nil || !strings.Contains(strings.Join(f.Notes, ""), note) {
			t.Errorf("with %s: %+v", files[2], f)
		}
	}
}

func TestBadPatchesAreNamed(t *testing.T) {
	const huge = "\x00\x00\x00\x00\x90"
	tooLarge := "BPS1\x83" + huge + "12345678"
	for patch, want := range map[string]string{
		"":                                "not an IPS, BPS or UPS patch",
		ips(1, "X")[:11]:                  "cut short",
		bps[:len(bps)-1]:                  "cut short",
		strings.Replace(bps, "X", "Y", 1): "damaged",
		"PATCHEOF\x00\x00\x00":            "leaves nothing",
		checked("BPS1", "abc", "abcd", "\x80\x8c"): "damaged",
		checked("UPS1", "xyz", "xy", ""):           "another game",
		string(binary.LittleEndian.AppendUint32([]byte(tooLarge), crc32.ChecksumIEEE([]byte(tooLarge)))): "512 MiB",
	} {
		_, err := Load(folder(t, "a.nes", "abc", "a.bps", patch))
		wantError(t, err, "a.bps", want)
	}
}

func TestTheLibraryNoticesPatches(t *testing.T) {
	dir := filepath.Dir(folder(t, "pack.zip", pack("a.nes", "abc", "b.nes", "other")))
	cache, patch := Cache(filepath.Join(t.TempDir(), "hashes")), filepath.Join(dir, "a.ips")
	check := func(want string) {
		t.Helper()
		games := must(cache.Scan(t.Context(), []string{dir}, nil))
		if games[0].Hash != hashOf([]byte(want)) || games[1].Hash != hashOf([]byte("other")) {
			t.Errorf("got %+v, want %q", games, want)
		}
		if f := must(cache.Find(t.Context(), []string{dir}, abc)); f.Name != "a" {
			t.Errorf("the unpatched game's hash finds %+v", f)
		}
	}
	check("abc")
	must(0, os.WriteFile(patch, []byte(ips(0, "X")), 0o600))
	check("Xbc")
	must(0, os.WriteFile(patch, []byte(ips(0, "XY")), 0o600))
	check("XYc")
	must(0, os.WriteFile(patch, []byte("PATCH"), 0o600))
	_, err := cache.Scan(t.Context(), []string{dir}, nil)
	wantError(t, err, patch)
	must(0, os.Remove(patch))
	check("abc")
}

func FuzzPatch(f *testing.F) {
	for _, patch := range []string{ips(1, "X"), bps, ups, bps[6 : len(bps)-12], ups[6 : len(ups)-12]} {
		f.Add([]byte(patch), []byte("abc"))
	}
	f.Fuzz(func(t *testing.T, patch, source []byte) {
		before := bytes.Clone(source)
		if target, err := applyPatch(patch, source); err == nil && len(target) == 0 {
			t.Error("the game is empty")
		}
		// Few patches pass the checksums, so their actions are also tried alone.
		applyBPS(&patchReader{rest: patch}, source, make([]byte, 9))
		applyUPS(&patchReader{rest: patch}, source, make([]byte, 9))
		if !bytes.Equal(source, before) {
			t.Error("the source has changed")
		}
	})
}
