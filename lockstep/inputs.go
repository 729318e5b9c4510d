package lockstep

import (
	"bytes"

	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// window is how many inputs a seat may be ahead of the log. It keeps a view
	// change's note within one entry.
	window = 180
	// backlog is how many inputs of one seat are kept for a game that is behind.
	backlog = 1 << 14
)

// input is what one seat pressed for one step.
type input struct {
	claims int32 // how many its sender had heard
	size   uint8
	data   [MaxInput]byte
}

func (in *input) bytes() []byte { return in.data[:in.size] }

func (in *input) equal(o *input) bool {
	return in.claims == o.claims && bytes.Equal(in.bytes(), o.bytes())
}

// ring holds a stream's inputs with indices from first up to end.
type ring struct {
	slots      []input // a power of two
	first, end int
}

func (r *ring) has(i int) bool { return r.first <= i && i < r.end }

func (r *ring) at(i int) *input { return &r.slots[i&(len(r.slots)-1)] }

func (r *ring) push(claims int, data []byte) {
	if r.end-r.first == backlog {
		r.first++
	}
	if r.end-r.first == len(r.slots) {
		grown := ring{make([]input, max(2*len(r.slots), 64)), r.first, r.end}
		for i := r.first; i < r.end; i++ {
			*grown.at(i) = *r.at(i)
		}
		*r = grown
	}
	in := r.at(r.end)
	in.claims = int32(claims)
	in.size = uint8(copy(in.data[:], data))
	r.end++
}

// forget discards the inputs before i, but for the last, which guesses need.
func (r *ring) forget(i int) { r.first = max(r.first, min(i, r.end-1)) }

// writeBatch writes t's inputs from index from up to to, or as many as keep w
// within limit bytes; but always one run, so that the stream moves.
func writeBatch(w *wire.Writer, t *stream, from, to, limit int) {
	w.Count(t.seat)
	w.Count(t.claim)
	if t.claim > 0 {
		w.Count(t.readFrom)
	}
	w.Count(from)
	for i := from; i < to && (i == from || len(*w) < limit); {
		in, n := t.inputs.at(i), 1
		for i+n < to && n < window && t.inputs.at(i+n).equal(in) {
			n++
		}
		w.Count(n)
		w.Count(int(in.claims))
		w.Bytes(in.bytes())
		i += n
	}
	w.Count(0)
}

// batch is a checked batch of inputs, which shares its message's memory.
type batch struct {
	seat, claim int
	readFrom    int
	from, to    int
	runs        wire.Reader
}

func readBatch(r *wire.Reader) batch {
	b := batch{seat: r.Count(MaxSeats - 1), claim: r.Count(maxStep)}
	if b.claim > 0 {
		b.readFrom = r.Count(maxStep)
	}
	b.from = r.Count(maxStep - backlog)
	b.to, b.runs = b.from, *r
	for n := r.Count(window); n > 0; n = r.Count(window) {
		r.Count(maxStep)
		r.Bytes(MaxInput)
		b.to += n
		if b.to-b.from > 2*window {
			r.Fail()
		}
	}
	return b
}

// addTo appends to r those of the batch's inputs that come next, stopping at
// index limit and at any that names more than claims. It returns the index up to
// which r now holds the batch.
func (b batch) addTo(r *ring, limit, claims int) int {
	if b.from > r.end {
		return 0
	}
	i := b.from
	for n := b.runs.Count(window); n > 0; n = b.runs.Count(window) {
		named, data := b.runs.Count(maxStep), b.runs.Bytes(MaxInput)
		if named > claims {
			break
		}
		for i = min(i+n, limit); r.end < i; {
			r.push(named, data)
		}
	}
	return i
}
