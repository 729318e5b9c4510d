package lobby

// MaxGuests is how many guests one member may have.
const MaxGuests = 16

// Guest is somebody who plays or watches through a member's machine, under a name of
// their own. To the game, a guest who plays is one of that machine's local players.
type Guest struct {
	// ID tells one member's guests apart. The member chooses it, from 1 up.
	ID   int
	Name string
	// Plays says that the guest counts among the member's Locals. It stays false if the
	// room has no seat for one more.
	Plays bool
	// Seat is the one of its seats that the member has given to a guest who plays, or -1.
	Seat int
}

// OwnLocals is how many of the member's Locals are not guests.
func (m Member) OwnLocals() int {
	own := m.Locals
	for _, g := range m.Guests {
		if g.Plays {
			own--
		}
	}
	return own
}

// Guest returns one of the member's guests, if it has one with that ID.
func (m Member) Guest(id int) (Guest, bool) {
	for _, g := range m.Guests {
		if g.ID == id {
			return g, true
		}
	}
	return Guest{}, false
}
