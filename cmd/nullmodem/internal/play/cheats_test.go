package play_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func TestALatecomerGetsTheCheatsAndFollowsAReset(t *testing.T) {
	testgames.Core(t, "nestopia")
	cheats := []emu.Cheat{{Name: "Gold", Poke: emu.Poke{Op: emu.PokeAdd, Address: 0x301, Value: 1, Bits: 8, Repeats: 1}}}
	game, all := evening(t, 2, testgames.NES(t), play.Rules{Seats: 3, Cheats: cheats})
	host := all[0]
	host.starts()
	host.plays(1, 0, 10)
	late := arrive(t, host.dir, game, nil, node.Entrance{})
	late.plays(1, 2, 30)
	if err := late.Reset(); !errors.Is(err, lobby.ErrNotHost) {
		t.Errorf("a guest's reset gave %v", err)
	}
	if err := host.Reset(); err != nil {
		t.Fatal(err)
	}
	late.until("the reset", func() bool { return len(late.said(play.WasReset)) > 0 })
	reset := late.said(play.WasReset)[0]
	late.plays(1, 2, reset.Frame+130)
	if told := late.said(play.Cheats); len(late.said(play.Desync)) > 0 || reset.Seat != 0 || !slices.Equal(told[0].Cheats, []string{"Gold"}) {
		t.Errorf("the latecomer was told of %v, %v and the desyncs %v", told, reset, late.said(play.Desync))
	}
}

func TestAHostsOverlongCodeIsRefusedBeforeAnyCoreStarts(t *testing.T) {
	_, err := play.ParseSetup([]byte(`{"hash": "h", "core": "c", "cheats": [{"name": "Lives", "code": "` + strings.Repeat("A", 256) + `"}]}`))
	if err == nil || !strings.Contains(err.Error(), `"Lives"`) {
		t.Errorf("got %v", err)
	}
}
