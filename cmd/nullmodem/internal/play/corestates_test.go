package play_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

// sourceOf plays a few frames from a state, and returns where that game saves.
func (a *alone) sourceOf(state *play.State) (source play.SaveSource) {
	a.Report = func(e play.Event) {
		if e.Kind == play.StateLoaded {
			source = e.Source
		}
	}
	a.plays(play.Solo{From: state}, func(frame int, _ *play.Controls) bool { return frame < 5 })
	return source
}

func (a *alone) lastAutomatic() *play.State {
	state, err := play.ReadState(a.States(a.game.Hash)[0].Path)
	check(a.t, err)
	return state
}

func TestOnEachCoreOnlyTheLastStateGoesOnWithOnesOwnSave(t *testing.T) {
	t.Parallel()
	for core, cartridge := range map[string]func(testing.TB) string{"nestopia": testgames.NES, "gambatte": testgames.GB, "mgba": testgames.GBA} {
		t.Run(core, func(t *testing.T) {
			path := testgames.Core(t, core)
			a := newAlone(t, cartridge(t))
			a.Systems = testsystems.All(path, "")
			a.Pads = func(int, int) emu.Pad { return emu.Pad{Buttons: emu.A} } // the battery counts presses
			var early *play.State
			a.plays(play.Solo{}, func(frame int, c *play.Controls) bool {
				if frame == 100 {
					early = a.savesState(c)
				}
				return frame < 125
			})
			last, ownPath := a.lastAutomatic(), a.Saves(a.game)[0].Path
			own, _ := os.ReadFile(ownPath)
			source := a.sourceOf(early)
			if now, _ := os.ReadFile(ownPath); source != play.OtherSave || !bytes.Equal(now, own) {
				t.Errorf("an early state saves to %q, or has changed the player's save", source)
			}
			if source := a.sourceOf(last); source != play.OwnSave {
				t.Errorf("the last state saves to %q", source)
			}
		})
	}
}

func TestAStateOfAnotherCoreIsRefusedByName(t *testing.T) {
	gambatte, mgba := testgames.Core(t, "gambatte"), testgames.Core(t, "mgba")
	a := newAlone(t, testgames.GB(t))
	a.Systems = testsystems.All(gambatte, "")
	var state *play.State
	a.plays(play.Solo{}, func(_ int, c *play.Controls) bool {
		state = a.savesState(c)
		return false
	})
	a.Systems = testsystems.All(mgba, "")
	err := play.Alone(t.Context(), a.Config, a.game, play.Solo{From: state})
	if want := state.Name + ` is of the core "Gambatte", and the game is played on "mGBA"`; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

// newAloneWithCard plays on a core with a memory card, in the file game.card. It shows in its
// RAM the card that it read as it started, and adds a + in each frame in which A is held.
func newAloneWithCard(t *testing.T) *alone {
	path := filepath.Join(t.TempDir(), "game.probe")
	check(t, os.WriteFile(path, []byte("card"), 0o600))
	a := newAlone(t, path)
	a.Systems = testsystems.All(play.ProbeCore(t), "")
	return a
}

func TestAStateNeverReplacesANewerMemoryCard(t *testing.T) {
	a := newAloneWithCard(t)
	a.Pads = func(frame, _ int) (pad emu.Pad) {
		if frame == 2 {
			pad.Buttons = emu.A
		}
		return pad
	}
	var states []*play.State // with no card, and then with one + and two
	for range 3 {
		a.plays(play.Solo{}, func(frame int, c *play.Controls) bool {
			if frame == 0 {
				states = append(states, a.savesState(c))
			}
			return frame < 5 && len(states) < 3
		})
	}
	card := filepath.Join(a.Saves(a.game)[0].Path, "game.card")
	for i, want := range []string{"++", "++", "+++"} {
		a.sourceOf(states[i])
		if got, _ := os.ReadFile(card); string(got) != want {
			t.Errorf("after state %d, the player's card has %q, want %q", i, got, want)
		}
	}
}
