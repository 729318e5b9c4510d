package gameplay

import (
	"math"
	"time"
)

const (
	frame = time.Second / 60
	// maxPollsPerFrame bounds the delay of a game that polls in a tight loop.
	maxPollsPerFrame = 4
	// pollsTimed is how many polls are timed together to see a game speed up.
	pollsTimed = 30
)

// stream is the part of [lockstep.Streams] that a pad needs.
type stream interface {
	Put(seat int, data []byte) (bool, error)
}

// pad turns the keys that one core sends into its seat's stream, which runs ahead
// of the core by the delay.
type pad struct {
	seat   int
	plugin byte

	next  int   // the first count that the stream lacks
	keyed int   // the count after the last key
	held  input // the last key
	last  input // the last in the stream
}

// fill makes the stream reach a count, with what is held.
func (p *pad) fill(s stream, end int) {
	for room := true; room && p.next < end; {
		room = p.add(s, p.held.withPlugin(p.plugin))
	}
}

func (p *pad) add(s stream, in input) bool {
	ok, _ := s.Put(p.seat, in[:]) // an input is never too large
	if ok {
		p.next, p.last = p.next+1, in
	}
	return ok
}

// key takes the key that the core read at a count. While the stream is further
// ahead than the delay, it leaves out those that press or release nothing.
func (p *pad) key(s stream, count int, in input, delay int) {
	if count < p.keyed || count > p.next {
		return
	}
	p.fill(s, count+delay)
	p.keyed, p.held = count+1, in
	if p.next <= count+delay || !in.samePress(p.last) {
		p.add(s, in)
	}
}

// pace turns a delay in frames into one in polls, since a game may poll at 20 Hz
// or twice a frame. It counts polls between sync packets, which gives every node
// the same figure however the network holds a core up.
type pace struct {
	perFrame      float64 // zero until counted
	vi, count     int     // at the last sync packet
	timedFrom     time.Time
	timedFromPoll int
}

func (p *pace) sync(vi, count int) {
	if vi > p.vi && p.count > 0 {
		p.perFrame = min(float64(count-p.count)/float64(vi-p.vi), maxPollsPerFrame)
	}
	p.vi, p.count = vi, count
}

// poll forgets a low figure once the game polls faster than it says: the next sync
// packet may be ten seconds away, and too short a delay slows everybody.
func (p *pace) poll(now time.Time, count int) {
	if polls := count - p.timedFromPoll; polls >= pollsTimed {
		frames := float64(now.Sub(p.timedFrom)) / float64(frame)
		if p.perFrame < 1 && float64(polls) > 1.1*p.perFrame*frames {
			p.perFrame = 0
		}
		p.timedFrom, p.timedFromPoll = now, count
	}
}

func (p *pace) polls(frames int) int {
	if p.perFrame == 0 {
		return frames
	}
	// A count is off by a poll now and then, which must not add one to the delay.
	return max(int(math.Ceil(float64(frames)*p.perFrame*0.96)), 1)
}
