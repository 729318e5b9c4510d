package transport

import (
	"encoding/binary"
	"slices"
	"time"

	pool "github.com/libp2p/go-buffer-pool"
)

// Small and large packets each have a queue, a writer and a stream of their own.
type size int

const (
	small size = iota
	large
)

// queueLimits bound what waits for one peer.
var queueLimits = [...]struct {
	bytes int
	age   time.Duration
}{
	small: {128 << 10, 250 * time.Millisecond},
	large: {2 * (headerSize + MaxPacket), 2 * time.Second},
}

const headerSize = 4

// newFrame returns packet behind its length, in a buffer from the pool.
func newFrame(packet []byte) []byte {
	frame := pool.Get(headerSize + len(packet))
	binary.BigEndian.PutUint32(frame, uint32(len(packet)))
	copy(frame[headerSize:], packet)
	return frame
}

type queued struct {
	frame []byte
	since time.Time
}

// A queue holds frames, oldest first.
type queue struct {
	size   size
	frames []queued
	bytes  int
}

func (q *queue) push(frame []byte) {
	q.expire()
	if q.bytes+len(frame) > queueLimits[q.size].bytes {
		pool.Put(frame)
		return
	}
	q.frames = append(q.frames, queued{frame, time.Now()})
	q.bytes += len(frame)
}

// pop returns the oldest frame that is still fresh, or nil.
func (q *queue) pop() []byte {
	q.expire()
	if q.empty() {
		return nil
	}
	return q.shift()
}

func (q *queue) empty() bool { return q.bytes == 0 }

func (q *queue) expire() {
	for !q.empty() && time.Since(q.frames[0].since) > queueLimits[q.size].age {
		pool.Put(q.shift())
	}
}

func (q *queue) shift() []byte {
	frame := q.frames[0].frame
	q.bytes -= len(frame)
	q.frames = slices.Delete(q.frames, 0, 1)
	return frame
}
