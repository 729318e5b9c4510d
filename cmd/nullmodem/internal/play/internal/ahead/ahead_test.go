package ahead

import (
	"bytes"
	"encoding/binary"
	"image"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
)

// game shows its frame's number, unless it is still, and the buttons of some frames ago.
type game struct {
	emu.Console
	lag   func(frame int) int
	still bool
	cost  time.Duration
	extra time.Duration // the further cost of every other 200 frames
	// In the frames from busy[0] to busy[1], another program makes each call take a frame's time.
	busy   [2]uint64
	state  struct{ Frame, Pads uint64 }
	closed bool
}

func (*game) Info() emu.Info { return emu.Info{FrameRate: 60, CanSave: true} }
func (g *game) Close() error { g.closed = true; return nil }

func (g *game) Step(pads []emu.Pad, _ emu.Output) (emu.Frame, error) {
	time.Sleep(g.cost + g.extra*time.Duration(g.state.Frame/200%2))
	g.waitIfBusy()
	g.state.Pads = g.state.Pads<<8 | uint64(pads[0].Buttons>>8)
	pix := []byte{byte(g.state.Pads >> (8 * g.lag(int(g.state.Frame)))), 0, 0}
	if !g.still {
		binary.BigEndian.PutUint16(pix[1:], uint16(g.state.Frame))
	}
	g.state.Frame++
	return emu.Frame{Picture: &image.RGBA{Pix: pix}}, nil
}

func (g *game) waitIfBusy() {
	if g.busy[0] <= g.state.Frame && g.state.Frame < g.busy[1] {
		time.Sleep(time.Second / 60)
	}
}

func (g *game) Save(buf []byte) ([]byte, error) {
	g.waitIfBusy()
	return binary.Append(buf, binary.BigEndian, g.state)
}

func (g *game) Restore(state []byte) error {
	_, err := binary.Decode(state, binary.BigEndian, &g.state)
	return err
}

// watch plays 1,200 frames with A going up and down at random. It returns the game's own
// pictures, those that were shown, and the runner as it ended.
func watch(t *testing.T, g game, late int) (own, shown [][]byte, r *Runner) {
	synctest.Test(t, func(t *testing.T) {
		second, random, pads := g, rand.New(rand.NewPCG(1, 2)), make([]emu.Pad, 1)
		r = New(&g, func() (emu.Console, error) { return &second, nil })
		for frame := range 1200 {
			if frame%8 == 0 && random.IntN(2) == 0 {
				pads[0].Buttons ^= emu.A
			}
			picture, _ := g.Step(pads, emu.Picture)
			r.Ran(frame, pads)
			own, shown = append(own, picture.Picture.Pix), append(shown, r.Show(picture, late).Picture.Pix)
			time.Sleep(time.Second / 60)
		}
		ended := *r
		if r.Close(); !second.closed {
			t.Error("the second console is still open")
		}
		r = &ended
	})
	return own, shown, r
}

func steady(lag int) func(int) int { return func(int) int { return lag } }

func TestTheLagThatTheNetworkDoesNotNeedIsRemoved(t *testing.T) {
	for lag := range MaxLag + 1 {
		for late := range 3 {
			own, shown, r := watch(t, game{lag: steady(lag), still: late == 1}, late)
			want := max(lag-late, 0)
			if gotLag, removed := r.Status(); gotLag != lag || removed != want {
				t.Errorf("lag %d, %d late: it measured %d and removes %d", lag, late, gotLag, removed)
			}
			if !slices.EqualFunc(shown[600:1100], own[600+want:1100+want], bytes.Equal) {
				t.Errorf("lag %d, %d late: the pictures are not the game's own, %d frames early", lag, late, want)
			}
		}
	}
}

func TestAGameWhoseLagVariesLosesNoPicture(t *testing.T) {
	for name, c := range map[string]struct {
		lag  func(int) int
		from int // before that nothing shows that it varies
	}{
		"none":              {steady(0), 0},
		"every other frame": {func(frame int) int { return 1 + frame%2 }, 0},
		"falling to 1":      {func(frame int) int { return 3 - 2*min(frame/700, 1) }, 600},
		"falling to 0":      {func(frame int) int { return 2 - 2*min(frame/700, 1) }, 600},
	} {
		own, shown, _ := watch(t, game{lag: c.lag}, 0)
		for frame := c.from; frame < len(own); frame++ {
			if !slices.ContainsFunc(shown[max(frame-MaxLag, 0):frame+1], func(p []byte) bool { return bytes.Equal(p, own[frame]) }) {
				t.Fatalf("lag %s: frame %d was never shown", name, frame)
			}
		}
	}
}

func TestASlowMachineRemovesLessOrNothing(t *testing.T) {
	for cost, want := range map[time.Duration]int{time.Millisecond: 3, 4 * time.Millisecond: 2, 7 * time.Millisecond: 0} {
		_, _, r := watch(t, game{lag: steady(3), cost: cost, still: true}, 0)
		if _, removed := r.Status(); removed != want {
			t.Errorf("at %v a frame it removes %d, not %d", cost, removed, want)
		}
	}
}

func TestRunAheadOutlastsABusyMoment(t *testing.T) {
	for _, busy := range [][2]uint64{{0, 20}, {200, 400}} {
		_, _, r := watch(t, game{lag: steady(3), cost: time.Millisecond, still: true, busy: busy}, 0)
		if _, removed := r.Status(); removed != 3 {
			t.Errorf("after a busy machine in frames %v it removes %d, not 3", busy, removed)
		}
	}
}

// carded is a game with a memory card, which is in its whole state. It counts those that it loads.
type carded struct {
	game
	cardsLoaded int
}

func (c *carded) SaveWithoutFiles(buf []byte) ([]byte, error) { return c.game.Save(buf) }

func (c *carded) Save(buf []byte) ([]byte, error) {
	buf, err := c.game.Save(buf)
	return append(buf, "card"...), err
}

func (c *carded) Restore(state []byte) error {
	c.cardsLoaded += bytes.Count(state, []byte("card"))
	return c.game.Restore(state)
}

func TestOnlyProbesLoadACoresFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := carded{game: game{lag: steady(2), still: true}}
		second, pads := first, make([]emu.Pad, 1)
		r := New(&first, func() (emu.Console, error) { return &second, nil })
		defer r.Close()
		play := func(from, to int, pressed emu.Buttons) {
			for frame := from; frame < to; frame++ {
				if frame%8 == 0 {
					pads[0].Buttons ^= pressed
				}
				picture, _ := first.Step(pads, emu.Picture)
				r.Ran(frame, pads)
				r.Show(picture, 0)
				time.Sleep(time.Second / 60)
			}
		}
		play(0, 300, 0)
		probed := second.cardsLoaded
		play(300, 400, emu.A)
		if _, removed := r.Status(); removed != 2 || probed == 0 || second.cardsLoaded != probed {
			t.Errorf("it removes %d frames, after loading %d cards in probes and %d in all", removed, probed, second.cardsLoaded)
		}
	})
}

func TestACostNearTheLimitDoesNotMoveThePicture(t *testing.T) {
	own, shown, _ := watch(t, game{lag: steady(1), cost: 6 * time.Millisecond, extra: time.Millisecond}, 0)
	if !slices.EqualFunc(shown[600:1100], own[601:1101], bytes.Equal) {
		t.Error("the pictures are not the game's own, a frame early")
	}
}
