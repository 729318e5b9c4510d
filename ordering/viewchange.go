package ordering

import (
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/wire"
)

// stagger is how much longer each player waits than the one that joined before it,
// before it leads a view change that somebody else should have led.
const stagger = 200 * time.Millisecond

// election is a view change that this member leads. The view is Log.promised.
type election struct {
	since   time.Duration // from when the short wait counts
	outbid  time.Duration // when no player had last answered a higher view
	waiting bool
	waited  bool // players are returning from an outage, so give the silent a moment too
}

func (l *Log) rank() rank { return rank{l.tail.view, l.store.at(l.store.end())} }

// shortWait is how long a player that is not silent may take to do its part.
func (l *Log) shortWait() time.Duration {
	var farthest time.Duration
	for id := range l.otherPlayers {
		if p := l.peer(id); p != nil {
			farthest = max(farthest, p.rtt)
		}
	}
	return min(l.config.Timeout/4, time.Second) + 2*farthest
}

// seniors counts the members, not silent, who should lead before this one.
func (l *Log) seniors() int {
	self, before, senior := l.tail.plays(l.self()), 0, true
	for _, m := range l.tail.members {
		senior = senior && m.ID != l.self()
		retired := m.ID == l.view.Leader && l.tail.successor != 0
		if m.ID == l.self() || m.Away || retired || l.silent(m.ID) {
			continue
		}
		if m.Player && (senior || !self) || !self && senior {
			before++
		}
	}
	return before
}

// leadAfter is how long this member gives others to bring about a view.
func (l *Log) leadAfter() time.Duration { return l.shortWait() + time.Duration(l.seniors())*stagger }

// sequencerGone reports whether the view that we follow will number no more.
func (l *Log) sequencerGone() bool {
	return l.silent(l.view.Leader) || l.tail.view == l.view && l.tail.successor != 0
}

func (l *Log) sequencerStopped() bool {
	p := l.peer(l.view.Leader)
	return p != nil && p.said.flags.has(isStopped) && p.said.promised.compare(l.view) > 0
}

// promiseAlive reports whether the view that we answered is still coming.
func (l *Log) promiseAlive() bool {
	p := l.peer(l.promised.Leader)
	return p != nil && p.said.promised == l.promised && !p.said.flags.has(youAreAway) && l.now-p.saidAt < quiet &&
		!l.silent(p.id)
}

// reviewView starts, continues or takes over a view change.
func (l *Log) reviewView() {
	if l.tail.find(l.self()) == nil {
		return
	}
	l.noteOutage()
	switch {
	case l.election == nil && l.shouldLead() && !l.missedRetirement():
		l.lead()
	case l.election != nil && l.missedRetirement():
		// Naming another view tells those who answered that this one will not come.
		l.highest++
		l.stop(View{l.highest, l.self()})
	}
	if l.election != nil {
		l.elect()
	}
}

// noteOutage notes when this member gets back in touch after a time with no sign of any
// player. The outage was likely its own, so those who are still silent may be about to answer.
func (l *Log) noteOutage() {
	latest := l.inTouchAt
	for id := range l.otherPlayers {
		if p := l.peer(id); p != nil {
			latest = max(latest, p.aliveAt)
		}
	}
	if latest-l.inTouchAt > quiet {
		l.backUntil = l.now + l.shortWait()
	}
	l.inTouchAt = latest
}

// missedRetirement reports whether this member has asked to stop playing, and a player's log
// seems to have that entry already. That player would never answer it, so a view of this
// member's would lose the entry. It leaves the leading to the others, as a watcher does.
func (l *Log) missedRetirement() bool {
	if !l.tail.plays(l.self()) || l.view.Leader == l.self() {
		return false
	}
	for id := range l.otherPlayers {
		if p := l.peer(id); p != nil && p.said.flags.has(isPlayer|youAreOut) && !l.silent(id) {
			return slices.ContainsFunc(l.pending.items, func(own item) bool {
				rec, _ := parseRecord(own.raw)
				return rec.kind == Left || rec.kind == RoleChanged && !rec.player
			})
		}
	}
	return false
}

func (l *Log) shouldLead() bool {
	if l.isSequencer() && l.tail.successor == 0 {
		return l.needsViewChange()
	}
	gone := !l.stopped && l.sequencerGone()
	leaderless := gone || !l.stopped && l.sequencerStopped() || l.stopped && !l.promiseAlive()
	if leaderless && !l.leaderless {
		l.leaderlessAt = l.now
	}
	l.leaderless = leaderless
	switch {
	case !leaderless:
		return false
	case gone && l.tail.successor == l.self():
		return l.heard == l.store.end()
	case !l.tail.plays(l.self()) && l.anyPlayerWillLead():
		return false
	case gone && l.tail.successor == 0 && l.tail.plays(l.self()) && l.seniors() == 0:
		return true
	}
	return l.now-l.leaderlessAt > l.leadAfter()
}

// anyPlayerWillLead reports whether a watcher can leave the leading to a player. One that
// is no player in its own log may be leaving it to this member.
func (l *Log) anyPlayerWillLead() bool {
	for id := range l.otherPlayers {
		p := l.peer(id)
		denies := p != nil && p.spoken && l.now-p.saidAt < quiet && !p.said.flags.has(isPlayer)
		if !denies && !l.silent(id) {
			return true
		}
	}
	return false
}

// stop ends this member's part in the view that it follows, for a higher one.
func (l *Log) stop(promised View) {
	l.stopped, l.promised, l.election, l.leaderless = true, promised, nil, false
	for _, p := range l.peers {
		p.urgent, p.invited, p.answer = true, nil, nil
	}
}

