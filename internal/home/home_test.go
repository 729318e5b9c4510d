package home

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/text/encoding/unicode"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *Home {
	t.Helper()
	h, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { must(t, h.Close()) })
	return h
}

func folderWith(t *testing.T, name, content string) (dir, path string) {
	dir = t.TempDir()
	path = filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return dir, path
}

// The seed is that of RFC 8032's first test vector.
const firstIdentity = `{"version":1,"id":"12D3KooWQK1wnefoLrcVHbbnf5tLzbopUd3K3bFAoJpA7YJgL5pV","secret":"nWGxne/9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A="}`

func TestVersion1IdentityOpens(t *testing.T) {
	dir, _ := folderWith(t, identityFile, firstIdentity)
	public, err := open(t, dir).Key().GetPublic().Raw()
	must(t, err)
	if !bytes.HasPrefix(public, []byte{0xd7, 0x5a, 0x98, 0x01}) {
		t.Errorf("public key %x", public)
	}
}

func TestEachPlaceHasItsOwnLastingIdentity(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "home")
	first, guest := open(t, dir), open(t, dir)
	if first.Guest() != 0 || guest.Guest() != 1 || first.Dir() != dir || guest.Dir() == dir || first.Key().Equals(guest.Key()) {
		t.Fatalf("places %d in %s and %d in %s", first.Guest(), first.Dir(), guest.Guest(), guest.Dir())
	}
	for _, old := range []*Home{guest, first} {
		must(t, old.Close())
		if again := open(t, dir); again.Guest() != old.Guest() || !again.Key().Equals(old.Key()) {
			t.Errorf("place %d came back as %d, or with another key", old.Guest(), again.Guest())
		}
		info, err := os.Stat(filepath.Join(old.Dir(), identityFile))
		must(t, err)
		if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("identity has mode %v", info.Mode())
		}
	}
}

func TestDamagedFileIsNamedAndKept(t *testing.T) {
	for _, c := range []struct{ file, content, cause string }{
		{identityFile, "", "unexpected end"},
		{identityFile, firstIdentity[:80], "unexpected end"},
		{identityFile, "{}", "0 bytes"},
		{identityFile, strings.Replace(firstIdentity, "nWGx", "nWGy", 1), "does not belong"},
		{identityFile, `{"version":2,"secret":7}`, "version 2"},
		{"settings.json", "{\r\n\"name\": \"Ann\",\r\n}", "line 3"},
		{"settings.json", `{"internet":"yes"}`, `"internet" holds a string in place of true or false`},
		{"settings.json", `{"version":"1"}`, `"version" holds a string in place of a whole number`},
		{"settings.json", `[]`, "in place of an object"},
		{"settings.json", strings.Repeat(" ", MaxFileSize+1), "larger than"},
	} {
		dir, path := folderWith(t, c.file, c.content)
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.40q: got %v, want the path and %q", c.content, err, c.cause)
		}
		if kept, _ := os.ReadFile(path); string(kept) != c.content {
			t.Errorf("%.40q was replaced", c.content)
		}
		must(t, os.Remove(path))
		if open(t, dir).Guest() != 0 {
			t.Error("a failed Open kept the lock")
		}
	}
}

func TestFileInPlaceOfTheFolder(t *testing.T) {
	_, path := folderWith(t, "file", "")
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "--home") {
		t.Errorf("got %v", err)
	}
}

func TestSettingsAsEditorsSaveThem(t *testing.T) {
	const clean = "{\n\"version\": 1,\n\"name\": \"Zoë\",\n\"internet\": true,\n\"game_dirs\": [\"roms\"]\n}\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	must(t, err)
	want := Settings{Name: "Zoë", Internet: true, GameDirs: []string{"roms"}}
	for _, text := range []string{clean, wide, "\ufeff" + strings.ReplaceAll(clean, "\n", " \r\n\r\n"), strings.Replace(clean, "name", "Name", 1)} {
		dir, _ := folderWith(t, "settings.json", text)
		if got := open(t, dir).Settings(); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func TestUpdateKeepsWhatItDoesNotKnow(t *testing.T) {
	dir, path := folderWith(t, "settings.json", "")
	h := open(t, dir)
	must(t, os.WriteFile(path, []byte(`{"Name":"Old","internet":true,"later":12345678901234567890}`), 0o600))
	must(t, h.Update(func(s *Settings) { s.Name, s.Controls = "Ann", json.RawMessage(`7`) }))
	if h.Update(func(s *Settings) { s.Controls = json.RawMessage(`{`) }) == nil {
		t.Error("stored controls that are not JSON")
	}
	text, err := os.ReadFile(path)
	must(t, err)
	if !bytes.Contains(text, []byte(`"later": 12345678901234567890`)) || bytes.Contains(text, []byte("Old")) {
		t.Errorf("stored %s", text)
	}
	want := Settings{Name: "Ann", Internet: true, Controls: json.RawMessage(`7`)}
	guest := open(t, dir)
	if !reflect.DeepEqual(h.Settings(), want) || !reflect.DeepEqual(guest.Settings(), want) {
		t.Errorf("first has %+v, guest %+v", h.Settings(), guest.Settings())
	}
	must(t, guest.Update(func(s *Settings) { s.Name = "Bob" }))
	if guest.Settings().Name != "Bob" || open(t, dir).Settings().Name != "Ann" {
		t.Error("a guest's name must be its own")
	}
}

func TestSiblingsAreTheRunningNodes(t *testing.T) {
	dir := t.TempDir()
	first, silent, last := open(t, dir), open(t, dir), open(t, dir)
	announce := func(h *Home) []peer.AddrInfo {
		id, err := peer.IDFromPrivateKey(h.Key())
		must(t, err)
		self := peer.AddrInfo{ID: id, Addrs: []ma.Multiaddr{ma.StringCast("/ip4/127.0.0.1/tcp/1")}}
		must(t, h.Announce(self))
		return []peer.AddrInfo{self}
	}
	a, b := announce(first), announce(last)
	if !reflect.DeepEqual(first.Siblings(), b) || !reflect.DeepEqual(last.Siblings(), a) || len(silent.Siblings()) != 2 {
		t.Errorf("siblings %v, %v and %v", first.Siblings(), silent.Siblings(), last.Siblings())
	}
	must(t, first.Close())
	open(t, dir)
	if got := last.Siblings(); len(got) != 0 {
		t.Errorf("an earlier start's address is listed: %v", got)
	}
}

func FuzzFiles(f *testing.F) {
	f.Add([]byte(firstIdentity))
	f.Add([]byte(`{"NAME":"a","game_dirs":["b"],"controls":{"c":1},"d":2}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if key, err := parseIdentity(text); (key == nil) == (err == nil) {
			t.Fatalf("key %v with error %v", key, err)
		}
		settings, stored, err := parseSettings(text)
		if err != nil {
			return
		}
		merged, err := merge(settings, stored)
		must(t, err)
		text, err = json.Marshal(merged)
		must(t, err)
		again, _, err := parseSettings(text)
		must(t, err)
		if again.Name != settings.Name || again.Internet != settings.Internet {
			t.Fatalf("%+v became %+v", settings, again)
		}
	})
}
