package ordering

import (
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/wire"
)

// Snapshot returns what a latecomer needs to follow the log from the last entry
// that this member has heard: the members, and what they kept.
func (l *Log) Snapshot() []byte {
	var w wire.Writer
	l.store.at(l.heard).write(&w)
	l.current.view.Write(&w)
	w.Uint(l.current.viewSeq)
	w.Fixed(uint64(l.current.successor))
	w.Count(len(l.current.members))
	for _, m := range l.current.members {
		w.Fixed(uint64(m.ID))
		w.Bytes([]byte(m.Person))
		w.Bytes(m.Info)
		w.Bool(m.Player)
		w.Bool(m.Away)
		w.Uint(m.joined)
		w.Uint(m.counter)
	}
	w.Count(len(l.kept))
	for _, e := range l.kept {
		w.Uint(e.Seq)
		w.Bytes([]byte(e.Member.Person))
		w.Text(e.Key)
		w.Bytes(e.Data)
	}
	return w
}

// Resume starts a latecomer's log from a snapshot that names it as a member.
func Resume(now time.Duration, config Config, snapshot []byte) (*Log, error) {
	l := newLog(now, config)
	r := wire.NewReader(slices.Clone(snapshot))
	l.store.base = readPosition(r)
	l.heard = l.store.base.seq
	l.current = roster{view: ReadView(r), viewSeq: r.Uint(), successor: ID(r.Fixed())}
	for range r.Count(MaxMembers) {
		m := Member{
			ID: ID(r.Fixed()), Person: string(r.Bytes(maxPerson)), Info: r.Bytes(MaxInfo),
			Player: r.Bool(), Away: r.Bool(), joined: r.Uint(), counter: r.Uint(),
		}
		if m.ID == 0 || m.Person == "" || m.counter > maxCount || l.current.find(m.ID) != nil || l.current.findPerson(m.Person) != nil {
			r.Fail()
		}
		l.current.members = append(l.current.members, m)
	}
	for range r.Count(MaxMembers * MaxKeys) {
		seq, author := r.Uint(), l.current.findPerson(string(r.Bytes(maxPerson)))
		if author == nil {
			r.Fail()
			break
		}
		l.kept = append(l.kept, Entry{Seq: seq, Kind: Message, Member: *author, Key: r.Text(maxKey), Data: r.Bytes(MaxEntry)})
	}
	if self := l.current.find(l.self()); self == nil || self.Person != config.Self.Person || self.counter != 0 {
		r.Fail()
	}
	if err := r.End(); err != nil {
		return nil, fmt.Errorf("the log's snapshot: %w", err)
	}
	l.tail = l.current.clone()
	l.follow(l.current.view)
	return l, nil
}
