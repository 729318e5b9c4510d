package sim

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// logRules is what the checks of the log know of the whole world.
type logRules struct {
	// whole says that at most one thing fails, so that no entry may be lost.
	whole    bool
	playedOn bool // somebody has been told to
	forks    int
	// culprit, if set, is the only node that fails. The others must lose nothing by it.
	culprit *Node
}

// facts are what follows from a log. They are shared until an entry changes them.
type facts struct {
	members   []ordering.Member
	sequencer ordering.ID
	retiring  bool                   // it has named its successor
	said      map[ordering.ID]uint64 // how many numbered messages each author has
	kept      []ordering.Entry
}

// incarnation is one admission of a process, and what it has heard since.
type incarnation struct {
	p    *process
	id   ordering.ID
	log  *ordering.Log
	at   position
	said uint64 // numbered messages
	known
}

func (*logRules) found(log *ordering.Log) position {
	first := &facts{members: slices.Clone(log.Members()), sequencer: log.Members()[0].ID, said: map[ordering.ID]uint64{}}
	return position{segment: &segment{entries: []heard{{facts: first}}}}
}

// ForbidForks makes it a broken rule if any entry that anybody heard is ever lost,
// which holds as long as only one thing fails.
func (w *World) ForbidForks() { w.log.whole = true }

// Forks counts the times that two members heard different entries after the same log.
func (w *World) Forks() int { return w.log.forks }

func (p *process) position() position {
	if p.member == nil {
		return position{}
	}
	return p.member.at
}

// admitted checks that a latecomer has been given the members and what they kept.
func (p *process) admitted(at position) {
	m := &incarnation{p: p, log: p.room.Log(), at: at}
	for _, member := range m.log.Members() {
		if member.Person == p.node.person {
			m.id = member.ID
		}
	}
	if p.member != nil && p.w.innocent(p.node) {
		p.w.failf("%s had to be admitted afresh for %s's failure", p.node, p.w.log.culprit)
	}
	p.member = m
	p.w.tell("%s is admitted as %x after entry %d", p.node, m.id, at.seq)
	sameKept := func(a, b ordering.Entry) bool {
		return a.Seq == b.Seq && a.Member.Person == b.Member.Person && a.Key == b.Key && bytes.Equal(a.Data, b.Data)
	}
	if f := at.last(); !slices.EqualFunc(f.members, m.log.Members(), sameMember) || !slices.EqualFunc(f.kept, m.log.Kept(), sameKept) {
		p.w.failf("log rule 4: %s was admitted with other members or kept entries than the log has", p.node)
	}
}

// numbered starts a message of the simulator's. Its author and number follow.
const numbered = "numbered"

// Say sends a game's message of about a size, kept under key unless that is empty.
func (n *Node) Say(key string, size int) error {
	return n.Do(func(r *room.Room) error {
		data := binary.LittleEndian.AppendUint64([]byte(numbered), uint64(n.member.id))
		data = binary.LittleEndian.AppendUint64(data, n.member.said+1)
		err := r.Keep(key, append(data, make([]byte, size)...))
		if err == nil {
			n.member.said++
		}
		return err
	})
}

// numberOf returns the number that an entry's author gave it, or 0. A kept message
// that a later incarnation says again has none.
func numberOf(e ordering.Entry) uint64 {
	_, rest, found := bytes.Cut(e.Data[:min(len(e.Data), len(numbered)+17)], []byte(numbered))
	if !found || len(rest) < 16 || binary.LittleEndian.Uint64(rest) != uint64(e.Member.ID) {
		return 0
	}
	return binary.LittleEndian.Uint64(rest[8:])
}

var kindNames = [...]string{"void", "message", "joined", "left", "role changed", "went away", "came back", "handed over", "new view"}

func roll(members []ordering.Member) string {
	var text []byte
	for _, m := range members {
		text = fmt.Append(text, " ", m.Person, map[bool]string{false: "(watches)"}[m.Player], map[bool]string{true: "(away)"}[m.Away])
	}
	return string(text)
}

