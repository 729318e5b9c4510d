package ordering

import (
	"slices"
	"time"
)

const (
	// heartbeat is the longest gap between messages to a member in touch, and
	// awayHeartbeat between those to one that is away.
	heartbeat     = 100 * time.Millisecond
	awayHeartbeat = 250 * time.Millisecond
	// quiet is the silence after which a watcher looks past its sequencer.
	quiet = 400 * time.Millisecond
	// replyFor is how long somebody who asked keeps being told where we stand.
	replyFor = 2 * time.Second
	// stuckAfter is how long a player may answer and yet take no entries.
	stuckAfter = 20 * time.Second
	// suspendedAfter is the gap between ticks that shows this process was stopped.
	suspendedAfter = time.Second
)

// peer is what this member knows of another, or of a stranger who writes to it.
type peer struct {
	id     ID
	person string
	leftAt uint64 // the seq of its leaving

	mayPlayAt uint64 // the seq by which it was seen to be allowed to play, while it asks to
	heldUp    bool   // its next entry cannot be numbered yet
	heldUpAt  time.Duration

	said   header // in its newest message
	saidAt time.Duration
	spoken bool

	metUntil time.Duration // up to when it is believed to lead a view, member or not

	asking  bool
	aliveAt time.Duration // when it last acknowledged something new, or asking began
	echoed  uint64
	rtt     time.Duration
	timed   bool

	stamp  uint64 // of the last message to it
	sentAt time.Duration
	urgent bool

	window  sendWindow
	stuckOn uint64 // the seq that it has held since stuckAt, with more to take
	stuckAt time.Duration
	stuck   bool          // for so long that the next view must do without it
	awayAt  time.Duration // when it was last present

	invited *message // its invitation, until answered
	answer  *message // its answer to ours
}

// Peer is somebody to whom the log may have a message.
type Peer struct {
	ID     ID
	Person string
}

// Peers yields everybody for whom to ask [Log.Message].
func (l *Log) Peers(yield func(Peer) bool) {
	for _, p := range l.peers {
		if !yield(Peer{p.id, p.person}) {
			return
		}
	}
}

// Meet says that somebody has proved itself the sequencer of a view of this room.
// A member that is looking for its sequencer then asks there too, since the room
// may have gone on under somebody who joined after the last entry that it heard.
func (l *Log) Meet(now time.Duration, leader Peer) {
	l.setClock(now)
	if p, _ := l.findPeer(leader); p != nil {
		p.metUntil = l.now + replyFor
	}
}

// findPeer returns the peer for somebody who has written to us, if there is room for it.
func (l *Log) findPeer(from Peer) (*peer, error) {
	p, member := l.peer(from.ID), l.tail.find(from.ID)
	switch {
	case member != nil && member.Person != from.Person, member == nil && p != nil && p.person != from.Person:
		return nil, errImpostor
	case p != nil || from.ID == l.self() || member == nil && len(l.peers) >= 2*MaxMembers:
		return p, nil
	}
	return l.addPeer(from.ID, from.Person), nil
}

// RoundTrip returns the smoothed round trip to a member, if one has been timed.
func (l *Log) RoundTrip(id ID) (time.Duration, bool) {
	if p := l.peer(id); p != nil {
		return p.rtt, p.timed
	}
	return 0, false
}

// Silence returns how long a member that this one listens for has acknowledged
// nothing new, and zero for any other.
func (l *Log) Silence(id ID) time.Duration {
	if p := l.peer(id); p != nil && p.asking {
		return l.now - p.aliveAt
	}
	return 0
}

func (l *Log) peer(id ID) *peer {
	for _, p := range l.peers {
		if p.id == id {
			return p
		}
	}
	return nil
}

func (l *Log) addPeer(id ID, person string) *peer {
	p := &peer{id: id, person: person, saidAt: l.now, sentAt: l.now - awayHeartbeat, awayAt: l.now, stuckAt: l.now}
	l.peers = append(l.peers, p)
	return p
}

func (l *Log) setClock(now time.Duration) {
	if gap := now - l.now; gap > suspendedAfter {
		l.now = now
		for _, p := range l.peers {
			p.aliveAt += gap // its silence before still counts, or each stall would add a whole timeout
		}
		l.restartTimeouts()
	}
	l.now = max(l.now, now)
}

