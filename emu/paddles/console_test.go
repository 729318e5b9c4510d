package paddles

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
)

const everything = emu.Picture | emu.Sound

// masher gives pads that change about five times a second, and are vacant half the time.
type masher struct {
	dice dice
	pads [MaxPlayers]emu.Pad
}

func (m *masher) next() []emu.Pad {
	for i := range m.pads {
		if m.dice.roll(0, 11) == 0 {
			m.pads[i] = emu.Pad{
				Buttons: emu.Buttons(m.dice.roll(0, 1<<16-1)),
				Left:    emu.Stick{X: int16(m.dice.roll(-1<<15, 1<<15-1)), Y: int16(m.dice.roll(-1<<15, 1<<15-1))},
				Vacant:  m.dice.roll(0, 1) == 0,
			}
		}
	}
	return m.pads[:]
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func shortened(frames int) int {
	if testing.Short() {
		return frames / 10
	}
	return frames
}

func mashed(players, frames int) *Console {
	c, m := New(players, 7), masher{}
	for range frames {
		must(c.Step(m.next(), 0))
	}
	return c
}

// Recordings hold only pads. If this fails, those already made no longer play.
func TestRulesOfVersion1(t *testing.T) {
	for i, want := range []uint64{0xef729e65f9862e42, 0x1e2b78af8de93cd9, 0xa5861c363de0e341, 0x83dfbaf5b18a4e13} {
		c := mashed(i+1, 5*60*frameRate)
		if got := must(c.Fingerprint()); got != want || c.Info().Version != "1" {
			t.Errorf("%d players end on %#x under version %s, want %#x", i+1, got, c.Info().Version, want)
		}
		if c.game.round < 2 {
			t.Errorf("%d players never finished a round", i+1)
		}
	}
}

func TestRestoreCoversTheStateAndOutputLeavesItAlone(t *testing.T) {
	for players := 1; players <= MaxPlayers; players++ {
		seen, unseen, other, m := New(players, 3), New(players, 3), New(players, 4), masher{dice: 1}
		for frame := range shortened(8000) {
			if err := other.Restore(must(unseen.Save(nil))); err != nil {
				t.Fatalf("%d players, frame %d: %v", players, frame, err)
			}
			pads, want := m.next(), emu.Output(0)
			if frame%37 == 0 {
				want = everything
			}
			must(unseen.Step(pads, 0))
			a, b := must(seen.Step(pads, want)), must(other.Step(pads, want))
			if seen.game != unseen.game || other.game != unseen.game {
				t.Fatalf("%d players, frame %d: the states differ", players, frame)
			}
			if want != 0 && (!bytes.Equal(a.Picture.Pix, b.Picture.Pix) || !slices.Equal(a.Sound, b.Sound)) {
				t.Fatalf("%d players, frame %d: a restored game looks or sounds different", players, frame)
			}
		}
	}
}

func TestOutputs(t *testing.T) {
	c := New(2, 1)
	if f := must(c.Step(nil, emu.Picture)); !f.Picture.Opaque() || f.Aspect != 4.0/3 || f.Sound != nil {
		t.Error("asked for a picture, got another frame")
	}
	if f := must(c.Step(nil, emu.Sound)); f.Picture != nil || len(f.Sound) != 1600 || slices.Max(f.Sound) != 0 {
		t.Error("asked for the sound of a silent frame, got another")
	}
	for kind := tickSound; kind <= winSound; kind++ {
		c := New(2, 1)
		c.game.sound(kind, maxPitch, -100*px)
		sound := must(c.Step(nil, emu.Sound)).Sound
		var level [2]int
		for i, sample := range sound {
			level[i%2] += abs(int(sample))
		}
		if level[1] == 0 || level[0] <= level[1] {
			t.Errorf("sound %d, on the left, has levels %v", kind, level)
		}
		for _, tone := range tones[kind] {
			if tone.frames() > effectTime {
				t.Errorf("sound %d is cut short", kind)
			}
		}
	}
}

func TestEveryPartOfAPadCounts(t *testing.T) {
	pads := []emu.Pad{{}, {Vacant: true}, {Left: emu.Stick{X: 1}}, {Left: emu.Stick{Y: 1}}, {Right: emu.Stick{X: 1}}, {Right: emu.Stick{Y: -1}}}
	for bit := range 16 {
		pads = append(pads, emu.Pad{Buttons: 1 << bit})
	}
	seen := map[uint64]emu.Pad{}
	for _, pad := range pads {
		c := New(2, 1)
		must(c.Step([]emu.Pad{{}, pad}, 0))
		for range 600 {
			must(c.Step(nil, 0))
		}
		fingerprint := must(c.Fingerprint())
		if twin, ok := seen[fingerprint]; ok {
			t.Errorf("%+v and %+v give one fingerprint", pad, twin)
		}
		seen[fingerprint] = pad
	}
}

func TestMissingPadsAreVacant(t *testing.T) {
	a, b := New(1, 1), New(1, 1)
	must(a.Step(nil, 0))
	must(b.Step([]emu.Pad{{Vacant: true, Buttons: emu.A}, {Buttons: emu.Up}}, 0))
	if a.game != b.game {
		t.Error("a vacant pad's buttons, or a pad with no port, changed the game")
	}
}

func TestPortsAndReset(t *testing.T) {
	for players, want := range map[int]int{-1: 1, 1: 1, 3: 3, 9: MaxPlayers} {
		c := mashed(players, 500)
		if err := c.Reset(); err != nil || c.Info().Ports != want || c.game != New(want, 7).game {
			t.Errorf("for %d players, Reset gave %v and no fresh game with %d ports", players, err, want)
		}
	}
}

func TestNothingIsAllocated(t *testing.T) {
	for _, players := range []int{1, 4} {
		c, state := New(players, 1), make([]byte, 0, 1024)
		// Every run is the same game, and their mean hides the runtime's own stray allocations.
		allocations := testing.AllocsPerRun(10, func() {
			var m masher
			c.game = newGame(players, 1)
			for frame := range shortened(6000) {
				want := emu.Output(0)
				if frame%120 == 0 {
					want = everything
				}
				must(c.Step(m.next(), want))
			}
			must(c.Fingerprint())
			if err := c.Restore(must(c.Save(state))); err != nil {
				t.Error(err)
			}
		})
		if allocations != 0 {
			t.Errorf("%d players: %v allocations", players, allocations)
		}
	}
}

func TestBadStatesAreRefused(t *testing.T) {
	c := mashed(2, 900)
	good, before := must(c.Save(nil)), c.game
	refuse := func(state []byte, why string) {
		t.Helper()
		if err := c.Restore(state); err == nil || !strings.Contains(err.Error(), why) || c.game != before {
			t.Fatalf("Restore gave %v, want %q and the game unchanged", err, why)
		}
	}
	for n := range good {
		refuse(good[:n], "malformed")
	}
	refuse(append(slices.Clone(good), 0), "malformed")
	refuse(append([]byte{2}, good[1:]...), "version 2")
	refuse(must(New(4, 1).Save(nil)), "for 4")
	wrong := before
	wrong.balls[0].owner = nobody + 1
	refuse(wrong.save(nil), "malformed")
}

func FuzzRestore(f *testing.F) {
	for players := 1; players <= MaxPlayers; players++ {
		for _, frames := range []int{0, 700, 2500} {
			f.Add(uint8(players), must(mashed(players, frames).Save(nil)))
		}
	}
	f.Fuzz(func(t *testing.T, players uint8, state []byte) {
		c, m := New(int(players), 0), masher{}
		if c.Restore(state) != nil {
			return
		}
		must(c.Step(nil, everything))
		for range 100 {
			state = must(c.Save(state[:0]))
			if err := c.Restore(state); err != nil {
				t.Fatalf("an accepted state led to a refused one: %v", err)
			}
			must(c.Step(m.next(), 0))
		}
		must(c.Step(nil, everything))
	})
}

func BenchmarkStep(b *testing.B) {
	for name, want := range map[string]emu.Output{"unseen": 0, "seen": everything} {
		b.Run(name, func(b *testing.B) {
			c := New(MaxPlayers, 1)
			for b.Loop() {
				must(c.Step(nil, want))
			}
		})
	}
}
