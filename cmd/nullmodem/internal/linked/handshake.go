package linked

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/wire"
)

// Before two handhelds are linked, their owners say through the room's log:
//
//	offer    my cartridge, my emulator's version, my language, a random number
//	answer   why I cannot mirror, if I cannot; the save point that I kept of our last link
//	console  my clock, and the size of my console's state or else my save, compressed with Snappy
//	piece    the next part of that
//
// A console is sent only once both have answered that they can mirror. While they do:
//
//	have     I have prepared the save point after so many frames
//
// Each message begins with handshakeVersion, the start's seq and its kind. All
// members hear the same messages, so all come to the same choice of way.
const (
	handshakeVersion = 2

	// maxSave is the largest save or state that a mirror carries: all of a Neo Geo Pocket's
	// largest cartridge, and room for the rest.
	maxSave       = 5 << 20
	maxPackedSave = maxSave + 1<<10
	savePiece     = 64 << 10
	maxOfferText  = 1 << 10
)

const (
	offerMessage byte = iota + 1
	answerMessage
	consoleMessage
	pieceMessage
	haveMessage
)

// refusal is why a player cannot mirror.
type refusal int

const (
	canMirror refusal = iota
	wantsCable
	lacksCartridge
	otherVersion
	cannotRun
	saveTooLarge
)

var errHandshake = errors.New("the other player's description of their console cannot be read: use the same release of nullmodem")

type offer struct {
	title, hash, ext, version, language string
	random                              uint64
}

// side is what one seat's owner has said so far.
type side struct {
	offer    *offer
	answered bool
	refusal  refusal
	kept     mark

	described, isState bool
	clock              int64 // Unix seconds
	size               int
	packed             []byte

	has int // its latest save point
}

// handshake is what has been said about the start at seq.
type handshake struct {
	seq   uint64
	seats []string
	sides [2]side
}

func (h *handshake) message(kind byte) wire.Writer {
	w := wire.Writer{handshakeVersion}
	w.Uint(h.seq)
	w.Byte(kind)
	return w
}

func (h *handshake) writeOffer(o offer) []byte {
	w := h.message(offerMessage)
	w.Text(fmt.Sprintf("%.128s", o.title))
	w.Text(o.hash)
	w.Text(o.ext)
	w.Text(o.version)
	w.Text(o.language)
	w.Fixed(o.random)
	return w
}

func (h *handshake) writeAnswer(why refusal, kept mark) []byte {
	w := h.message(answerMessage)
	w.Count(int(why))
	w.Fixed(kept.Link)
	w.Count(kept.Frames)
	return w
}

// writeConsole returns the message that describes a console, and the pieces that follow it.
func (h *handshake) writeConsole(mine Handheld) [][]byte {
	data := mine.Save
	if mine.State != nil {
		data = mine.State
	}
	packed := s2.EncodeSnappy(nil, data)
	w := h.message(consoleMessage)
	w.Bool(mine.State != nil)
	w.Int(mine.Clock.Unix())
	w.Count(len(packed))
	messages := [][]byte{w}
	for piece := range slices.Chunk(packed, savePiece) {
		messages = append(messages, append(h.message(pieceMessage), piece...))
	}
	return messages
}

func (h *handshake) writeHave(frames int) []byte {
	w := h.message(haveMessage)
	w.Count(frames)
	return w
}

// hear takes in a message. Those of other persons and other starts are ignored.
func (h *handshake) hear(from string, message []byte) error {
	seat, r := slices.Index(h.seats, from), wire.NewReader(message)
	if seat < 0 {
		return nil
	}
	if r.Byte() != handshakeVersion {
		return errHandshake
	}
	if r.Uint() != h.seq {
		return nil
	}
	next := h.sides[seat]
	switch kind := r.Byte(); {
	case kind == offerMessage && next.offer == nil:
		next.offer = &offer{r.Text(maxOfferText), r.Text(maxOfferText), r.Text(maxOfferText), r.Text(maxOfferText), r.Text(maxOfferText), r.Fixed()}
	case kind == answerMessage && next.offer != nil && !next.answered:
		next.answered, next.refusal, next.kept = true, refusal(r.Count(int(saveTooLarge))), mark{r.Fixed(), r.Count(math.MaxInt32)}
	case kind == consoleMessage && h.agreed() && !next.described:
		next.described, next.isState, next.clock, next.size = true, r.Bool(), r.Int(), r.Count(maxPackedSave)
	case kind == haveMessage && next.described:
		next.has = r.Count(math.MaxInt32)
	case kind == pieceMessage && next.described:
		if piece := r.Rest(); len(piece) <= next.size-len(next.packed) {
			next.packed = append(next.packed, piece...)
		} else {
			r.Fail()
		}
	default:
		r.Fail()
	}
	if r.End() != nil {
		return errHandshake
	}
	h.sides[seat] = next
	return nil
}

func (h *handshake) answered() bool { return h.sides[0].answered && h.sides[1].answered }

// agreed reports whether both have answered that they can mirror.
func (h *handshake) agreed() bool {
	return h.answered() && h.sides[0].refusal == canMirror && h.sides[1].refusal == canMirror
}

// way returns how the two are joined, or "" until enough has been said.
func (h *handshake) way() Way {
	switch {
	case h.answered() && !h.agreed():
		return Cable
	case h.sides[0].isWhole() && h.sides[1].isWhole():
		return Mirror
	}
	return ""
}

func (s *side) isWhole() bool { return s.described && len(s.packed) == s.size }

// cartridge returns a side's handheld with no save. game is this machine's copy.
func (s *side) cartridge(game emu.Game) Handheld {
	game.Ext = s.offer.ext // by which an emulator may choose a model
	return Handheld{Title: s.offer.title, Hash: s.offer.hash, Game: game, Language: s.offer.language, Clock: time.Unix(s.clock, 0).UTC()}
}

// handheld is like cartridge, with the save or the state.
func (s *side) handheld(game emu.Game) (Handheld, error) {
	h := s.cartridge(game)
	if size, err := s2.DecodedLen(s.packed); err != nil || size > maxSave {
		return h, errHandshake
	}
	data, err := s2.Decode(nil, s.packed)
	if err != nil {
		return h, errHandshake
	}
	if s.isState {
		h.State = data
	} else {
		h.Save = data
	}
	return h, nil
}
