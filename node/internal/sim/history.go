package sim

import (
	"slices"

	"github.com/nullmodem-net/nullmodem/ordering"
)

// Everything that anybody has heard forms a tree, whose paths are the logs.

// segment is a stretch of that tree: the entries that follow a position.
type segment struct {
	after   position
	entries []heard
	forks   []*segment
}

// heard is an entry as its first hearer heard it.
type heard struct {
	entry ordering.Entry
	*facts
}

// position is the end of one log.
type position struct {
	segment *segment
	seq     uint64
}

// back returns the position in p's log that has a seq, which must not be past p.
func (p position) back(seq uint64) position {
	for p.segment.after.segment != nil && seq <= p.segment.after.seq {
		p = p.segment.after
	}
	return position{p.segment, seq}
}

// last returns the entry that ends at p. The root's first stands for the founding.
func (p position) last() *heard {
	if p.segment.after.segment == nil {
		return &p.segment.entries[p.seq]
	}
	return &p.segment.entries[p.seq-p.segment.after.seq-1]
}

// onePath reports whether one of two logs is a prefix of the other.
func (p position) onePath(q position) bool {
	seq := min(p.seq, q.seq)
	return p.back(seq) == q.back(seq)
}

// successors returns the positions one entry past p.
func (p position) successors(buf []position) []position {
	if p.last() != &p.segment.entries[len(p.segment.entries)-1] {
		buf = append(buf, position{p.segment, p.seq + 1})
	}
	for _, fork := range p.segment.forks {
		if fork.after == p {
			buf = append(buf, position{fork, p.seq + 1})
		}
	}
	return buf
}

// grow adds an entry after p.
func (p position) grow(h heard) position {
	l := p.segment
	if p.last() != &l.entries[len(l.entries)-1] {
		l = &segment{after: p}
		p.segment.forks = append(p.segment.forks, l)
	}
	l.entries = append(l.entries, h)
	return position{l, p.seq + 1}
}

func sameMember(a, b ordering.Member) bool {
	return a.ID == b.ID && a.Person == b.Person && a.Player == b.Player && a.Away == b.Away
}

func sameEntry(a, b ordering.Entry) bool {
	return a.Seq == b.Seq && a.Kind == b.Kind && sameMember(a.Member, b.Member) && a.Key == b.Key && slices.Equal(a.Data, b.Data)
}