func (l *Log) lead() {
	l.highest++
	l.stop(View{l.highest, l.self()})
	l.election = &election{since: l.now, outbid: l.now}
	l.reviewPeers()
}

func (l *Log) invites(p *peer) bool {
	return (l.tail.plays(p.id) || l.playsAhead(p)) && !slices.Contains(l.dismissed, p.id)
}

func (l *Log) takeInvitation(p *peer, m *message) {
	view := m.promised
	if !m.flags.has(isStopped) || view.Leader != p.id || view.compare(l.view) <= 0 || view.compare(l.promised) < 0 {
		return
	}
	// A watcher leads only when it has lost the players, and then other watchers may follow it.
	eligible := (l.tail.present(p.id) || l.playsAhead(p)) && l.mayLead(p)
	handedOver := m.retired && m.rank.view == l.view
	released := l.stopped || p.id == l.view.Leader || handedOver || l.sequencerGone() || l.sequencerStopped()
	if !eligible || !released || l.silent(p.id) || l.tail.find(l.self()) == nil {
		return
	}
	if view != l.promised {
		l.stop(view)
	}
	if p.invited == nil {
		p.invited = &message{rank: m.rank}
	}
}

func (l *Log) writeAnswer(w *wire.Writer, p *peer) {
	mine, theirs := l.rank(), p.invited.rank
	p.invited = nil
	mine.write(w)
	w.Bytes(l.config.Note())
	theirs.end.write(w)
	joins := l.store.has(theirs.end)
	w.Bool(joins)
	if joins && mine.above(theirs) {
		l.store.write(w, theirs.end.seq, l.store.batchEnd(theirs.end.seq, l.store.end()))
	}
}

// answered reports whether p's answer to our invitation still stands.
func (l *Log) answered(p *peer) bool {
	return p.answer != nil && p.said.promised == l.promised && !l.silent(p.id)
}

// bestAnswer returns the peer whose log outranks ours and all others, if any.
func (l *Log) bestAnswer() *peer {
	var best *peer
	top := l.rank()
	for _, p := range l.peers {
		if l.answered(p) && p.answer.rank.above(top) {
			best, top = p, p.answer.rank
		}
	}
	return best
}

// takeAnswer notes an answer and, if its log is the best, moves ours towards it.
func (l *Log) takeAnswer(p *peer, m *message) {
	if l.election == nil || m.promised != l.promised || p.answer == nil && !l.invites(p) {
		return
	}
	p.answer = &message{header: m.header, rank: m.rank, note: slices.Clone(m.note)}
	if l.bestAnswer() != p || m.before != l.rank().end {
		return
	}
	switch {
	case m.joins:
		for raw := range m.each {
			l.hold(slices.Clone(raw))
		}
	case l.store.end() > l.heard:
		l.dropUnheard()
	default:
		l.lose() // we have heard something that the room has not
	}
	l.election.since, p.urgent = l.now, true
}

// elect begins the view that this member leads, once it may.
func (l *Log) elect() {
	e := l.election
	if l.bestAnswer() != nil {
		e.waiting = false
		return
	}
	var in, total int
	var awaited, outbid bool
	playOn := l.playsOn()
	if l.tail.plays(l.self()) {
		in, total = 1, 1
	}
	for _, p := range l.peers {
		if !l.invites(p) {
			continue
		}
		total++
		switch {
		case l.included(p):
			in++
			playOn = playOn || p.said.flags.has(playsOn)
		case !l.answered(p) && !l.silent(p.id):
			awaited = true
			outbid = outbid || p.said.promised.compare(l.promised) > 0
		}
	}
	if !outbid {
		e.outbid = l.now
	} else if l.now-e.outbid > l.leadAfter() {
		// A watcher gives way. A player whose log has it away would outbid it for ever.
		l.election = nil
		if l.tail.plays(l.self()) {
			l.lead()
		}
		return
	}
	enough := in == total || 2*in > total && !l.config.Unanimous
	if e.waiting && (enough || awaited) || !e.waited && l.now < l.backUntil {
		e.since, e.waited = l.now, true
	}
	e.waiting = !enough && !awaited
	tooSoon := (awaited || e.waited && in < total) && l.now-e.since < l.shortWait()
	if enough && !tooSoon || e.waiting && playOn {
		l.begin()
	}
}

// included reports whether p has answered, and can follow the chosen log.
func (l *Log) included(p *peer) bool {
	return p != nil && l.answered(p) && l.store.has(p.answer.heard) && (!p.stuck || p.answer.heard.seq != p.stuckOn)
}

// begin appends the view's first entry. It carries the gathered notes itself, so
// that no log can hold one without the other.
func (l *Log) begin() {
	rec := record{kind: NewView, author: l.self(), subject: l.self(), number: l.promised.Number}
	notes := [][]byte{l.config.Note()}
	for id := range l.otherPlayers {
		if p := l.peer(id); l.included(p) {
			notes = append(notes, p.answer.note)
		} else {
			rec.away = append(rec.away, id)
		}
	}
	if l.config.Gather != nil {
		rec.data = l.config.Gather(notes)
	}
	l.hold(rec.encode())
	l.follow(l.promised)
	l.reviewPeers()
}

func (l *Log) playsOn() bool {
	return l.playOn || l.config.PlayOn && !l.config.Unanimous && l.tail.plays(l.self())
}

func (l *Log) waiting() bool {
	if l.election != nil {
		return l.election.waiting
	}
	return l.stopped && l.promiseAlive() && l.peer(l.promised.Leader).said.flags.has(isWaiting)
}
