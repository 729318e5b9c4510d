package lockstep

import (
	"math"
	"slices"

	"github.com/nullmodem-net/nullmodem/wire"
)

// Note returns this member's part of a view change: every input that it holds
// and the log does not, and the seats that it reports.
func (s *Streams) Note() []byte {
	var w wire.Writer
	w.Count(s.config.Run)
	for t := range s.holders {
		var b wire.Writer
		writeBatch(&b, t, t.logged, t.inputs.end, math.MaxInt)
		wanted := 0
		if seat := &s.seats[t.seat]; seat.stalled {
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
		n.batch = readBatch(inner)
		if inner.End() != nil {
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
		var stalled []*stream
		for _, n := range seats {
			if t := s.holder(n.batch.seat, n.batch.claim); t != nil {
				// If the input has turned up, it was the reporter's own log that was slow.
				s.logBatch(t, n.batch)
				if t.logged < n.wanted {
					stalled = append(stalled, t)
				}
			}
		}
		// One game gives the inputs for all of a member's seats, so they would each stall in
		// turn. Where drops are final there may be a program for each, and only one has hung.
		for t := range s.holders {
			if slices.ContainsFunc(stalled, func(b *stream) bool { return b == t || b.owner == t.owner && !s.options.dropsAreFinal() }) {
				s.drop(t)
			}
		}
	}
	s.restartWaits(s.now)
	for i := range s.seats {
		s.seats[i].stalled = false
	}
}
