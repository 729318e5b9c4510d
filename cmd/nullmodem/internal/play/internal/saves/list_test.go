package saves

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/folder"
)

func TestSavesAreListedWithWhenAndWithWhom(t *testing.T) {
	p := newPlayer(t)
	p.write("saves/Pong-B.srm", "ver1")
	p.write("saves/second/Pong-A.srm", "2nd.")
	p.write("Pong.srm", "them")
	p.write("saves/Pong-A.srm", "mine")
	p.write("saves/Tennis-cccccccccccc.srm", "else")
	match := p.Match(p.game)
	match.SetPlayers([]string{"bob"})
	match.Put([]byte("ours"))
	p.check(p.Adopt(p.game, p.end(match)))

	var got []string
	for _, save := range p.List(p.game) {
		content, _ := os.ReadFile(save.Path)
		got = append(got, fmt.Sprintf("%s %s %v %t", save.Origin, content, save.Players, save.Time.UTC().Year() == 1990))
	}
	want := []string{
		"mine ours [bob] false", "match ours [bob] false", "replaced mine [] true", "emulator them [] true", "second 2nd. [] true", "version ver1 [] true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %q\nwant   %q", got, want)
	}
	alone := p.start()
	alone.Put([]byte("solo"))
	p.end(alone)
	if mine := p.List(p.game)[0]; mine.Players != nil {
		t.Errorf("a save that was made alone is with %q", mine.Players)
	}
}

func TestASlotAgreesOnlyWithAStateThatWouldReplaceNothing(t *testing.T) {
	p := newPlayer(t)
	want := func(agrees bool, battery string, files folder.Listing) {
		t.Helper()
		if p.Own(p.game).Agrees(Content{[]byte(battery), files}) != agrees {
			t.Errorf("%q with %v: want %t", battery, files, agrees)
		}
	}
	want(true, "any", nil)
	p.write("Pong.srm", "them")
	want(false, "mine", nil)
	p.write("saves/Pong-A.srm", "mine000")
	want(true, "mine0", nil)
	want(false, "min", nil)
	want(false, "", nil)
	p.write("saves/cores/Pong-A/card", "new")
	files, err := folder.List(os.DirFS(p.path("saves/cores/Pong-A")))
	p.check(err)
	want(true, "mine000", files)
	want(false, "mine000", nil)
	want(false, "mine000", folder.Listing{"card": {Size: 3}})
}

func (p *player) importFile(name string, data []byte) error {
	return p.Import(p.game, name, data, func(path string) error { return p.Adopt(p.game, path) })
}

func TestAnExportedSaveIsImportedWhole(t *testing.T) {
	from, to := newPlayer(t), newPlayer(t)
	to.write("saves/Pong-A.srm", "mine")
	for _, step := range [][2]string{{"saves/Pong-A.srm", "Pong.srm"}, {"saves/cores/Pong-A/deep/card", "Pong save.zip"}} {
		from.write(step[0], "theirs")
		name, data, err := from.Export(from.game, from.List(from.game)[0].Path)
		if err != nil || name != step[1] {
			t.Fatalf("exported %q: %v", name, err)
		}
		to.check(to.importFile(name, data))
		to.want(step[0], "theirs")
	}
	if kept := to.List(to.game); !slices.ContainsFunc(kept, func(l Listed) bool { data, _ := os.ReadFile(l.Path); return string(data) == "mine" }) {
		t.Errorf("the save before is not among %v", kept)
	}
}

func zipOf(t testing.TB, names ...string) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for _, name := range names {
		if _, err := w.Create(name); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

func TestABadImportIsNamedAndChangesNothing(t *testing.T) {
	p := newPlayer(t)
	p.write("saves/Pong-A.srm", "mine")
	for _, data := range [][]byte{nil, zipOf(t, "Pong.srm"), zipOf(t, "files/../../out"), zipOf(t, "battery")[:40], []byte("#RZIPv\x01#cut")} {
		if err := p.importFile("bad.srm", data); err == nil || !strings.Contains(err.Error(), " bad.srm") {
			t.Errorf("%q gave %v", data, err)
		}
	}
	p.want("saves/Pong-A.srm", "mine")
}

func FuzzUnpack(f *testing.F) {
	f.Add(zipOf(f, "battery", "files/card"))
	f.Fuzz(func(t *testing.T, data []byte) {
		p := newPlayer(t)
		_, _ = unpack(data, p.game.on(p.path("inside")))
		if entries, _ := os.ReadDir(p.Dir); len(entries) > 1 {
			t.Errorf("it wrote %v", entries)
		}
	})
}
