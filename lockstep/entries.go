package lockstep

import (
	"math"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// confirmEvery is the gap between a seat's entries while the lane carries it.
	confirmEvery = 250 * time.Millisecond
	// Without the lane, an entry carries sendEvery steps, and entries average
	// entryGap apart at least: thirty a second.
	sendEvery = 2
	entryGap  = time.Second / 30
	// statusEvery is how often a waiting seat says so where there is no lane.
	statusEvery = 500 * time.Millisecond

	allSeats = 1<<MaxSeats - 1
)

const (
	inputsEntry byte = iota
	claimEntry
	releaseEntry
	pauseEntry
	repairedEntry
	failedEntry
	closeEntry
)

// logging is the state of this member's own entries.
type logging struct {
	sentAt  time.Duration
	allowed time.Duration // when the rate allows the next
	oldest  time.Duration // when the first input not yet offered was put

	// One entry at a time is timed on its way through the log.
	sent, heard, timing int
	timingSince         time.Duration
	rtt                 time.Duration
	timed               bool
}

func (s *Streams) entry(kind byte) wire.Writer {
	w := wire.Writer(s.scratch[:0])
	w.Count(s.config.Run)
	w.Byte(kind)
	return w
}

func (s *Streams) send(w wire.Writer) error {
	s.scratch = w
	return s.config.Send(w)
}

// sendStep offers an entry whose only field is a step.
func (s *Streams) sendStep(kind byte, step int) error {
	w := s.entry(kind)
	w.Count(step)
	return s.send(w)
}

func (s *Streams) logDue() bool {
	unoffered, seated := 0, false
	for t := range s.mine {
		unoffered, seated = max(unoffered, t.inputs.end-max(t.offered, t.logged)), true
	}
	g := &s.logging
	if !seated || s.now < g.allowed {
		return false
	}
	for range s.unsent {
		return true
	}
	switch {
	case s.options.Lane:
		return unoffered > 0 && s.now-g.sentAt >= confirmEvery || unoffered >= window/4
	case unoffered == 0:
		return s.settled && s.waitingAt() >= 0 && s.now-g.sentAt >= statusEvery
	}
	return unoffered >= sendEvery || s.now-g.oldest > s.options.StepTime*3/2
}

// logInputs offers the log all of this member's inputs that it has not had.
func (s *Streams) logInputs() error {
	w := s.entry(inputsEntry)
	if !s.options.Lane {
		s.writeStatus(&w, 0)
	}
	fingerprinted := s.writeFingerprints(&w)
	for t := range s.mine {
		if from := max(t.offered, t.logged); from < t.inputs.end {
			writeBatch(&w, t, from, t.inputs.end, math.MaxInt)
		}
	}
	if err := s.send(w); err != nil {
		return err
	}
	for t := range s.mine {
		t.offered = t.inputs.end
	}
	s.fingerprinted = fingerprinted
	g := &s.logging
	g.sentAt, g.allowed = s.now, max(g.allowed, s.now-entryGap/2)+entryGap
	g.sent++
	if g.timing <= g.heard {
		g.timing, g.timingSince = g.sent, s.now
	}
	return nil
}

// Release hands one of this member's seats to the game. Its lane stops first, and
// every input that it sent is logged, so nobody has run a step that will change.
func (s *Streams) Release(seat int) error {
	if seat < 0 || seat >= len(s.seats) {
		return nil
	}
	return s.release(1 << seat)
}

// ReleaseAll is [Streams.Release] for every seat that this member holds or has
// claimed. Call it before leaving the room or becoming a watcher.
func (s *Streams) ReleaseAll() error {
	if !s.seated() && (!s.claiming || s.releases > 0) {
		return nil
	}
	return s.release(allSeats)
}

func (s *Streams) release(seats int) error {
	if err := s.logInputs(); err != nil {
		return ordering.ErrBusy
	}
	w := s.entry(releaseEntry)
	w.Count(seats)
	if err := s.send(w); err != nil {
		return err
	}
	if seats == allSeats {
		s.releases++
	}
	for t := range s.mine {
		t.releasing = seats&(1<<t.seat) != 0
	}
	return nil
}

