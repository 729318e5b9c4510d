package ordering

import (
	"time"

	"github.com/zeebo/xxh3"

	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// smallBody is how many bytes of records leave room in one datagram for
	// the header and for whatever the caller sends along.
	smallBody = 600
	// largeBody is where a batch of records is cut.
	largeBody = 64 << 10
	// slowRate, in bytes a second, is the least that a connection is assumed to carry
	// before a large batch is given up as lost.
	slowRate = 64 << 10
)

// position is a point in a log. Equal positions mean equal logs up to there.
type position struct{ seq, sum uint64 }

func (p position) after(raw []byte) position {
	return position{p.seq + 1, xxh3.HashSeed(raw, p.sum)}
}

func (p position) write(w *wire.Writer) {
	w.Uint(p.seq)
	w.Fixed(p.sum)
}

func readPosition(r *wire.Reader) position {
	p := position{r.Uint(), r.Fixed()}
	if p.seq > maxCount {
		r.Fail()
	}
	return p
}

// queue holds consecutively numbered records: those after base.
type queue struct {
	base      position
	baseTotal int64
	items     []item
}

type item struct {
	raw   []byte
	sum   uint64
	total int64 // bytes of all records up to and including this one
}

func (q *queue) end() uint64 { return q.base.seq + uint64(len(q.items)) }

func (q *queue) raw(seq uint64) []byte { return q.items[seq-q.base.seq-1].raw }

func (q *queue) at(seq uint64) position {
	if seq == q.base.seq {
		return q.base
	}
	return position{seq, q.items[seq-q.base.seq-1].sum}
}

// has reports whether p is a position in this log from which it can be continued.
func (q *queue) has(p position) bool {
	return p.seq >= q.base.seq && p.seq <= q.end() && q.at(p.seq) == p
}

func (q *queue) total(seq uint64) int64 {
	if seq <= q.base.seq {
		return q.baseTotal
	}
	return q.items[seq-q.base.seq-1].total
}

// size is the bytes of the records after from, up to and including to.
func (q *queue) size(from, to uint64) int { return int(q.total(to) - q.total(from)) }

func (q *queue) push(raw []byte) {
	end := q.end()
	q.items = append(q.items, item{raw, q.at(end).after(raw).sum, q.total(end) + int64(len(raw))})
}

// forget discards the records up to and including seq.
func (q *queue) forget(seq uint64) {
	seq = min(seq, q.end())
	if seq > q.base.seq {
		n := seq - q.base.seq
		q.base, q.baseTotal = q.at(seq), q.total(seq)
		clear(q.items[:n])
		q.items = q.items[n:]
	}
}

// truncate drops the records after seq.
func (q *queue) truncate(seq uint64) {
	n := seq - q.base.seq
	clear(q.items[n:])
	q.items = q.items[:n]
}

// batchEnd is how far one message that starts after from reaches towards end.
func (q *queue) batchEnd(from, end uint64) uint64 {
	to := min(from+1, end)
	for to < end && q.size(from, to+1) <= largeBody {
		to++
	}
	return to
}

func (q *queue) write(w *wire.Writer, from, to uint64) {
	for seq := from + 1; seq <= to; seq++ {
		w.Bytes(q.raw(seq))
	}
}

// sendWindow follows the records sent to one peer, and says what to send next.
//
// While all that is unacknowledged fits a datagram, every message repeats it,
// so that a loss costs no timeout. A large batch travels by a slower path than
// a datagram, and nothing is sent past it until it has arrived.
type sendWindow struct {
	acked, sent uint64
	large       uint64        // the end of the last large batch
	since       time.Duration // of the last progress, or the last new beginning
	tries       int
}

// next returns the range to send now, after from and up to and including to,
// which is empty if there is none. With repeat, a small range takes in all that
// is not acknowledged.
func (f *sendWindow) next(now, ackTimeout time.Duration, q *queue, acked, end uint64, repeat bool) (from, to uint64) {
	if acked != f.acked {
		f.acked, f.since, f.tries = acked, now, 0
	}
	if acked >= end {
		return acked, acked
	}
	f.sent = min(max(f.sent, acked), end)
	f.large = min(f.large, f.sent) // the end moves back for a player that becomes a watcher
	if acked < f.large {
		ackTimeout += time.Duration(q.size(acked, f.sent)) * time.Second / slowRate
		ackTimeout <<= min(f.tries, 2)
	}
	if f.sent > acked && now-f.since > ackTimeout {
		f.sent, f.large = acked, 0
		f.tries++
	}
	if f.sent == end || acked < f.large {
		return acked, acked
	}
	if f.sent == acked {
		f.since = now
	}
	from = f.sent
	if repeat && q.size(acked, end) <= smallBody {
		from = acked
	}
	to = q.batchEnd(from, end)
	if q.size(from, to) > smallBody {
		f.large = to
	}
	f.sent = to
	return from, to
}
