package play

import (
	"errors"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/emu"
)

func TestQuickMatchHasOneGameAndCoreAndNoRunningGame(t *testing.T) {
	game := &Game{Title: Paddles, Hash: Paddles}
	own := Config{Dir: t.TempDir(), Systems: testsystems.All("", ""), Handover: new(Handover)}
	own.Handover.put(game, Setup{}, []byte("a state"), []byte("with a save"))
	c, err := own.ForQuickMatch(game)
	if err != nil {
		t.Fatal(err)
	}
	if c.Handover.Game() != nil {
		t.Error("the player's running game would go on against a stranger")
	}
	if _, err := c.findGame(t.Context(), game, "another", "0123"); !errors.Is(err, errOtherGame) {
		t.Errorf("the search for another game gave %v", err)
	}
	if _, err := c.open(game, Setup{Core: "another"}, power{seats: 2}); !errors.Is(err, errOtherGame) {
		t.Errorf("opening another core gave %v", err)
	}
	if _, err := c.open(game, Setup{Cheats: []emu.Cheat{{Name: "lives"}}}, power{seats: 2}); !errors.Is(err, errQuickMatchCheats) {
		t.Errorf("the host's cheats gave %v", err)
	}
}
