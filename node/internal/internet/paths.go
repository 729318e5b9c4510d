package internet

import (
	"slices"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

const maxPersonBytes = 128

// Paths is what a member tells its room of how it reaches the others.
type Paths struct {
	// Limited are the members that it reaches only by a limited relay.
	Limited []string
	// Good are the players that it reaches in any better way.
	Good []string
}

// Add notes the path to a member. A limited relay cuts its circuit every two minutes,
// and the moment before the next is no sign of a better path.
func (p *Paths) Add(m ordering.Member, path p2p.Path, before Paths) {
	switch {
	case path == p2p.LimitedRelay, path == p2p.None && !m.Away && slices.Contains(before.Limited, m.Person):
		p.Limited = append(p.Limited, m.Person)
	case path != p2p.None && m.Plays():
		p.Good = append(p.Good, m.Person)
	}
}

// Meets reports whether some player could forward between two members.
func (p Paths) Meets(other Paths) bool {
	return slices.ContainsFunc(p.Good, func(third string) bool { return slices.Contains(other.Good, third) })
}

// Encode returns nothing when no path is limited, since then nobody needs to know.
func (p Paths) Encode() []byte {
	if len(p.Limited) == 0 {
		return nil
	}
	var w wire.Writer
	for _, persons := range [][]string{p.Limited, p.Good} {
		w.Count(len(persons))
		for _, person := range persons {
			w.Text(person)
		}
	}
	return w
}

// ParsePaths takes malformed data to say nothing.
func ParsePaths(data []byte) (p Paths) {
	r := wire.NewReader(data)
	for _, persons := range []*[]string{&p.Limited, &p.Good} {
		for range r.Count(ordering.MaxMembers) {
			*persons = append(*persons, r.Text(maxPersonBytes))
		}
	}
	if r.Err() != nil {
		return Paths{}
	}
	return p
}
