package sim

import "time"

// event is something that is to happen.
type event interface{ happen() }

type call func()

func (f call) happen() { f() }

type scheduled struct {
	at    time.Duration
	order uint64 // keeps events of one instant in the order of their making
	event
}

func (a *scheduled) before(b *scheduled) bool {
	return a.at < b.at || a.at == b.at && a.order < b.order
}

// eventQueue is a heap of scheduled events. It is written out because container/heap
// would allocate for every packet.
type eventQueue struct {
	heap []scheduled
	made uint64
}

func (q *eventQueue) due(by time.Duration) bool { return len(q.heap) > 0 && q.heap[0].at <= by }

func (q *eventQueue) add(at time.Duration, e event) {
	q.made++
	added := scheduled{at, q.made, e}
	i := len(q.heap)
	q.heap = append(q.heap, added)
	for ; i > 0 && added.before(&q.heap[(i-1)/2]); i = (i - 1) / 2 {
		q.heap[i] = q.heap[(i-1)/2]
	}
	q.heap[i] = added
}

func (q *eventQueue) take() scheduled {
	n := len(q.heap) - 1
	first, last := q.heap[0], q.heap[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && q.heap[child+1].before(&q.heap[child]) {
			child++
		}
		if !q.heap[child].before(&last) {
			break
		}
		q.heap[i], i = q.heap[child], child
	}
	q.heap[i] = last
	q.heap = q.heap[:n]
	return first
}

// alarm calls ring at the earliest time for which it has been set since it last rang.
type alarm struct {
	w     *World
	ring  func()
	at    time.Duration
	armed bool
}

func (a *alarm) set(at time.Duration) {
	if !a.armed || at < a.at {
		a.at, a.armed = at, true
		a.w.eventQueue.add(at, a)
	}
}

func (a *alarm) happen() {
	if a.armed && a.at <= a.w.now {
		a.armed = false
		a.ring()
	}
}
