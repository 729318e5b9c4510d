package page

import (
	"encoding/binary"
	"image"
	"testing"

	"github.com/coder/websocket"

	"github.com/nullmodem-net/nullmodem/emu"
)

func openTab(ts *tabs, watching, focused bool) *tab {
	t := newTab(nil, func() {})
	ts.add(t)
	ts.attend(t, watching, focused)
	return t
}

// numbered is a frame whose only pixel and whose sixtieth of a second of sound hold n.
func numbered(n uint8) emu.Frame {
	frame := emu.Frame{Picture: image.NewRGBA(image.Rect(0, 0, 1, 1)), Aspect: 1, Sound: make([]int16, 2*800)}
	frame.Picture.Pix[0] = n
	for i := range frame.Sound {
		frame.Sound[i] = int16(n)
	}
	return frame
}

func due(ts *tabs, t *tab) *batch {
	p := new(batch)
	ts.due(t, p)
	return p
}

// pixel is that of a batch's numbered picture, or -1 if it has none.
func (p *batch) pixel() int {
	if len(p.picture) == 0 {
		return -1
	}
	return int(p.picture[len(p.picture)-4])
}

func TestSlowPageDropsPicturesAndNeverQueuesThem(t *testing.T) {
	var ts tabs
	slow := openTab(&ts, true, true)
	ts.show(numbered(1), 48000)
	if got := due(&ts, slow).pixel(); got != 1 {
		t.Fatalf("the first picture is %d", got)
	}
	for n := range uint8(200) {
		ts.show(numbered(n+1), 48000)
	}
	p := due(&ts, slow)
	if p.pixel() != -1 {
		t.Error("a second picture was sent before the first was drawn")
	}
	sound := p.sound[soundHeader:]
	if len(sound) != 4*maxSound*48000 || binary.LittleEndian.Uint16(sound[len(sound)-2:]) != 200 {
		t.Errorf("%d bytes of sound waited, want only the newest %v s", len(sound), maxSound)
	}
	for _, want := range []int{200, -1} {
		ts.drawn(slow)
		if got := due(&ts, slow).pixel(); got != want {
			t.Errorf("once drawn, the next picture is %d, want %d", got, want)
		}
	}
}

func TestHiddenTabGetsNoPictureUntilItIsShown(t *testing.T) {
	var ts tabs
	hidden := openTab(&ts, false, false)
	ts.show(numbered(7), 48000)
	if p := due(&ts, hidden); p.pixel() != -1 || len(p.sound) > 0 {
		t.Error("a hidden tab was sent a frame")
	}
	ts.attend(hidden, true, false)
	if got := due(&ts, hidden).pixel(); got != 7 {
		t.Errorf("once shown it has picture %d, want the last", got)
	}
}

func TestOnlyTheTabWithTheFocusPlaysAndSounds(t *testing.T) {
	var ts tabs
	front, back := openTab(&ts, true, true), openTab(&ts, true, false)
	ts.press(front, [maxLocals]wirePad{{Buttons: emu.A}})
	ts.press(back, [maxLocals]wirePad{{Buttons: emu.B}})
	ts.show(numbered(1), 48000)
	if len(due(&ts, front).sound) == 0 || len(due(&ts, back).sound) > 0 {
		t.Error("the sound did not go to the focused tab alone")
	}
	ts.remove(back)
	if got := ts.pads.read(0).Buttons; got != emu.A {
		t.Errorf("the pad has %b, want the focused tab's", got)
	}
	ts.attend(front, true, false)
	if got := ts.pads.read(0).Buttons; got != 0 {
		t.Errorf("the pad has %b after its tab lost the focus", got)
	}
}

func TestOnlyChangedSectionsAreSent(t *testing.T) {
	var ts tabs
	open := openTab(&ts, false, false)
	ts.publish(map[string]any{"me": 1, "room": nil})
	if got := string(encode(due(&ts, open).state)); got != `{"me":1,"room":null}` {
		t.Errorf("first sent %s", got)
	}
	ts.publish(map[string]any{"me": 1, "room": 2})
	if got := string(encode(due(&ts, open).state)); got != `{"room":2}` {
		t.Errorf("then sent %s", got)
	}
}

func FuzzMessagesFromAPage(f *testing.F) {
	f.Add(true, []byte(`{"do":"attend","watching":true}`))
	f.Add(true, []byte(`{"id":1,"do":"join","room":"12"}`))
	f.Add(false, []byte{kindDrawn, 0})
	f.Add(false, append([]byte{kindPads, 0, 0xff, 0xff}, make([]byte, 38)...))
	f.Add(false, []byte{kindPads})
	f.Fuzz(func(t *testing.T, text bool, message []byte) {
		var ts tabs
		kind := websocket.MessageBinary
		if text {
			kind = websocket.MessageText
		}
		err := ts.receive(openTab(&ts, true, true), kind, message, func(*tab, command) {})
		for local := range maxLocals {
			pad := ts.pads.read(local)
			if err != nil && pad != (emu.Pad{}) || pad.Buttons&(pad.Buttons>>1)&(emu.Up|emu.Left) != 0 {
				t.Errorf("pad %d is %+v after error %v", local, pad, err)
			}
		}
	})
}
