package ordering

import (
	"errors"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/wire"
)

var errImpostor = errors.New("a message names another person's ID")

// Receive takes in a message, and does not keep its memory. An error means that
// the message was malformed or forged, and has been ignored.
func (l *Log) Receive(now time.Duration, from Peer, data []byte) error {
	l.setClock(now)
	m, err := parseMessage(data)
	if err != nil || l.lost || from.ID == l.self() {
		return err
	}
	if max(m.view.Number, m.promised.Number) > l.highest+maxLeap {
		return wire.ErrMalformed
	}
	p, err := l.findPeer(from)
	if p == nil {
		return err
	}
	member := l.tail.find(from.ID)
	fresh := l.takeHeader(p, &m.header, len(data) <= 2*smallBody)
	if member == nil && p.id != l.view.Leader && l.now >= p.metUntil || slices.Contains(l.dismissed, p.id) {
		return nil // all that a stranger gets is our header, which tells it so
	}
	if l.mayLead(p) {
		l.highest = max(l.highest, m.view.Number, m.promised.Number)
	}
	if member != nil && !member.Away && l.mayDismiss(member) && !l.inOtherView(&m.header) {
		for _, id := range m.dismissed {
			l.dismiss(id)
		}
	}
	if m.flags.has(youAreLost) && fresh && l.believesLost(p) {
		l.lose()
		return nil
	}
	switch m.body {
	case entriesBody:
		l.takeEntries(p, &m, fresh)
	case offerBody:
		l.takeOffer(p, &m)
	case inviteBody:
		l.takeInvitation(p, &m)
	case answerBody:
		l.takeAnswer(p, &m)
	}
	return nil
}

// believesLost reports whether to believe p when it says that we are lost. A member of
// a branch that plays believes only its own sequencer.
func (l *Log) believesLost(p *peer) bool {
	if p.id != p.said.view.Leader || l.outranks(p) {
		return false
	}
	// Players in our own view never count as silent, so we might never come to be waiting.
	current := p.said.view == l.view || !l.stopped && p.said.view.compare(l.view) > 0
	leftOut := p.id == l.view.Leader && current && p.said.flags.has(youAreOut|isSettled)
	if p.said.view == l.promised || leftOut {
		return true
	}
	if l.current.plays(l.self()) {
		return l.waiting() && p.said.flags.has(youAreOut|isSettled)
	}
	return (l.leaderless || l.stopped) && p.said.flags.has(isSettled)
}

// outranks reports whether this member is a player, and p a watcher that has gone on
// without any. The players do not give way to such a view. That p has become a player
// meanwhile is believed only by one that cannot go on by itself.
func (l *Log) outranks(p *peer) bool {
	if !l.mayLead(p) && !l.waiting() {
		return true
	}
	return l.current.plays(l.self()) && !l.leaving && !l.current.plays(p.id) && p.id != l.view.Leader &&
		p.said.flags.has(youAreAway) && !p.said.flags.has(isPlayer)
}

// Message appends to buf the message that is due to a peer, if any. A caller
// that has other traffic for the peer may put off asking for up to 50 ms, and
// send both together.
func (l *Log) Message(now time.Duration, to ID, buf []byte) []byte {
	l.setClock(now)
	p := l.peer(to)
	if p == nil || l.lost {
		return buf
	}
	replying := p.said.flags.has(isAsking) && l.now-p.saidAt < replyFor
	if !p.asking && !replying {
		return buf
	}
	gap := heartbeat
	if !replying && !l.tail.present(to) {
		gap = awayHeartbeat
	}
	due := p.urgent || l.now-p.sentAt >= gap

	var from, end uint64
	body, source := noBody, &l.store
	switch {
	case p.invited != nil:
		body, due = answerBody, true
	case l.election != nil && l.invites(p):
		body, due = inviteBody, due || l.now-p.sentAt >= heartbeat/2 && p.answer == nil && !l.silent(to)
	case l.isSequencer() && l.continues(p):
		body = entriesBody
		from, end = l.entriesToSend(p, due)
	case !l.stopped && to == l.view.Leader && l.current.present(l.self()):
		source = &l.pending
		from, end = l.offers.next(l.now, 2*p.ackTimeout(), source, source.base.seq, source.end(), true)
		if from < end {
			body = offerBody
		}
	}
	if !due && from == end {
		return buf
	}

	w := wire.Writer(buf)
	h := l.header(p)
	h.write(&w)
	w.Byte(byte(body))
	switch body {
	case entriesBody:
		l.store.at(from).write(&w)
	case inviteBody:
		l.rank().write(&w)
		w.Bool(l.tail.successor != 0)
	case answerBody:
		l.writeAnswer(&w, p)
	}
	source.write(&w, from, end)
	p.sentAt, p.urgent = l.now, false
	return w
}