// trace checks an entry that a node is about to act on.
func (p *process) trace(self ordering.ID, e ordering.Entry) {
	w, m := p.w, p.member
	m.watchStreams()
	if e.Kind != ordering.Message && w.setup.Story != nil {
		w.tell("%s hears %d: %s %s;%s", p.node, e.Seq, kindNames[e.Kind], e.Member.Person, roll(m.log.Members()))
	}
	if p.node.Hear != nil {
		p.node.Hear(e)
	}
	if self != m.id || e.Seq != m.at.seq+1 {
		w.failf("log rule 1: %s heard entry %d after %d", p.node, e.Seq, m.at.seq)
		return
	}
	var buf [4]position
	rivals := m.at.successors(buf[:0])
	for _, next := range rivals {
		if h := next.last(); sameEntry(h.entry, e) && (e.Kind == ordering.Message || slices.EqualFunc(h.members, m.log.Members(), sameMember)) {
			m.at = next
			return
		}
	}
	for _, rival := range rivals {
		if other := rival.last().entry; e.Kind != ordering.NewView && other.Kind != ordering.NewView {
			w.failf("log rule 1: %s heard another entry %d than somebody else in the same view", p.node, e.Seq)
		} else if w.log.whole {
			w.failf("log rule 3: %s heard another entry %d than somebody else, after a single failure", p.node, e.Seq)
		}
	}
	w.log.forks += min(len(rivals), 1)
	e.Data = slices.Clone(e.Data)
	m.at = m.at.grow(heard{e, w.checkNewEntry(m.at.last().facts, e, m.log.Members())})
}

func players(members []ordering.Member) (n int) {
	for _, m := range members {
		if m.Plays() {
			n++
		}
	}
	return n
}

func plays(members []ordering.Member, id ordering.ID) bool {
	return slices.ContainsFunc(members, func(m ordering.Member) bool { return m.ID == id && m.Plays() })
}

// checkNewEntry checks an entry that nobody has heard before, and returns the facts after it.
func (w *World) checkNewEntry(before *facts, e ordering.Entry, members []ordering.Member) *facts {
	if !plays(before.members, before.sequencer) && players(before.members) > 0 && e.Kind != ordering.HandedOver && e.Kind != ordering.NewView {
		w.failf("log rule 6: a watcher numbered entry %d while there was a player", e.Seq)
	}
	if before.retiring && e.Kind != ordering.NewView {
		w.failf("entry %d was numbered after its sequencer had handed over", e.Seq)
	}
	number := numberOf(e)
	if e.Kind == ordering.Message && e.Key == "" && number == 0 {
		return before
	}
	f := *before
	f.members = slices.Clone(members)
	for _, m := range members {
		if m.Away && m.Player && w.innocent(w.node(m.Person)) {
			w.failf("%s was marked away for %s's failure", m.Person, w.log.culprit)
		}
	}
	switch e.Kind {
	case ordering.Message:
		if number != 0 {
			if last := f.said[e.Member.ID]; number != last+1 {
				w.failf("log rule 2: %s's message %d follows its message %d", e.Member.Person, number, last)
			}
			f.said = maps.Clone(f.said)
			f.said[e.Member.ID] = number
		}
		if e.Key != "" {
			replaced := func(old ordering.Entry) bool { return old.Member.Person == e.Member.Person && old.Key == e.Key }
			f.kept = append(slices.DeleteFunc(slices.Clone(f.kept), replaced), e)
		}
	case ordering.Left:
		f.kept = slices.DeleteFunc(slices.Clone(f.kept), func(old ordering.Entry) bool { return old.Member.Person == e.Member.Person })
	case ordering.HandedOver:
		f.retiring = true
	case ordering.NewView:
		f.sequencer, f.retiring = e.Member.ID, false
		w.checkMajority(before.members, members, e)
	}
	return &f
}

// checkMajority checks that a view has most of the players, or leave to do without.
func (w *World) checkMajority(before, after []ordering.Member, e ordering.Entry) {
	if w.log.playedOn || !plays(before, e.Member.ID) {
		return
	}
	counted := 0
	for _, m := range before {
		n := w.node(m.Person)
		if n.PlayOn && !w.setup.Unanimous && plays(after, m.ID) {
			return
		}
		if m.Plays() && (plays(after, m.ID) || !n.replaced(m.ID)) {
			counted++
		}
	}
	if in := players(after); in < counted && (2*in <= counted || w.setup.Unanimous) {
		w.failf("the view at entry %d began with %d of %d players, and nobody said to play on", e.Seq, in, counted)
	}
}

func (w *World) innocent(n *Node) bool { return w.log.culprit != nil && n != w.log.culprit }

func (w *World) node(person string) *Node { return w.Nodes[[]rune(person)[0]-'A'] }

// replaced reports whether the room may have been told that an incarnation is over.
func (n *Node) replaced(id ordering.ID) bool {
	return n.member == nil || n.member.id != id || n.rejoining || n.removed
}
