package ordering

import (
	"slices"
	"time"
)

const (
	// How long a member that is away stays a member, and is sent heartbeats.
	forgetPlayerAfter  = 30 * time.Minute
	forgetWatcherAfter = time.Minute
	// nearEnough is how many entries a member may lack and yet count as back.
	nearEnough = 256
)

// isSequencer reports whether this member is the sequencer, or has handed over and
// still sends the others its last entries.
func (l *Log) isSequencer() bool { return !l.stopped && !l.lost && l.view.Leader == l.self() }

// numbering reports whether this member may number another entry now.
func (l *Log) numbering() bool {
	if !l.isSequencer() || l.tail.successor != 0 || !l.tail.present(l.self()) {
		return false
	}
	slowest := max(l.heldByAll(), l.store.base.seq)
	return l.store.end()-slowest < retainEntries/4 && l.store.size(slowest, l.store.end()) < retainBytes/4
}

// held is how much of our log p is known to hold.
func (l *Log) held(p *peer) uint64 {
	if p != nil && p.spoken && l.store.has(p.said.heard) {
		return p.said.heard.seq
	}
	return 0
}

// otherPlayers yields the ID of each present player but this one.
func (l *Log) otherPlayers(yield func(ID) bool) {
	for i := range l.tail.members {
		if m := &l.tail.members[i]; m.Plays() && m.ID != l.self() && !yield(m.ID) {
			return
		}
	}
}

func (l *Log) heldByAll() uint64 {
	seq := l.store.end()
	for id := range l.otherPlayers {
		seq = min(seq, l.held(l.peer(id)))
	}
	return seq
}

// heldByAnother is how much of our log would outlive this member.
func (l *Log) heldByAnother() uint64 {
	var seq uint64
	alone := true
	for id := range l.otherPlayers {
		seq, alone = max(seq, l.held(l.peer(id))), false
	}
	if alone {
		return l.store.end()
	}
	return seq
}

// continues reports whether we can send p entries from where it stands.
func (l *Log) continues(p *peer) bool {
	if !p.spoken || !l.store.has(p.said.heard) {
		return false
	}
	return l.tail.find(p.id) != nil || p.leftAt != 0
}

func (l *Log) entriesToSend(p *peer, due bool) (from, to uint64) {
	acked, end, ackTimeout := p.said.heard.seq, l.store.end(), p.ackTimeout()
	repeat := l.config.Unhurried == nil || !l.config.Unhurried()
	if !l.tail.plays(p.id) {
		end, ackTimeout, repeat = l.heard, ackTimeout+heartbeat, true
		if p.leftAt != 0 && l.tail.find(p.id) == nil {
			end = min(end, p.leftAt)
		}
		// Nobody waits for these members, so their entries go with the heartbeat.
		if l.now-p.saidAt > replyFor || !due && (acked >= end || l.store.size(acked, end) <= smallBody) {
			return acked, acked
		}
	}
	from, to = p.window.next(l.now, ackTimeout, &l.store, acked, end, repeat)
	if repeat && from == to && due && acked < end && l.store.size(acked, end) <= smallBody {
		return acked, end // a message goes anyway
	}
	return from, to
}

// allHaveLog reports whether everybody in touch has our whole log, or another sequencer.
func (l *Log) allHaveLog() bool {
	return l.heard == l.store.end() && !slices.ContainsFunc(l.peers, func(p *peer) bool {
		wanted := l.tail.present(p.id) && l.held(p) < l.heard || l.held(p) < p.leftAt
		return wanted && p.said.view.compare(l.view) <= 0 && l.now-max(p.saidAt, p.aliveAt) < quiet
	})
}

func (l *Log) takeOffer(p *peer, m *message) {
	if m.view != l.view {
		return
	}
	for raw := range m.each {
		more := l.number(p.id, raw)
		if !more {
			return
		}
	}
}

// number appends an author's record if it is the next. It reports whether to go
// on to the author's following one.
func (l *Log) number(author ID, raw []byte) bool {
	rec, _ := parseRecord(raw)
	member := l.tail.find(author)
	if member == nil || member.Away || rec.author != author || !rec.offerable() {
		return false
	}
	if rec.counter <= member.counter {
		return true
	}
	if rec.counter > member.counter+1 || !l.numbering() {
		return false
	}
	ready := true
	switch {
	case rec.kind == Joined && l.waitedInVain(l.peer(author)):
		rec.subject = 0 // which makes it void, and lets the author's later entries follow
		raw = rec.encode()
	case rec.kind == Joined:
		ready = l.makeRoom(&rec, l.mayDismiss(member))
	case rec.kind == RoleChanged && rec.player && !l.mayPlay(member):
		rec.player = false // to leave it out would hold up the author's later entries
		raw = rec.encode()
	case rec.kind == RoleChanged && rec.player:
		ready = l.allKnowMayPlay(member) && l.knowEachOther(member)
	}
	p := l.peer(author)
	if !ready {
		if p != nil && !p.heldUp {
			p.heldUp, p.heldUpAt = true, l.now
		}
		return false
	}
	if p != nil {
		p.mayPlayAt, p.heldUp = 0, false
	}
	l.hold(slices.Clone(raw))
	l.handOver()
	return true
}

