package room

import (
	"fmt"

	"github.com/nullmodem-net/nullmodem/ordering"
)

// MaxDatagram is the size of a game's largest datagram, which leaves room for the
// headers of a payload and of its one section.
const MaxDatagram = datagram - 20

// SendDatagram sends one of the game's own datagrams. One for no member is lost.
func (r *Room) SendDatagram(person string, data []byte) error {
	if len(data) > MaxDatagram {
		return fmt.Errorf("a datagram of %d bytes is over the limit of %d", len(data), MaxDatagram)
	}
	if r.m == nil {
		return ErrJoining
	}
	if to, ok := r.m.person(person); ok && person != r.config.Person {
		r.sendSection(r.m.id, ordering.Peer{ID: to.ID, Person: person}, datagramSection, data)
	}
	return nil
}

func (m *membership) takeDatagram(from ordering.Peer, data []byte) {
	member, ok := m.member(from.ID)
	if ok && member.Person == from.Person && len(data) <= MaxDatagram && m.config.Datagram != nil {
		m.config.Datagram(from.Person, data)
	}
}
