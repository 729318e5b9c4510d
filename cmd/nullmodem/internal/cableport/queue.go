package cableport

import (
	"slices"

	"github.com/nullmodem-net/nullmodem/link"
)

// MaxQueued is how many bytes may wait in each direction before the sender is
// held back. One more message may be on top of that.
const MaxQueued = 64 << 10

// messageCost is what a queued message counts for besides its data, so that a
// flood of RTS edges is bounded too.
const messageCost = 64

// queue is one direction of the cable: what a source has said and the sink has
// yet to hear. It outlasts the connections at both ends.
type queue struct {
	messages []link.Message
	size     int
	ready    bool // the source's RTS
	sink     bool // a sink is connected
	waiting  bool // the source is being held back
	dropping bool // bytes have been dropped since there was last a sink
}

func (q *queue) full() bool { return q.size >= MaxQueued }

func (q *queue) dataSize() int { return q.size - messageCost*len(q.messages) }

func isRTS(m link.Message) bool { return m.Tag == link.TagRTS }

func (q *queue) pushData(data []byte) {
	if last := len(q.messages) - 1; last >= 0 && !isRTS(q.messages[last]) && len(q.messages[last].Data)+len(data) <= link.MaxData {
		q.messages[last].Data = append(q.messages[last].Data, data...)
	} else {
		q.messages = append(q.messages, link.Message{Data: slices.Clone(data)})
		q.size += messageCost
	}
	q.size += len(data)
}

// setRTS never has to wait for room: a full queue keeps only the latest edge.
func (q *queue) setRTS(ready bool) {
	if ready == q.ready {
		return
	}
	q.ready = ready
	if !q.sink {
		return
	}
	if q.full() {
		q.remove(isRTS)
	}
	q.pushRTS(len(q.messages))
}

func (q *queue) pushRTS(at int) {
	q.messages = slices.Insert(q.messages, at, link.Message{Tag: link.TagRTS, Ready: q.ready})
	q.size += messageCost
}

// connect brings a new sink up to date. It has heard no edges, so it takes the
// source to be not ready.
func (q *queue) connect() {
	q.sink, q.dropping = true, false
	q.remove(isRTS)
	if q.ready {
		q.pushRTS(0)
	}
}

func (q *queue) remove(unwanted func(link.Message) bool) {
	q.messages, q.size = slices.DeleteFunc(q.messages, unwanted), 0
	for _, m := range q.messages {
		q.size += messageCost + len(m.Data)
	}
}

// pop takes the next message, with at most limit bytes of data. When limit is 0,
// edges overtake the data.
func (q *queue) pop(limit int) (link.Message, bool) {
	at := slices.IndexFunc(q.messages, func(m link.Message) bool { return limit > 0 || isRTS(m) })
	if at < 0 {
		return link.Message{}, false
	}
	m := q.messages[at]
	if len(m.Data) > limit {
		m.Data, q.messages[at].Data = m.Data[:limit], m.Data[limit:]
	} else {
		q.messages = slices.Delete(q.messages, at, at+1)
		q.size -= messageCost
	}
	q.size -= len(m.Data)
	return m, true
}
