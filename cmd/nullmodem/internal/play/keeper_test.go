package play

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/states"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/paddles"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

// kept is a match of paddles whose frames the test runs, as a room would.
type kept struct {
	*match
	t *testing.T
}

func newKept(t *testing.T, requests chan chan<- error) kept {
	console, err := paddles.System{}.Open(emu.Config{Seats: 2})
	if err != nil {
		t.Fatal(err)
	}
	m := newMatch(&Config{Dir: t.TempDir()}, console)
	m.keepStates(State{Setup: Setup{Title: Paddles, Hash: Paddles, Core: Paddles}}, states.InRoom, requests)
	m.started, m.sampled = true, true
	return kept{m, t}
}

func (k kept) runs(frame int, again bool, buttons emu.Buttons) (after []byte) {
	err := k.step(lockstep.Step{Number: frame, Again: again, Inputs: [][]byte{appendPad(nil, emu.Pad{Buttons: buttons})}})
	if err == nil {
		after, err = k.console.Save(nil)
	}
	if err != nil {
		k.t.Fatal(err)
	}
	return after
}

// onDisk reviews the match, and returns its newest state.
func (k kept) onDisk() []byte {
	k.keeper.review()
	k.keeper.writes.Wait()
	listed := k.config.States(Paddles)
	if len(listed) == 0 {
		return nil
	}
	state, err := ReadState(listed[0].Path)
	if err != nil {
		k.t.Fatal(err)
	}
	return state.Data
}

func TestAStateWaitsForItsFrameToBeConfirmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests, outcome := make(chan chan<- error, 1), make(chan error, 2)
		k := newKept(t, requests)
		before := k.runs(0, false, 0)
		guessed := k.runs(1, false, emu.Up)
		requests <- outcome
		if k.onDisk() != nil {
			t.Fatal("a guess was saved")
		}
		if err := k.console.Restore(before); err != nil {
			t.Fatal(err)
		}
		right := k.runs(1, true, emu.Down)
		shown := k.runs(2, false, emu.Down)
		k.final = 2
		if got := k.onDisk(); !bytes.Equal(got, right) || bytes.Equal(got, guessed) {
			t.Error("the state is not that of the confirmed frame")
		}

		requests <- outcome
		k.onDisk()
		time.Sleep(2 * confirmFor)
		if !bytes.Equal(k.onDisk(), shown) {
			t.Error("a game that stands still on a guess was not saved as it is shown")
		}
	})
}

func TestTheAutomaticStateIsNeverAMinuteOld(t *testing.T) {
	const minute, lag = 3600, 30
	k, frames := newKept(t, nil), map[string]int{}
	for frame := range 3 * minute {
		frames[string(k.runs(frame, false, emu.Up))] = frame
		k.final = frame - lag
		k.keeper.review()
		if frame%60 == 0 && frame-frames[string(k.onDisk())] > minute {
			t.Fatalf("at frame %d, the state is of frame %d", frame, frames[string(k.onDisk())])
		}
	}
	if all := k.config.States(Paddles); len(all) != 1 {
		t.Errorf("one match has %d automatic states", len(all))
	}
}

// BenchmarkTakeState times what a state costs the game's own goroutine.
func BenchmarkTakeState(b *testing.B) {
	for core, cartridge := range map[string]func(testing.TB) string{"nestopia": testgames.NES, "mgba": testgames.GBA} {
		b.Run(core, func(b *testing.B) {
			config := &Config{Systems: testsystems.All(testgames.Core(b, core), ""), Dir: b.TempDir(), Screen: func(emu.Frame) {}}
			game, err := LoadGame(cartridge(b))
			if err != nil {
				b.Fatal(err)
			}
			m, err := config.openAlone(game, Solo{}, 2)
			if err == nil {
				defer m.console.Close()
				err = m.step(lockstep.Step{Shown: true})
			}
			for err == nil && b.Loop() {
				err = m.keeper.take(nil).err
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
