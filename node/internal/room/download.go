package room

import (
	"bytes"
	"slices"
	"time"

	"github.com/klauspost/compress/snappy"

	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// askEvery is the gap between requests for a transfer that nobody has answered,
	// and pollAfter the gap after being told to ask again.
	askEvery  = 150 * time.Millisecond
	pollAfter = 20 * time.Millisecond
	// queueing is how much longer than the quickest a chunk may take before the
	// window shrinks. A transfer thus keeps the sender's uplink clear for its lane.
	queueing = 25 * time.Millisecond
	// chunkTimeout is the least time before a chunk is asked for again.
	chunkTimeout = 250 * time.Millisecond
)

// download gets one transfer from one member.
type download struct {
	from   ordering.Peer
	nextAt time.Duration // of the next request for a new transfer
	// repliedAt is when the member last answered at all, and movedAt when it last
	// gave something new.
	repliedAt, movedAt time.Duration

	serial     uint64
	size, step int
	chunks     [][]byte
	have       int // chunks
	next       int // the first chunk not asked for yet
	inFlight   []inFlight

	window         float64
	quickest, took time.Duration
}

type inFlight struct {
	index int
	at    time.Duration
	again bool
}

func newDownload(now time.Duration, from ordering.Peer) *download {
	return &download{from: from, nextAt: now, repliedAt: now, movedAt: now, window: 2}
}

// wanted returns the chunks to ask for now.
func (d *download) wanted(now time.Duration) []int {
	if d.serial == 0 {
		if now < d.nextAt {
			return nil
		}
		d.nextAt = now + askEvery
		return []int{0}
	}
	var wanted []int
	timeout := max(3*d.took, chunkTimeout)
	for i := range d.inFlight {
		if f := &d.inFlight[i]; now-f.at > timeout && len(wanted) < 2 {
			f.at, f.again, wanted = now, true, append(wanted, f.index)
		}
	}
	if len(wanted) > 0 {
		d.window, d.took = max(d.window/2, 1), min(max(d.took, chunkTimeout/3)*3/2, time.Second/2)
	}
	for ; d.next < len(d.chunks) && len(d.inFlight) < int(d.window); d.next++ {
		d.inFlight, wanted = append(d.inFlight, inFlight{index: d.next, at: now}), append(wanted, d.next)
	}
	return wanted
}

// take takes in a reply from the member, and reports whether the transfer is whole.
func (d *download) take(now time.Duration, p *reply, limit int) (bool, error) {
	d.repliedAt = now
	switch {
	case p.outcome == askAgain:
		d.nextAt = min(d.nextAt, now+pollAfter)
	case p.outcome == isGone && d.serial != 0:
		*d = *newDownload(now, d.from)
	}
	if p.outcome != chunkFollows || p.number == 0 || d.serial != 0 && p.number != d.serial {
		return false, nil
	}
	if d.serial == 0 {
		if p.size > limit {
			return false, wire.ErrMalformed
		}
		if p.index != 0 {
			return false, nil // it is late for a download that was given up
		}
		d.serial, d.size, d.step, d.next = p.number, p.size, p.step, 1
		d.chunks = make([][]byte, chunkCount(p.size))
	}
	if p.index >= d.next || d.chunks[p.index] != nil {
		return false, nil
	}
	size := min(chunkSize, d.size-p.index*chunkSize)
	if n, err := snappy.DecodedLen(p.data); err != nil || n != size {
		return false, wire.ErrMalformed
	}
	chunk, err := snappy.Decode(make([]byte, size), p.data)
	if err != nil {
		return false, wire.ErrMalformed
	}
	d.chunks[p.index], d.movedAt = chunk, now
	d.have++
	d.adjustWindow(now, p.index)
	return d.have == len(d.chunks), nil
}

// adjustWindow widens the window while chunks come as quickly as ever, and narrows it
// when they start to queue.
func (d *download) adjustWindow(now time.Duration, index int) {
	i := slices.IndexFunc(d.inFlight, func(f inFlight) bool { return f.index == index })
	if i < 0 {
		return
	}
	if f := d.inFlight[i]; !f.again {
		took := now - f.at
		if d.quickest == 0 || took < d.quickest {
			d.quickest = max(took, 1)
		}
		d.took += (took - d.took) / 2
		if took < d.quickest+queueing {
			d.window = min(d.window+1, maxWindow-2)
		} else {
			d.window = max(d.window-0.5, 1)
		}
	}
	d.inFlight = slices.Delete(d.inFlight, i, i+1)
}

func (d *download) data() []byte { return bytes.Join(d.chunks, nil) }
