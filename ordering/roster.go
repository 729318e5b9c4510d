package ordering

import (
	"cmp"
	"slices"

	"github.com/nullmodem-net/nullmodem/wire"
)

// Limits on a room's members.
const (
	MaxMembers = 64
	MaxPlayers = 8
	// MaxInfo is the size of the largest [Member.Info], in bytes.
	MaxInfo = 1 << 10

	maxPerson = 128
	// maxCount bounds seqs, counters and views. It leaves room to count on, as long
	// as nobody is believed who is more than maxLeap views ahead.
	maxCount = 1 << 62
	maxLeap  = 1 << 20
)

// ID names one incarnation of a person. It is never zero, and a person's later
// incarnations have greater ones.
type ID uint64

// Member is somebody who shares the log.
type Member struct {
	ID ID
	// Person is who the transport authenticated. It outlasts incarnations.
	Person string
	// Info is the caller's own, such as a name and addresses.
	Info   []byte
	Player bool
	Away   bool

	joined  uint64 // the seq of its joining
	counter uint64 // of its last entry
}

// Plays reports whether m is a player and present.
func (m Member) Plays() bool { return m.Player && !m.Away }

// View names one sequencer's turn.
type View struct {
	Number uint64
	Leader ID
}

func (v View) compare(o View) int {
	return cmp.Or(cmp.Compare(v.Number, o.Number), cmp.Compare(v.Leader, o.Leader))
}

// Write appends v to a message.
func (v View) Write(w *wire.Writer) {
	w.Uint(v.Number)
	w.Fixed(uint64(v.Leader))
}

// ReadView reads what [View.Write] wrote.
func ReadView(r *wire.Reader) View {
	v := View{Number: r.Uint(), Leader: ID(r.Fixed())}
	if v.Number > maxCount {
		r.Fail()
	}
	return v
}

// roster is the membership after some prefix of the log.
type roster struct {
	members   []Member // in the order in which they joined
	view      View     // named by the last NewView entry
	viewSeq   uint64
	successor ID // once the sequencer has handed over
}

func (r *roster) clone() roster {
	c := *r
	c.members = slices.Clone(r.members)
	return c
}

func (r *roster) find(id ID) *Member {
	for i := range r.members {
		if r.members[i].ID == id {
			return &r.members[i]
		}
	}
	return nil
}

func (r *roster) findPerson(person string) *Member {
	if i := slices.IndexFunc(r.members, func(m Member) bool { return m.Person == person }); i >= 0 {
		return &r.members[i]
	}
	return nil
}

func (r *roster) plays(id ID) bool {
	m := r.find(id)
	return m != nil && m.Plays()
}

func (r *roster) present(id ID) bool {
	m := r.find(id)
	return m != nil && !m.Away
}

func (r *roster) players() int {
	n := 0
	for i := range r.members {
		if r.members[i].Plays() {
			n++
		}
	}
	return n
}

func (r *roster) remove(id ID) {
	r.members = slices.DeleteFunc(r.members, func(m Member) bool { return m.ID == id })
}

// apply folds in one record and returns it as members hear it. Any record may
// be applied: one that makes no sense here is Void.
func (r *roster) apply(seq uint64, rec *record) Entry {
	if author := r.find(rec.author); author != nil {
		author.counter = max(author.counter, rec.counter)
	}
	m := r.find(rec.subject)
	if rec.kind == Joined {
		m = r.join(seq, rec)
	}
	if m == nil {
		return Entry{Seq: seq, Kind: Void}
	}
	switch rec.kind {
	case RoleChanged:
		m.Player = rec.player && (m.Player || r.players() < MaxPlayers)
	case WentAway:
		m.Away = true
	case CameBack:
		r.bringBack(m)
	case HandedOver:
		r.successor = m.ID
	case NewView:
		r.view, r.viewSeq, r.successor = View{rec.number, m.ID}, seq, 0
		for _, id := range rec.away {
			if other := r.find(id); other != nil {
				other.Away = true
			}
		}
		r.bringBack(m)
	}
	entry := Entry{Seq: seq, Kind: rec.kind, Member: *m, Key: rec.key, Data: rec.data}
	if rec.kind == Left {
		r.remove(m.ID)
	}
	return entry
}

func (r *roster) bringBack(m *Member) {
	if m.Away {
		m.Player = m.Player && r.players() < MaxPlayers
		m.Away = false
	}
}

// join adds a latecomer as a watcher, in place of its person's older
// incarnation. It becomes a player by an entry of its own, so nobody is ever
// waited for who was admitted but never arrived. It returns nil if it cannot.
func (r *roster) join(seq uint64, rec *record) *Member {
	if rec.subject == 0 || rec.person == "" || r.find(rec.subject) != nil {
		return nil
	}
	if old := r.findPerson(rec.person); old != nil {
		if old.ID > rec.subject || old.Plays() {
			return nil
		}
		r.remove(old.ID)
	}
	if len(r.members) == MaxMembers {
		return nil
	}
	r.members = append(r.members, Member{ID: rec.subject, Person: rec.person, Info: rec.info, joined: seq})
	return &r.members[len(r.members)-1]
}