// claim gives up this member's seats past the first n, or asks for those that it
// lacks if some are free.
func (s *Streams) claim(n int) {
	held, surplus := 0, 0
	for t := range s.mine {
		held++
		if held > n {
			surplus |= 1 << t.seat
		}
	}
	if n > 0 && surplus != 0 {
		_ = s.release(surplus) // if the log is busy, the next advance tries again
	}
	if held >= n || s.claiming || !s.settled || s.options.dropsAreFinal() {
		return
	}
	if person := s.player(s.config.Self); person != "" && len(s.freeSeats(person, n)) > 0 {
		w := s.entry(claimEntry)
		w.Count(min(n, MaxSeats))
		s.claiming = s.send(w) == nil
	}
}

// Pause stops or restarts every member's clock. Any player may do either.
func (s *Streams) Pause(paused bool) error {
	w := s.entry(pauseEntry)
	w.Bool(paused)
	return s.send(w)
}

// Hear folds in an entry of the log: any that is no message, and those messages
// that a member's streams sent. Malformed ones are ignored, by everybody alike.
func (s *Streams) Hear(now time.Duration, entry ordering.Entry) {
	s.now = max(s.now, now)
	if entry.Kind == ordering.Message {
		s.hearMessage(entry.Member, wire.NewReader(entry.Data))
	} else {
		s.hearMembers(entry)
	}
	s.changes++
	s.moveFrontiers()
	s.judge(-1)
}

func (s *Streams) hearMembers(entry ordering.Entry) {
	if entry.Kind == ordering.NewView {
		s.hearGathered(entry.Data)
	}
	if entry.Kind == ordering.Left && entry.Member.Person == s.pausedBy {
		s.pausedBy = ""
	}
	for t := range s.holders {
		if s.gone(t.owner) {
			s.drop(t)
		}
	}
	s.doubted = slices.DeleteFunc(s.doubted, s.gone)
}

// player returns the person of a member that is a present player, or else "".
func (s *Streams) player(id ordering.ID) string {
	for _, m := range s.config.Members() {
		if m.ID == id && m.Plays() {
			return m.Person
		}
	}
	return ""
}

func (s *Streams) gone(id ordering.ID) bool { return s.player(id) == "" }

func (s *Streams) hearMessage(author ordering.Member, r *wire.Reader) {
	if r.Count(maxStep) != s.config.Run {
		return
	}
	own := author.ID == s.config.Self
	switch r.Byte() {
	case inputsEntry:
		s.hearInputs(author.ID, r)
	case claimEntry:
		if n := r.Count(MaxSeats); r.End() == nil {
			s.grant(author, n)
		}
		s.claiming = s.claiming && !own
	case releaseEntry:
		seats := r.Count(allSeats)
		if r.End() != nil {
			return
		}
		for t := range s.holders {
			if t.owner == author.ID && seats&(1<<t.seat) != 0 {
				s.drop(t)
			}
		}
		if own && seats == allSeats {
			s.releases--
		}
	case pauseEntry:
		if paused := r.Bool(); r.End() == nil && author.Player {
			s.pausedBy = ""
			if paused {
				s.pausedBy = author.Person
			}
		}
	case repairedEntry:
		s.hearRepaired(author.ID, r)
	case failedEntry:
		s.hearFailed(author.ID, r)
	case closeEntry:
		if step := r.Count(maxStep); r.End() == nil && s.firstSeat(author.ID) >= 0 {
			s.judge(step)
		}
	}
}

func (s *Streams) hearInputs(author ordering.ID, r *wire.Reader) {
	if !s.options.Lane {
		s.readStatus(r, author)
	}
	s.readFingerprints(r, author)
	// One batch for each seat, in order, bounds the work that an entry can cause.
	for last := -1; r.More(); {
		b := readBatch(r)
		if b.seat <= last {
			break
		}
		last = b.seat
		if t := s.holder(b.seat, b.claim); t != nil && t.owner == author && r.Err() == nil {
			s.logBatch(t, b)
		}
	}
	if g := &s.logging; author == s.config.Self {
		g.heard++
		if g.heard == g.timing {
			g.time(s.now - g.timingSince)
		}
	}
}

func (s *Streams) logBatch(t *stream, b batch) {
	if b.from <= t.logged && b.to > b.from { // the empty batch of a note knows nothing of the start
		t.noteReadFrom(b.readFrom)
		t.logged = max(t.logged, b.addTo(&t.inputs, maxStep, s.claims))
	}
}

func (g *logging) time(sample time.Duration) {
	if !g.timed {
		g.rtt, g.timed = sample, true
		return
	}
	// An entry that sat out a view change says nothing about the next one.
	g.rtt += (min(sample, 2*g.rtt+20*time.Millisecond) - g.rtt) / 4
}