func (l *Log) header(p *peer) header {
	p.stamp = max(p.stamp+1, uint64(l.now/stampUnit))
	h := header{view: l.view, promised: l.promised, stamp: p.stamp, heard: l.store.at(l.heard)}
	if p.spoken {
		h.echo, h.echoAge = p.said.stamp, uint64((l.now-p.saidAt)/stampUnit)
	}
	if l.tail.present(p.id) {
		h.dismissed = l.dismissed
	}
	player := l.tail.plays(l.self())
	h.flags.set(isAsking, p.asking)
	h.flags.set(isPlayer, player)
	h.flags.set(isSettled, l.settled())
	h.flags.set(isStopped, l.stopped)
	h.flags.set(youAreAway, !l.tail.present(p.id))
	h.flags.set(youAreOut, !l.tail.plays(p.id))
	// A dismissal is for good, even if the entry that caused it went with a failure.
	shutOut := slices.Contains(l.dismissed, p.id) && !slices.Contains(l.removing, p.id) && !l.tail.present(p.id)
	h.flags.set(youAreLost, l.isSequencer() && p.spoken && l.now-p.saidAt < replyFor && (shutOut || !l.continues(p)))
	h.flags.set(isReporting, l.reporting)
	h.flags.set(isWaiting, l.election != nil && l.election.waiting)
	h.flags.set(isLeaving, l.leaving)
	h.flags.set(playsOn, l.playsOn())
	return h
}

// follow makes this member a follower, or the sequencer, of a view.
func (l *Log) follow(view View) {
	l.view, l.promised, l.highest = view, view, max(l.highest, view.Number)
	l.stopped, l.election, l.leaderless, l.reporting, l.playOn = false, nil, false, false, false
	l.offers, l.viewAt = sendWindow{}, l.now
	for _, p := range l.peers {
		p.window, p.invited, p.answer = sendWindow{}, nil, nil
		p.urgent, p.stuckAt, p.stuck, p.heldUp = true, l.now, false, false
		if p.id == view.Leader {
			p.aliveAt = l.now
		}
	}
}

// takeEntries hears what a sequencer sent, first joining its view if need be.
func (l *Log) takeEntries(p *peer, m *message, fresh bool) {
	if m.view.Leader != p.id || m.flags.has(isStopped) {
		return
	}
	if l.isSequencer() && l.current.find(l.self()) == nil {
		return // it has left, and only sends the others its last entries
	}
	if m.view != l.view || l.stopped {
		answered := l.stopped && m.view == l.promised
		// Watchers and those left out have no say in a view. They take any whose
		// log continues their own.
		nonPlayer := m.flags.has(youAreOut) || !l.current.plays(l.self())
		continues := fresh && m.flags.has(isSettled) && m.passes(l.store.at(l.heard))
		if !answered && (!nonPlayer || !continues || l.outranks(p)) {
			return
		}
		l.dropUnheard()
		l.follow(m.view)
	}
	at := m.before
	for raw := range m.each {
		if at.seq >= l.heard {
			if at != l.store.at(l.heard) {
				return
			}
			l.hold(slices.Clone(raw))
			l.hear(l.store.end())
		}
		at = at.after(raw)
	}
	if len(m.records) > smallBody || len(m.records) > 0 && l.current.plays(l.self()) {
		p.urgent = true
	}
}