// restartTimeouts begins every wait again after a silence that was our own, but that for a silent peer.
func (l *Log) restartTimeouts() {
	for _, p := range l.peers {
		p.stuckAt = l.now
	}
	l.leaderlessAt = l.now
	if l.election != nil {
		l.election.since = l.now
	}
}

// reviewPeers keeps a peer for each member, and decides whom to listen for.
func (l *Log) reviewPeers() {
	gone := func(id ID) bool { return l.tail.find(id) == nil }
	l.dismissed = slices.DeleteFunc(l.dismissed, gone)
	l.removing = slices.DeleteFunc(l.removing, gone)
	l.peers = slices.DeleteFunc(l.peers, func(p *peer) bool {
		return l.now-p.saidAt > replyFor && p.id != l.view.Leader && gone(p.id) && l.now >= p.metUntil
	})
	searching := l.leaderless || l.stopped || l.Silence(l.view.Leader) > quiet
	everybody := l.isSequencer() || searching && !l.tail.plays(l.self()) && !l.anyPlayerAlive()
	players := searching || l.tail.plays(l.self())
	for i := range l.tail.members {
		m := &l.tail.members[i]
		if m.ID == l.self() {
			continue
		}
		p := l.peer(m.ID)
		if p == nil {
			p = l.addPeer(m.ID, m.Person)
		}
		p.person = m.Person
		asking := everybody || m.ID == l.view.Leader || players && (m.Plays() || l.playsAhead(p)) ||
			searching && l.now < p.metUntil
		if asking && !p.asking {
			p.aliveAt = l.now
		}
		p.asking = asking
		if !m.Away {
			p.awayAt = l.now
		}
	}
	for _, p := range l.peers {
		if gone(p.id) { // a sequencer that has left may have had nobody to hand over to
			p.asking = p.id == l.view.Leader || searching && l.now < p.metUntil
		}
	}
}

func (l *Log) silent(id ID) bool {
	return slices.Contains(l.dismissed, id) || l.Silence(id) >= l.config.Timeout
}

func (l *Log) anyPlayerAlive() bool {
	return slices.ContainsFunc(l.tail.members, func(m Member) bool { return m.Plays() && !l.silent(m.ID) })
}

// playsAhead reports whether p became a present player in entries of our own
// view that we have not had. It may then be the only one left who holds them.
func (l *Log) playsAhead(p *peer) bool {
	m := l.tail.find(p.id)
	return p.said.flags.has(isPlayer) && p.said.view == l.tail.view && p.said.heard.seq > l.store.end() &&
		m != nil && l.mayPlay(m)
}

// takeHeader takes in a header. It reports whether the message answers one that we
// sent lately, which shows that the path works both ways.
func (l *Log) takeHeader(p *peer, h *header, prompt bool) (fresh bool) {
	age := l.now - time.Duration(h.echo)*stampUnit
	echoes := h.echo != 0 && h.echo <= p.stamp
	if p.spoken && h.stamp <= p.said.stamp {
		return false
	}
	p.urgent = p.urgent || h.flags.has(isAsking) && (!p.spoken || l.now-p.saidAt > replyFor)
	p.said, p.saidAt, p.spoken = *h, l.now, true
	if !echoes {
		return false
	}
	if h.echo > p.echoed {
		p.echoed = h.echo
		if !l.inOtherView(h) {
			p.aliveAt = l.now
		}
		if prompt && h.echoAge < uint64(replyFor/stampUnit) {
			p.time(max(age-time.Duration(h.echoAge)*stampUnit, 0))
		}
	}
	return age < replyFor
}

func (p *peer) time(sample time.Duration) {
	if !p.timed {
		p.rtt, p.timed = sample, true
		return
	}
	// A packet that sat out an outage says nothing about the next one.
	p.rtt += (min(sample, 2*p.rtt+20*time.Millisecond) - p.rtt) / 8
}

// inOtherView reports whether a header comes from another view than ours.
func (l *Log) inOtherView(h *header) bool {
	if h.view == l.view {
		return false
	}
	if h.flags.has(isStopped) {
		return h.flags.has(youAreAway)
	}
	return h.view != l.promised
}

// ackTimeout is how long an acknowledgement from p may take.
func (p *peer) ackTimeout() time.Duration {
	if !p.timed {
		return 2 * heartbeat
	}
	return p.rtt*5/4 + 60*time.Millisecond
}
