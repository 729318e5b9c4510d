package netpacket

import (
	"bytes"
	"cmp"
	"slices"
)

const (
	// maxEarly is how many sequenced messages may wait for the reliable ones before them.
	maxEarly = 64
	// maxLate is by how many others an unsequenced message may be overtaken.
	maxLate = 1024
)

// receiver is the half of a call that puts what arrives in order.
type receiver struct {
	next    uint64          // the first piece that is lacking
	ahead   map[uint64]item // later pieces
	message []byte          // so far

	early  []item // by number
	latest uint64 // the last sequenced message that was delivered
	// seen has the last unsequenced message of each remainder, since the room may repeat one.
	seen [maxLate]uint64
}

// hear takes in an item, and appends the messages that are now whole and in order. It
// reports false for one that is too large.
func (r *receiver) hear(it item, messages [][]byte) (_ [][]byte, ok bool) {
	switch it.kind {
	case unsequenced:
		if seen := &r.seen[it.number%maxLate]; it.number > *seen {
			*seen, messages = it.number, append(messages, bytes.Clone(it.data))
		}
	case sequenced:
		i, repeated := slices.BinarySearchFunc(r.early, it.number, func(e item, n uint64) int { return cmp.Compare(e.number, n) })
		if !repeated && len(r.early) < maxEarly {
			it.data = bytes.Clone(it.data)
			r.early = slices.Insert(r.early, i, it)
		}
		messages = r.release(messages)
	default:
		if it.number-r.next < maxAhead { // an older one wraps round
			it.data = bytes.Clone(it.data)
			r.ahead[it.number] = it
		}
		return r.assemble(messages)
	}
	return messages, true
}

func (r *receiver) assemble(messages [][]byte) (_ [][]byte, ok bool) {
	for {
		p, has := r.ahead[r.next]
		if !has {
			return messages, true
		}
		if len(r.message)+len(p.data) > maxMessage {
			return messages, false
		}
		delete(r.ahead, r.next)
		r.next, r.message = r.next+1, append(r.message, p.data...)
		if p.kind == lastPiece {
			messages, r.message = r.release(append(messages, r.message)), nil
		}
	}
}

// release delivers the sequenced messages whose turn it is, and drops those that have missed it.
func (r *receiver) release(messages [][]byte) [][]byte {
	for len(r.early) > 0 && r.early[0].after <= r.next {
		if it := r.early[0]; it.after == r.next && it.number > r.latest {
			r.latest, messages = it.number, append(messages, it.data)
		}
		r.early = r.early[1:]
	}
	return messages
}

// bitmap has a bit for each piece from next on that has arrived.
func (r *receiver) bitmap() []byte {
	var has [maxAhead / 8]byte
	for number := range r.ahead {
		bit := number - r.next
		has[bit/8] |= 1 << (bit % 8)
	}
	return bytes.TrimRight(has[:], "\x00")
}
