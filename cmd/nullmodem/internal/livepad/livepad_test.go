package livepad

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
)

func TestPadsBecomeFrames(t *testing.T) {
	for _, test := range []struct {
		name    string
		changes []emu.Buttons // all within one frame
		frames  [2]emu.Buttons
	}{
		{"a held button stays", []emu.Buttons{emu.A}, [2]emu.Buttons{emu.A, emu.A}},
		{"a tap shorter than a frame counts once", []emu.Buttons{emu.A, 0, emu.B, 0}, [2]emu.Buttons{emu.A | emu.B, 0}},
		{"left and right cancel", []emu.Buttons{emu.Left | emu.Right | emu.Up}, [2]emu.Buttons{emu.Up, emu.Up}},
		{"up and down cancel", []emu.Buttons{emu.Up | emu.Down | emu.A}, [2]emu.Buttons{emu.A, emu.A}},
		{"a tap never joins its opposite", []emu.Buttons{emu.Left, 0, emu.Right}, [2]emu.Buttons{emu.Right, emu.Right}},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var p Pad
				for _, buttons := range test.changes {
					p.Set(State{Buttons: buttons})
				}
				if got := [2]emu.Buttons{p.Read().Buttons, p.Read().Buttons}; got != test.frames {
					t.Errorf("frames have %b, want %b", got, test.frames)
				}
			})
		})
	}
}

func TestTapInAPauseIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p Pad
		p.Set(State{Buttons: emu.A | emu.B})
		p.Set(State{Buttons: emu.B})
		time.Sleep(2 * tapLife)
		if got := p.Read().Buttons; got != emu.B {
			t.Errorf("got %b, want only the button that is still held", got)
		}
	})
}
