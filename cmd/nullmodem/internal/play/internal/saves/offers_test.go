package saves

import (
	"os"
	"strings"
	"testing"
)

func TestWhichSaveIsOffered(t *testing.T) {
	const match, later = "saves/matches/1/Pong-A.srm", "saves/matches/0/p-A.srm"
	for _, c := range []struct {
		files   []string // oldest first; each holds its own name, or what follows a =
		sources string   // from where the game B was played
		want    string
		earlier bool
	}{
		{files: []string{match}, want: match},
		{files: []string{"saves/Pong-A.srm", match, later}, want: later},
		{files: []string{"Pong.srm", match}, want: match},
		{files: []string{match, "saves/Pong-A.srm"}},
		{files: []string{match, "Pong.srm"}},
		{files: []string{"saves/Pong-A.srm=same", match + "=same"}},
		{files: []string{"saves/cores/Pong-A/card", "saves/matches/1/cores/Pong-A/card"}, want: "saves/matches/1/cores/Pong-A"},
		{files: []string{"saves/Pong-B.srm"}, want: "saves/Pong-B.srm", earlier: true},
		{files: []string{"saves/Pong-B.srm", "saves/matches/1/Pong-B.srm"}, want: "saves/matches/1/Pong-B.srm", earlier: true},
		{files: []string{"saves/cores/Pong-B/card"}, want: "saves/cores/Pong-B", earlier: true},
		{files: []string{"saves/Pong-A.srm", "saves/Pong-B.srm"}},
		{files: []string{"saves/Tetris-B.srm"}},
		{files: []string{"saves/Old_name-B.srm"}, sources: "Pong.nes.zip", want: "saves/Old_name-B.srm", earlier: true},
		{files: []string{"saves/Pong-B.srm", "Pong.gb"}, sources: "Pong.gb"},
	} {
		p := newPlayer(t)
		for _, file := range c.files {
			name, text, same := strings.Cut(file, "=")
			if !same {
				text = name
			}
			p.write(name, text)
		}
		if c.sources != "" {
			p.noteSource(Game{Hash: otherHash, Path: p.path(c.sources)})
		}
		offer := p.Offer(p.game)
		if (offer == nil) != (c.want == "") || offer != nil && (offer.Path != p.path(c.want) || offer.Earlier != c.earlier) {
			t.Errorf("of %q, the offer is %+v", c.files, offer)
		}
		if offer != nil {
			p.write("saves/Pong-A.srm", "saved since")
			if again := p.Offer(p.game); again == nil || again.Path != offer.Path {
				t.Errorf("of %q, the offer has become %+v with no answer", c.files, again)
			}
			if p.check(p.Adopt(p.game, offer.Path)); p.Offer(p.game) != nil {
				t.Errorf("of %q, a save is still offered once it has been taken", c.files)
			}
		}
	}
}

func TestAdoptingASaveKeepsTheOneBefore(t *testing.T) {
	p := newPlayer(t)
	for name, text := range map[string]string{
		"saves/Pong-A.srm": "mine", "saves/cores/Pong-A/old": "my card",
		"saves/matches/1/Pong-A.srm": "ours", "saves/matches/1/cores/Pong-A/new": "our card",
	} {
		p.write(name, text)
	}
	for range 2 {
		p.check(p.Adopt(p.game, p.path("saves/matches/1/Pong-A.srm")))
	}
	p.want("saves/Pong-A.srm", "ours")
	p.want("saves/cores/Pong-A/*", "our card")
	p.want("saves/matches/1/Pong-A.srm", "ours")
	p.want("saves/earlier/*/Pong-A.srm", "mine")
	p.want("saves/earlier/*/cores/Pong-A/*", "my card")
	p.told("earlier save is kept")
	for _, bad := range []string{"absent.srm", "saves"} {
		if err := p.Adopt(p.game, p.path(bad)); err == nil || !strings.Contains(err.Error(), bad) {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

func TestNotesOfALaterVersionAreLeftAlone(t *testing.T) {
	p := newPlayer(t)
	for text, replaced := range map[string]bool{`{"version": 2, "games": 7}`: false, "damaged": true} {
		p.write("saves.json", text)
		p.noteSource(p.game)
		if now, _ := os.ReadFile(p.path("saves.json")); (string(now) != text) != replaced {
			t.Errorf("%s became %s", text, now)
		}
	}
}

func TestADeclinedSaveIsNotOfferedAgain(t *testing.T) {
	p := newPlayer(t)
	p.write("saves/matches/1/Pong-A.srm", "ours")
	before := p.Offer(p.game)
	p.check(before.Answer(false))
	if after := p.Offer(p.game); after != nil {
		t.Errorf("the offer was %v, and then %v", before, after)
	}
}

func TestACoresOwnSaveFileIsAdopted(t *testing.T) {
	p := newPlayer(t)
	p.write("saves/cores/Old-A/Old.sav", "mine")
	p.write("other.SAV", "theirs")
	p.check(p.AdoptCoreFile(p.game, p.path("other.SAV")))
	p.want("saves/cores/Old-A/*", "Old", "theirs")
	p.want("saves/earlier/*/cores/*/Old.sav", "mine")
}
