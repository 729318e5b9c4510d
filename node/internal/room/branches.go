package room

import (
	"cmp"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

// Each branch's sequencer sends a summary to the members that it lacks. When two
// sequencers get each other's, the one with the lower ID decides. The loser concedes in
// its own log, and each of its members asks to join the winner while it plays on.
const (
	summaryEvery = 250 * time.Millisecond
	// decisionLasts is how long a decision stands. If the loser has not been admitted by
	// then, the branches meet afresh.
	decisionLasts = 5 * time.Second
	// maxSilence is the silence up to which a player counts for its branch.
	maxSilence = 600 * time.Millisecond
	maxDoors   = ordering.MaxPlayers + 1
)

// rival is a person who may lead another branch of the room.
type rival struct {
	person                 string
	metAt, heardAt, sentAt time.Duration

	ours, theirs ordering.View // of the last decision
	decidedAt    time.Duration
	beaten       bool
}

// summary describes a branch to the sequencer of another.
type summary struct {
	proof     []byte
	view      ordering.View
	players   int
	confirmed int
	closed    bool          // it cannot take part in a merge now
	beaten    ordering.View // the receiver's, if the sender has decided against it
	doors     []string
}

func (h *summary) encode() []byte {
	var w wire.Writer
	w.Bytes(h.proof)
	h.view.Write(&w)
	w.Count(h.players)
	w.Count(h.confirmed)
	w.Bool(h.closed)
	h.beaten.Write(&w)
	lobbylog.WritePersons(&w, h.doors)
	return w
}

func (r *Room) meet(person string) *rival {
	i := slices.IndexFunc(r.rivals, func(v *rival) bool { return v.person == person })
	if i < 0 {
		v := &rival{person: person, heardAt: never, sentAt: never, decidedAt: never}
		i = len(r.rivals)
		if i == 2*ordering.MaxMembers {
			return v
		}
		r.rivals = append(r.rivals, v)
	}
	r.rivals[i].metAt = r.now
	return r.rivals[i]
}

// leads reports whether this member speaks for its branch.
func (m *membership) leads() bool {
	status := m.log.Status()
	return status.Settled && status.View.Leader == m.id && !m.leaving
}

func (m *membership) lacks(person string) bool {
	member, ok := m.person(person)
	return !ok || member.Away
}

func (m *membership) describe() summary {
	h := summary{view: m.log.Status().View, closed: m.now < max(m.concededUntil, m.unsureUntil) || m.joining != nil, doors: []string{m.config.Person}}
	for _, member := range m.log.Members() {
		if member.Plays() && m.log.Silence(member.ID) < maxSilence {
			h.players++
			if member.ID != m.id {
				h.doors = append(h.doors, member.Person)
			}
		}
	}
	if m.streams != nil {
		h.confirmed, h.closed = m.streams.Confirmed(), h.closed || m.streams.Options().NoStates
	}
	return h
}

func (r *Room) reviewBranches() {
	m := r.m
	r.rivals = slices.DeleteFunc(r.rivals, func(v *rival) bool { return r.now-v.metAt > 2*decisionLasts })
	m.noteWatchers()
	if !m.leads() {
		return
	}
	for _, member := range m.log.Members() {
		if member.Away {
			r.meet(member.Person)
		}
	}
	for _, v := range r.rivals {
		if r.now-v.sentAt < summaryEvery || !m.lacks(v.person) {
			continue
		}
		h := m.describe()
		if v.beaten && v.ours == h.view && r.now-v.decidedAt < decisionLasts {
			h.beaten = v.theirs
		}
		h.proof, v.sentAt = r.charter.proof(r.config.Person, v.person), r.now
		r.sendSection(m.id, ordering.Peer{Person: v.person}, summarySection, h.encode())
	}
}

// noteWatchers remembers who has watched this member play. Their branch never beats
// its own, whatever seats they have taken there, since losing would end its game.
// The host is not among them: it may end the game anyway, and its removals must stand.
func (m *membership) noteWatchers() {
	me, _ := m.member(m.id)
	if !me.Plays() {
		m.watchers = nil
	}
	if !me.Plays() || !m.leads() || m.now < m.unsureUntil {
		m.ledSince = m.now
	}
	host := m.lobby.State().Host
	for _, member := range m.log.Members() {
		i := slices.Index(m.watchers, member.Person)
		// Two who both began to play after a split must not each take the other for a watcher.
		answered := !member.Away && m.now-m.log.Silence(member.ID) > m.ledSince+maxSilence
		trusted := member.Player || member.Person == host
		switch {
		case trusted && i >= 0:
			m.watchers = slices.Delete(m.watchers, i, i+1)
		case !trusted && i < 0 && answered:
			m.watchers = append(m.watchers[max(len(m.watchers)-2*ordering.MaxMembers, 0):], member.Person)
		}
	}
}

func (m *membership) takeSummary(from ordering.Peer, section []byte) error {
	r := wire.NewReader(section)
	theirs := summary{
		proof: r.Bytes(proofSize), view: ordering.ReadView(r), players: r.Count(ordering.MaxPlayers),
		confirmed: r.Count(1<<31 - 1), closed: r.Bool(), beaten: ordering.ReadView(r), doors: lobbylog.ReadPersons(r, maxDoors),
	}
	if r.End() != nil || !m.charter.proves(theirs.proof, from.Person, m.config.Person) {
		return r.Err()
	}
	v := m.meet(from.Person)
	if m.lobby.Removed(from.Person) { // its branch loses, whatever its size
		v.ours, v.theirs, v.decidedAt, v.beaten = m.log.Status().View, theirs.view, m.now, true
		return nil
	}
	m.log.Meet(m.now, from)
	v.heardAt = m.now
	if m.joining != nil && m.log.Status().Lost {
		m.trustDoors(theirs.doors)
	}
	ours := m.describe()
	if slices.Contains(m.watchers, from.Person) {
		v.ours, v.theirs, v.decidedAt, v.beaten = ours.view, theirs.view, m.now, true
		return nil
	}
	if !m.leads() || !m.lacks(from.Person) || ours.closed || theirs.closed {
		return nil
	}
	lost := theirs.beaten == ours.view
	if decided := v.ours == ours.view && v.theirs == theirs.view && m.now-v.decidedAt < decisionLasts; m.id < from.ID && !decided && !lost {
		lost = cmp.Or(theirs.players-ours.players, theirs.confirmed-ours.confirmed) > 0
		v.ours, v.theirs, v.decidedAt, v.beaten, v.sentAt = ours.view, theirs.view, m.now, !lost, never
	}
	if lost {
		var w wire.Writer
		ours.view.Write(&w)
		lobbylog.WritePersons(&w, theirs.doors)
		if m.sender(concedeTag)(w) == nil {
			m.concededUntil = m.now + decisionLasts
		}
	}
	return nil
}

// hearConcession starts this member's move to the branch that has won.
func (m *membership) hearConcession(entry ordering.Entry) {
	r := wire.NewReader(entry.Data)
	view, doors := ordering.ReadView(r), lobbylog.ReadPersons(r, maxDoors)
	if r.End() == nil && view == m.log.Status().View && view.Leader == entry.Member.ID && !m.leaving {
		m.concededUntil = m.now + decisionLasts
		m.startJoining(doors)
	}
}
