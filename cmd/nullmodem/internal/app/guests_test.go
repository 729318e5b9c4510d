package app

import (
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
)

func TestTouchPadOfANeoGeoPocketDependsOnItsCore(t *testing.T) {
	beetle, _ := systems.TrustedCore("mednafen_ngp")
	for core, want := range map[string]string{ngpc.Name: gamefile.NeoGeoPocket, beetle.Name: beetleNeoPop} {
		if got := gameForGuests(play.Status{Console: gamefile.NeoGeoPocket, Setup: play.Setup{Core: core}}).Console; got != want {
			t.Errorf("%s has the pad of %q", core, got)
		}
	}
}
