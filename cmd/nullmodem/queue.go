package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// maxUnread is how many bytes of output may wait for a reader.
	maxUnread = 16 << 20
	// readerTimeout is how long a reader may take nothing before the program exits without it.
	readerTimeout = 10 * time.Second
)

// queue is an output whose Write never waits for the reader, so that a full pipe or a
// stopped terminal cannot stop a game. Past [maxUnread] it drops its oldest lines, and
// puts a warning in their place.
type queue struct {
	to         io.Writer
	readerGone func() // if set, is called when the reader has closed its pipe

	mu      sync.Mutex
	lines   [][]byte
	size    int           // of lines, in bytes
	dropped int           // lines, since the last that was written
	movedAt time.Time     // when the write under way began
	emptied chan struct{} // closed when the writing goroutine ends; nil while there is none
}

// queueOutputs gives both outputs one queue if they are one file, to keep their order.
func queueOutputs(stdout, stderr *os.File, readerGone func()) (out, errs *queue) {
	out = &queue{to: stdout, readerGone: readerGone}
	if sameOutput(stdout, stderr) {
		return out, out
	}
	return out, &queue{to: stderr}
}

// Write queues one line, which is written or dropped whole.
func (q *queue) Write(line []byte) (int, error) {
	if len(line) == 0 {
		return 0, nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lines = append(q.lines, slices.Clone(line))
	q.size += len(line)
	for q.size > maxUnread {
		q.pop()
		q.dropped++
	}
	if q.emptied == nil {
		q.emptied, q.movedAt = make(chan struct{}), time.Now()
		go func() {
			for line := q.next(); line != nil; line = q.next() {
				if _, err := q.to.Write(line); isReaderGone(err) && q.readerGone != nil {
					q.readerGone()
				}
			}
		}()
	}
	return len(line), nil
}

func (q *queue) pop() []byte {
	line := q.lines[0]
	q.lines[0] = nil
	q.lines, q.size = q.lines[1:], q.size-len(line)
	return line
}

// next returns what to write next, or nil to end the writing goroutine.
func (q *queue) next() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.movedAt = time.Now()
	if len(q.lines) == 0 {
		close(q.emptied)
		q.emptied = nil
		return nil
	}
	if q.dropped == 0 {
		return q.pop()
	}
	text := fmt.Sprintf("%d lines are missing here, because the output was not being read", q.dropped)
	q.dropped = 0
	if json.Valid(q.lines[0]) { // the reader expects events
		return fmt.Appendf(nil, `{"event":"warning","text":%q}`+"\n", text)
	}
	return fmt.Appendln(nil, "nullmodem: warning:", text)
}

// flush waits until all is written, or the reader has taken nothing for [readerTimeout].
func (q *queue) flush() {
	for {
		q.mu.Lock()
		emptied, left := q.emptied, readerTimeout-time.Since(q.movedAt)
		q.mu.Unlock()
		if emptied == nil || left <= 0 {
			return
		}
		select {
		case <-emptied:
		case <-time.After(left):
		}
	}
}
