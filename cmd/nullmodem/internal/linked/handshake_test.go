package linked

import (
	"bytes"
	"testing"
)

func TestAHandshakeTakesNoMoreThanWasAnnounced(t *testing.T) {
	h := handshake{seq: 7, seats: []string{"a", "b"}}
	save := bytes.Repeat([]byte("save"), 1000)
	answer := h.writeAnswer(canMirror, save)
	for _, person := range h.seats {
		if h.way() != "" || h.hear(person, answer[0]) == nil {
			t.Fatal("an answer counted before an offer, or one side's alone")
		}
		for _, message := range append([][]byte{h.writeOffer(offer{title: "game"})}, answer...) {
			if err := h.hear(person, message); err != nil {
				t.Fatal(err)
			}
		}
	}
	if h.hear("b", answer[1]) == nil {
		t.Error("a piece too many was taken")
	}
	if got, err := h.sides[1].save(); h.way() != Mirror || !bytes.Equal(got, save) {
		t.Errorf("the link is %q, with a save of %d bytes: %v", h.way(), len(got), err)
	}
}

func FuzzHandshake(f *testing.F) {
	seed := handshake{seq: 7}
	answer := seed.writeAnswer(canMirror, []byte("save"))
	f.Add(seed.writeOffer(offer{"game", "hash", "1", "japanese"}), answer[0], answer[1])
	f.Fuzz(func(t *testing.T, first, second, third []byte) {
		h := handshake{seq: 7, seats: []string{"a", "b"}}
		for _, message := range [][]byte{first, second, third} {
			_ = h.hear("a", message)
		}
		if save, _ := h.sides[0].save(); len(save) > maxSave || len(h.sides[0].packed) > h.sides[0].size || h.way() != "" {
			t.Errorf("one side's messages gave a save of %d bytes and the link %q", len(save), h.way())
		}
	})
}
