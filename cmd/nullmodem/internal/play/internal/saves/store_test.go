package saves

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
)

// player is a home folder, which also holds the game.
type player struct {
	Store
	t        *testing.T
	game     Game
	warnings []string
	files    int
}

const pongHash, otherHash = "aaaaaaaaaaaa", "bbbbbbbbbbbb"

func newPlayer(t *testing.T) *player {
	p := &player{t: t}
	p.Store = Store{Dir: t.TempDir(), Warn: func(text string) { p.warnings = append(p.warnings, text) }}
	p.game = Game{Title: "Pong", Hash: pongHash + "cafe", Path: p.path("Pong.nes.zip"), Kind: "nes", SaveFormat: emu.SaveFormat{Ext: ".srm"}}
	return p
}

// path spells out the hashes A and B in a name.
func (p *player) path(name string) string {
	return filepath.Join(p.Dir, strings.NewReplacer("-A", "-"+pongHash, "-B", "-"+otherHash).Replace(name))
}

// write makes a file that is newer than those before it, and older than the present.
func (p *player) write(name, text string) {
	p.t.Helper()
	p.files++
	path := p.path(name)
	p.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600),
		os.Chtimes(path, time.Time{}, time.Date(1990, 1, p.files, 0, 0, 0, 0, time.UTC))))
}

func (p *player) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// want checks what the files that match a pattern hold, in order.
func (p *player) want(pattern string, want ...string) {
	p.t.Helper()
	paths, _ := filepath.Glob(p.path(pattern))
	var got []string
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		got = append(got, string(data))
	}
	if strings.Join(got, ",") != strings.Join(want, ",") {
		p.t.Errorf("%s holds %q, want %q", pattern, got, want)
	}
}

func (p *player) told(words string) {
	p.t.Helper()
	if all := strings.Join(p.warnings, "\n"); !strings.Contains(all, words) || (words == "") != (all == "") {
		p.t.Errorf("the player was told %q, want %q", all, words)
	}
}

func TestWhichSaveIsRead(t *testing.T) {
	for _, c := range []struct {
		files   []string // each holds its own name
		want    string
		warning string
	}{
		{files: []string{"saves/Pong-A.srm", "saves/Copy of Pong-A.srm"}, want: "saves/Pong-A.srm", warning: "Copy"},
		{files: []string{"saves/x-A.srm", "saves/z-A.srm", "saves/y-A.SRM"}, want: "saves/y-A.SRM", warning: "z-aaa"},
		{files: []string{"saves/Old-A.srm", "saves/._Old-A.srm", "Pong.srm"}, want: "saves/Old-A.srm"},
		{files: []string{"Pong.nes.srm"}, want: "Pong.nes.srm"},
		{files: []string{"PONG.SRM"}, want: "PONG.SRM"},
		{files: []string{"Pong.srm", "Pong.sav"}, want: "Pong.sav"},
		{files: []string{"Pong.sav", "Pong.srm"}, want: "Pong.srm"},
		{files: []string{"saves/Pong-B.srm", "Pong 2.srm"}},
	} {
		p := newPlayer(t)
		for _, name := range c.files {
			p.write(name, name)
		}
		if save, err := p.Own(p.game).Load(); string(save.Battery) != c.want || err != nil {
			t.Errorf("of %q, %q was read: %v", c.files, save.Battery, err)
		}
		p.told(c.warning)
	}
}

func TestTitlesAreSafeInFileNames(t *testing.T) {
	if got := FileName(`../C:\a "b"/Pokémon (J)*?`); got != "C_a_b_Pokémon_(J)" {
		t.Errorf("got %q", got)
	}
}