// knowEachOther reports whether m and the players all hold the view's first entry and each
// other's joining. Only then may m play: a view change needs each to ask and answer the rest.
func (l *Log) knowEachOther(m *Member) bool {
	need := max(l.tail.viewSeq, m.joined)
	for _, other := range l.tail.members {
		if other.Plays() {
			need = max(need, other.joined)
		}
	}
	return l.heldByAll() >= need && (m.ID == l.self() || l.held(l.peer(m.ID)) >= need)
}

// makeRoom reports whether a latecomer's entry can be numbered yet. Unless its author
// may dismiss, the entry waits until the player that it replaces has timed out.
func (l *Log) makeRoom(rec *record, mayDismiss bool) bool {
	if old := l.tail.findPerson(rec.person); old != nil {
		if old.ID < rec.subject && (old.Plays() || old.ID == l.self()) {
			if mayDismiss {
				l.dismiss(old.ID)
			}
			return false // only a view change may take a player out
		}
		return true
	}
	if len(l.tail.members) == MaxMembers {
		spare := func(m Member) bool { return m.Away && (mayDismiss || !m.Player) }
		if i := slices.IndexFunc(l.tail.members, spare); i >= 0 {
			l.appendForRoom(Left, l.tail.members[i].ID)
		}
	}
	return true
}

// waitedInVain reports whether p's admission of a latecomer has waited so long that the
// member which it would replace must still be there.
func (l *Log) waitedInVain(p *peer) bool {
	return p != nil && p.heldUp && l.now-p.heldUpAt > l.config.Timeout+l.shortWait()
}

// appendForRoom appends an entry in which the sequencer speaks for the room.
func (l *Log) appendForRoom(kind Kind, subject ID) {
	rec := record{kind: kind, author: l.self(), subject: subject}
	l.hold(rec.encode())
}

// handOver names a successor once the sequencer has left, or only watches while
// somebody plays. The successor then leads an ordinary view change, at once.
func (l *Log) handOver() {
	self := l.tail.find(l.self())
	if l.tail.successor != 0 || self != nil && (self.Player || l.tail.players() == 0) {
		return
	}
	var successor ID
	best := -1
	for _, m := range l.tail.members {
		merit := 0
		if m.Player {
			merit += 2
		}
		if l.Silence(m.ID) < quiet && !l.silent(m.ID) {
			merit++
		}
		if !m.Away && merit > best {
			successor, best = m.ID, merit
		}
	}
	if successor != 0 {
		l.appendForRoom(HandedOver, successor)
	}
}

// sequence does the sequencer's part of a tick.
func (l *Log) sequence() {
	l.handOver()
	for _, p := range l.peers {
		if m := l.tail.find(p.id); m != nil && !m.Plays() && l.numbering() {
			l.reviewNonPlayer(p, *m)
		}
	}
	for {
		if self := l.tail.find(l.self()); self != nil {
			more := true
			for counter := max(self.counter, l.pending.base.seq) + 1; more && counter <= l.pending.end(); counter++ {
				wait := l.leaving && counter == l.pending.end() && l.waitsForLeavers()
				more = !wait && l.number(l.self(), l.pending.raw(counter))
			}
		}
		safe := l.heldByAnother()
		if safe <= l.heard {
			return
		}
		l.hear(safe) // which may offer more
	}
}

// waitsForLeavers reports whether a new sequencer that is leaving should first give other
// players a moment to leave. Otherwise each would need a hand-over of its own.
func (l *Log) waitsForLeavers() bool {
	for id := range l.otherPlayers {
		if p := l.peer(id); p != nil && p.said.flags.has(isLeaving) && l.now-l.viewAt < l.shortWait() {
			return true
		}
	}
	return false
}

// reviewNonPlayer logs that a member which is a watcher or away has gone, come back or
// left. That needs no view change, since nobody depends on it.
func (l *Log) reviewNonPlayer(p *peer, m Member) {
	forgetAfter := forgetWatcherAfter
	if m.Player {
		forgetAfter = forgetPlayerAfter
	}
	switch {
	case slices.Contains(l.removing, m.ID), l.now-p.awayAt > forgetAfter, m.Away && p.said.flags.has(isLeaving):
		l.appendForRoom(Left, m.ID)
	case !m.Away && l.silent(m.ID):
		l.appendForRoom(WentAway, m.ID)
	case m.Away && l.caughtUp(p) && l.knowEachOther(&m):
		p.stuckAt = l.now
		l.appendForRoom(CameBack, m.ID)
		l.handOver()
	}
}

func (l *Log) caughtUp(p *peer) bool {
	inTouch := p.said.view == l.view && p.said.flags.has(isSettled) && l.Silence(p.id) < quiet && !l.silent(p.id)
	near := l.held(p)+nearEnough >= l.store.end() && l.store.size(l.held(p), l.store.end()) <= largeBody
	return inTouch && l.continues(p) && near
}

// needsViewChange reports whether the sequencer should start a view change.
func (l *Log) needsViewChange() bool {
	trouble := l.reporting
	for id := range l.otherPlayers {
		p := l.peer(id)
		if p == nil {
			continue
		}
		if held := l.held(p); held == l.store.end() || held != p.stuckOn {
			p.stuckOn, p.stuckAt = held, l.now
		}
		stopped := p.said.flags.has(isStopped) && p.said.promised.compare(l.view) > 0
		reports := p.said.flags.has(isReporting) && p.said.view == l.view
		p.stuck = l.now-p.stuckAt > stuckAfter
		trouble = trouble || stopped || reports || l.silent(id) || p.stuck
	}
	return trouble
}
