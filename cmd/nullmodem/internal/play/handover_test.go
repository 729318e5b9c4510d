package play

import (
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

func TestARunningGameGoesOnOnlyWithThePlayersSave(t *testing.T) {
	game, err := LoadGame(testgames.Trader(t, 1, false))
	if err != nil {
		t.Fatal(err)
	}
	config, h := Config{Systems: testsystems.All("", ""), Dir: t.TempDir(), Report: func(Event) {}}, new(Handover)
	own := config.ownSlot(game, "")
	if err := (linkHome{&config, own}).WriteSave([]byte("T12")); err != nil {
		t.Fatal(err)
	}
	for battery, goesOn := range map[string]bool{"T12": true, "T21": false} {
		h.put(game, Setup{}, []byte("state"), []byte(battery))
		if state := h.takeState(game, own); (state != nil) != goesOn || h.Game() != nil {
			t.Errorf("a game with the save %q goes on from %q", battery, state)
		}
	}
}

func TestTheHostCanForbidPeeking(t *testing.T) {
	s := newSession(Config{}, nil)
	s.status.update(func(status *Status) { status.Setup.NoPeek = true })
	if s.Peek(true) == nil || s.peeks.Load() || s.Peek(false) != nil {
		t.Error("a player may peek, or may not stop")
	}
}
