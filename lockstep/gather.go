package lockstep

import (
	"math"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// startTimeout is how long a seat may take over its very first input, while
	// its core loads or the host's state arrives.
	startTimeout = time.Minute
	// inTouch is the silence up to which a wait is held against a seat. Past it the
	// trouble is the network's, and the log's own timeout deals with that.
	inTouch = 500 * time.Millisecond
)

// Await says that this member's game cannot go on without a seat's input for a
// step. The wait ends by itself when the input comes. A [Loop] calls this itself.
func (s *Streams) Await(seat, step int) {
	if _, presence := s.Input(seat, step); presence == Missing && s.seats[seat].awaited != step {
		s.seats[seat].awaited, s.seats[seat].awaitedSince = step, s.now
		s.seats[seat].blameFrom = s.now
	}
}

// Stalled reports whether a seat has kept the run waiting for the timeout. The
// next view change drops it, unless it finds the input that was awaited.
func (s *Streams) Stalled() bool {
	for i := range s.seats {
		if s.seats[i].blamed {
			return true
		}
	}
	return false
}

// waitingAt returns the earliest step that this member waits for, or -1.
func (s *Streams) waitingAt() int {
	first := -1
	for i := range s.seats {
		if step := s.seats[i].awaited; step >= 0 && (first < 0 || step < first) {
			first = step
		}
	}
	return first
}

func (s *Streams) waitAfresh(now time.Duration) {
	for i := range s.seats {
		s.seats[i].blameFrom = now
	}
}

func (s *Streams) stopWaiting() {
	for i := range s.seats {
		s.seats[i].awaited, s.seats[i].blamed = -1, false
	}
}

func (s *Streams) reviewWaits() {
	for i := range s.seats {
		seat := &s.seats[i]
		t := seat.holder()
		if _, presence := s.Input(i, seat.awaited); seat.awaited < 0 || presence != Missing || t == nil {
			seat.awaited, seat.blamed = -1, false
			continue
		}
		if s.excused(t, seat.awaited) {
			seat.blameFrom = s.now
		}
		timeout := s.config.Timeout
		if t.claim == 0 && t.inputs.end == 0 {
			timeout = max(timeout, startTimeout)
		}
		if s.settled { // what was reported stands until the view change has used it
			seat.blamed = s.now-seat.blameFrom >= timeout
		}
	}
}

// excused reports whether a wait for t at a step is not its owner's fault.
func (s *Streams) excused(t *tenure, step int) bool {
	if s.pausedBy != "" || t.owner == s.config.Self || !s.seated() {
		return true
	}
	if _, _, silence := s.config.Path(t.owner); silence > inTouch {
		return true
	}
	r := s.remote(t.owner)
	return r != nil && s.now-r.heardAt < 3*statusEvery && r.waitingAt >= 0 && r.waitingAt < step
}

// Note returns this member's part of a view change: every input that it holds
// and the log does not, and the seats that it reports.
func (s *Streams) Note() []byte {
	var w wire.Writer
	w.Count(s.config.Run)
	for t := range s.holders {
		var b wire.Writer
		writeBatch(&b, t, t.logged, t.inputs.end, math.MaxInt)
		wanted := 0
		if seat := &s.seats[t.seat]; seat.blamed {
			wanted = max(seat.awaited-t.start[known]+1, 0)
		}
		w.Count(wanted)
		w.Bytes(b)
	}
	return w
}

// noted is one seat's part of a note.
type noted struct {
	wanted int // if the seat is reported, how many inputs would have ended the wait
	batch  batch
	raw    []byte
}

func readNote(note []byte) (run int, seats []noted) {
	r := wire.NewReader(note)
	run = r.Count(maxStep)
	for r.More() && len(seats) < MaxSeats {
		n := noted{wanted: r.Count(maxStep), raw: r.Bytes(window*(MaxInput+8) + 32)}
		inner := wire.NewReader(n.raw)
		if n.batch = readBatch(inner); inner.End() != nil {
			r.Fail()
		}
		seats = append(seats, n)
	}
	if r.End() != nil {
		return 0, nil
	}
	return run, seats
}

// Gather merges the notes of a view change into the data of the view's first
// entry. Each note starts within the chosen log, so for each seat the one that
// reaches furthest is enough.
func Gather(notes [][]byte) []byte {
	var newest int
	var best [MaxSeats]noted
	for _, note := range notes {
		run, seats := readNote(note)
		if run > newest {
			newest, best = run, [MaxSeats]noted{}
		}
		for _, n := range seats {
			have := &best[n.batch.seat]
			switch {
			case run < newest, have.raw != nil && n.batch.claim < have.batch.claim:
			case have.raw == nil, n.batch.claim > have.batch.claim:
				*have = n
			case n.batch.to > have.batch.to:
				*have = noted{max(have.wanted, n.wanted), n.batch, n.raw}
			default:
				have.wanted = max(have.wanted, n.wanted)
			}
		}
	}
	var w wire.Writer
	w.Count(newest)
	for _, n := range best {
		if n.raw != nil {
			w.Count(n.wanted)
			w.Bytes(n.raw)
		}
	}
	return w
}

// hearGathered folds in the data of a view's first entry.
func (s *Streams) hearGathered(data []byte) {
	if run, seats := readNote(data); run == s.config.Run {
		var blamed []*tenure
		for _, n := range seats {
			if t := s.holder(n.batch.seat, n.batch.claim); t != nil {
				// If the input has turned up, it was the reporter's own log that was slow.
				if s.logBatch(t, n.batch); t.logged < n.wanted {
					blamed = append(blamed, t)
				}
			}
		}
		// One game gives the inputs for all of a member's seats, so they would each stall in
		// turn. Where drops are final there may be a program for each, and only one has hung.
		for t := range s.holders {
			if slices.ContainsFunc(blamed, func(b *tenure) bool { return b == t || b.owner == t.owner && !Final(s.options) }) {
				s.drop(t)
			}
		}
	}
	s.waitAfresh(s.now)
	for i := range s.seats {
		s.seats[i].blamed = false
	}
}
