package sim

import (
	"slices"

	"github.com/nullmodem-net/nullmodem/ordering"
)

// Everything that anybody has heard forms a tree, whose paths are the logs.

// limb is a stretch of that tree: the entries that follow a place.
type limb struct {
	after   place
	entries []heard
	forks   []*limb
}

// heard is an entry as its first hearer heard it.
type heard struct {
	entry ordering.Entry
	*facts
}

// place is the end of one log.
type place struct {
	limb *limb
	seq  uint64
}

// back returns the place in p's log that has a seq, which must not be past p.
func (p place) back(seq uint64) place {
	for p.limb.after.limb != nil && seq <= p.limb.after.seq {
		p = p.limb.after
	}
	return place{p.limb, seq}
}

// last returns the entry that ends at p. The root's first stands for the founding.
func (p place) last() *heard {
	if p.limb.after.limb == nil {
		return &p.limb.entries[p.seq]
	}
	return &p.limb.entries[p.seq-p.limb.after.seq-1]
}

// onePath reports whether one of two logs is a prefix of the other.
func (p place) onePath(q place) bool {
	seq := min(p.seq, q.seq)
	return p.back(seq) == q.back(seq)
}

// successors returns the places one entry past p.
func (p place) successors(buf []place) []place {
	if p.last() != &p.limb.entries[len(p.limb.entries)-1] {
		buf = append(buf, place{p.limb, p.seq + 1})
	}
	for _, fork := range p.limb.forks {
		if fork.after == p {
			buf = append(buf, place{fork, p.seq + 1})
		}
	}
	return buf
}

// grow adds an entry after p.
func (p place) grow(h heard) place {
	l := p.limb
	if p.last() != &l.entries[len(l.entries)-1] {
		l = &limb{after: p}
		p.limb.forks = append(p.limb.forks, l)
	}
	l.entries = append(l.entries, h)
	return place{l, p.seq + 1}
}

func sameMember(a, b ordering.Member) bool {
	return a.ID == b.ID && a.Person == b.Person && a.Player == b.Player && a.Away == b.Away
}

func sameEntry(a, b ordering.Entry) bool {
	return a.Seq == b.Seq && a.Kind == b.Kind && sameMember(a.Member, b.Member) && a.Key == b.Key && slices.Equal(a.Data, b.Data)
}
