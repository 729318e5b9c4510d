package linked

import (
	"bytes"
	"slices"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
)

// answered returns a handshake in which both have made their offers and given these answers.
func answered(first, second refusal) *handshake {
	h := &handshake{seq: 7, seats: []string{"a", "b"}}
	for seat, why := range []refusal{first, second} {
		must(0, h.hear(h.seats[seat], h.writeOffer(offer{title: "game"})))
		must(0, h.hear(h.seats[seat], h.writeAnswer(why, mark{})))
	}
	return h
}

func TestAHandshakeTakesNoMoreThanWasAnnounced(t *testing.T) {
	h, save := answered(canMirror, canMirror), bytes.Repeat([]byte("save"), 1000)
	console := h.writeConsole(Handheld{Save: save})
	for _, person := range h.seats {
		if h.way() != "" || h.hear(person, console[1]) == nil {
			t.Fatal("a piece counted before its size, or one side's console alone")
		}
		for _, message := range console {
			must(0, h.hear(person, message))
		}
	}
	if h.hear("b", console[1]) == nil {
		t.Error("a piece too many was taken")
	}
	if got, err := h.sides[1].handheld(emu.Game{}); h.way() != Mirror || !bytes.Equal(got.Save, save) {
		t.Errorf("the link is %q, with a save of %d bytes: %v", h.way(), len(got.Save), err)
	}
}

func TestNoConsoleFollowsARefusal(t *testing.T) {
	h := answered(canMirror, lacksCartridge)
	if h.way() != Cable || h.hear("a", h.writeConsole(Handheld{})[0]) == nil {
		t.Errorf("the link is %q, or a console was taken", h.way())
	}
}

func FuzzHandshake(f *testing.F) {
	seed := handshake{seq: 7}
	console := seed.writeConsole(Handheld{State: []byte("state")})
	f.Add(seed.writeOffer(offer{"game", "hash", "gb", "1", "japanese", 1}), seed.writeAnswer(canMirror, mark{1, 2}), console[0], console[1], seed.writeHave(3))
	f.Fuzz(func(t *testing.T, first, second, third, fourth, fifth []byte) {
		h := answered(canMirror, canMirror)
		h.sides[0] = side{}
		for _, message := range [][]byte{first, second, third, fourth, fifth} {
			_ = h.hear("a", message)
		}
		if s := h.sides[0]; s.offer != nil {
			got, _ := s.handheld(emu.Game{})
			if size := len(slices.Concat(got.Save, got.State)); size > maxSave || len(s.packed) > s.size || h.way() == Mirror {
				t.Errorf("one side's messages gave %d bytes and the link %q", size, h.way())
			}
		}
	})
}
