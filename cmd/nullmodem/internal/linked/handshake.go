package linked

import (
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/nullmodem-net/nullmodem/wire"
)

// Before two handhelds are linked, their owners say through the room's log:
//
//	offer   my cartridge's title and hash, my emulator's version, my language
//	answer  why I cannot mirror, or else the size of my save, compressed with Snappy
//	piece   the next part of that save
//
// Each message begins with handshakeVersion, the start's seq and its kind. All
// members hear the same messages, so all come to the same choice of way.
const (
	handshakeVersion = 1

	// maxSave is the largest save that a mirror carries: all of a Neo Geo Pocket's largest
	// cartridge, and room for a .flash file's headers.
	maxSave       = 5 << 20
	maxPackedSave = maxSave + 1<<10
	savePiece     = 64 << 10
	maxOfferText  = 1 << 10
)

const (
	offerMessage byte = iota + 1
	answerMessage
	pieceMessage
)

// refusal is why a player cannot mirror.
type refusal int

const (
	canMirror refusal = iota
	wantsCable
	lacksCartridge
	otherVersion
	saveTooLarge
)

var errHandshake = errors.New("the other player's description of their console cannot be read: use the same release of nullmodem")

type offer struct {
	title, hash, version, language string
}

// side is what one seat's owner has said so far.
type side struct {
	offer    *offer
	answered bool
	refusal  refusal
	size     int
	packed   []byte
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
	w.Text(o.version)
	w.Text(o.language)
	return w
}

// writeAnswer returns an answer and the pieces that follow it.
func (h *handshake) writeAnswer(why refusal, save []byte) [][]byte {
	var packed []byte
	if why == canMirror {
		packed = s2.EncodeSnappy(nil, save)
	}
	w := h.message(answerMessage)
	w.Count(int(why))
	w.Count(len(packed))
	messages := [][]byte{w}
	for piece := range slices.Chunk(packed, savePiece) {
		messages = append(messages, append(h.message(pieceMessage), piece...))
	}
	return messages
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
		next.offer = &offer{r.Text(maxOfferText), r.Text(maxOfferText), r.Text(maxOfferText), r.Text(maxOfferText)}
	case kind == answerMessage && next.offer != nil && !next.answered:
		next.answered, next.refusal, next.size = true, refusal(r.Count(int(saveTooLarge))), r.Count(maxPackedSave)
	case kind == pieceMessage && next.answered:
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

// way returns how the two are joined, or "" until enough has been said.
func (h *handshake) way() Way {
	switch a, b := &h.sides[0], &h.sides[1]; {
	case !a.answered || !b.answered:
		return ""
	case a.refusal != canMirror || b.refusal != canMirror:
		return Cable
	case len(a.packed) < a.size || len(b.packed) < b.size:
		return ""
	}
	return Mirror
}

func (s *side) save() ([]byte, error) {
	if size, err := s2.DecodedLen(s.packed); err != nil || size > maxSave {
		return nil, errHandshake
	}
	save, err := s2.Decode(nil, s.packed)
	if err != nil {
		return nil, errHandshake
	}
	return save, nil
}
