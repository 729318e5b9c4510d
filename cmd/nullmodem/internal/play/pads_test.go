package play

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

func TestScriptsAsPeopleTypeThem(t *testing.T) {
	const clean = "0 2 a\n2 3 a left\n"
	notepad, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := []emu.Buttons{emu.A, emu.A, emu.A | emu.Left, emu.A | emu.Left, 0}
	for _, text := range []string{clean, notepad, "\ufeff" + clean, "\r\n  2\t3  LEFT A \r\n\r\n0 2 a # jump"} {
		s, err := parseScript(strings.NewReader(text))
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		for frame, held := range want {
			if got := s.at(frame); got != held {
				t.Errorf("%q holds %b at frame %d, want %b", text, got, frame, held)
			}
		}
	}
}

func TestScriptMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"\n1 2": "line 2", "5 3 a": "after the last", "-1 2 a": `"-1"`, "1 2 jump": `"jump"`, "1,2,a": "FIRST LAST",
	} {
		if _, err := parseScript(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, which should mention %s", text, err, want)
		}
	}
}

func TestAGuessRepeatsThePadAndNotTheAction(t *testing.T) {
	for _, pad := range []emu.Pad{{}, {Buttons: emu.A}, {Right: emu.Stick{Y: -1}}} {
		input := withAction(appendPad([]byte{}, pad), InsertDisc(3))
		if guess := predict(input, 0); readPad(input) != pad || readAction(input).disc() != 3 || !bytes.Equal(guess, appendPad(nil, pad)) {
			t.Errorf("%+v is sent as %x, and then guessed as %x", pad, input, guess)
		}
	}
}

func FuzzScript(f *testing.F) {
	f.Add([]byte("0 2 a\n2 3 a left\n4 reset\n5 disc 2\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if s, err := parseScript(bytes.NewReader(text)); err == nil && s.at(1<<30+1) != 0 {
			t.Error("a button is held for ever")
		}
	})
}

func FuzzPad(f *testing.F) {
	f.Add([]byte{1, 0, 0, 0x80})
	f.Fuzz(func(t *testing.T, input []byte) {
		pad := readPad(append([]byte{}, input...))
		if again := readPad(appendPad([]byte{}, pad)); again != pad {
			t.Errorf("%+v came back as %+v", pad, again)
		}
	})
}

func TestTheBotChangesAboutFiveTimesASecond(t *testing.T) {
	bot, changes, used := Bot(1), 0, emu.Buttons(0)
	for frame := 1; frame <= 6000; frame++ {
		pad := bot(frame, 0)
		if used |= pad.Buttons; pad != bot(frame-1, 0) {
			changes++
		}
	}
	if changes < 400 || changes > 600 || used != emu.Up|emu.Down|emu.Left|emu.Right|emu.A|emu.B {
		t.Errorf("%d changes in 100 s, with the buttons %b", changes, used)
	}
}

func TestASlowCoreGuessesLess(t *testing.T) {
	for step, want := range map[time.Duration]int{
		100 * time.Microsecond: lockstep.MaxRollback, 4 * time.Millisecond: 4, 20 * time.Millisecond: 0,
	} {
		b := newBudget(emu.Info{FrameRate: 60})
		for i := range b.steps.took {
			if b.steps.took[i] = step; i%2 == 0 {
				b.steps.took[i] *= 50 // another program had the processor
			}
			b.steps.count++
		}
		if got, _ := b.limit(); got != want {
			t.Errorf("with frames of %v it guesses %d, want %d", step, got, want)
		}
	}
}
