package room

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/ordering"
)

const (
	// A door is a member that a latecomer asks to admit it. One is given up for the next
	// after doorSilent without an answer, or doorStuck without a welcome.
	doorSilent = 600 * time.Millisecond
	doorStuck  = 2 * time.Second
	// admitAgain is how long a member waits for its own entry that admits a guest
	// before it offers another.
	admitAgain = 5 * time.Second
	// maxGuests is how many latecomers one member lets in within that time, and
	// maxIncarnations how many times each.
	maxGuests       = ordering.MaxMembers
	maxIncarnations = 4
)

// Why a room may not have this node.
var (
	ErrFull     = errors.New("the room is full")
	ErrLocked   = errors.New("the room needs a password")
	ErrRemoved  = errors.New("the host has removed you from the room")
	ErrOtherApp = errors.New("the room is for another game")
)

// joining is this node asking to be admitted, as a new incarnation.
type joining struct {
	*download
	id    ordering.ID
	doors []string
	door  int
	// trusted are the doors that the room has named. A member believes no other's refusal.
	trusted []string
}

// guest is a latecomer whose entry this member has offered.
type guest struct {
	person string
	ids    []ordering.ID
	at     time.Duration
}

func (r *Room) startJoining(doors []string) {
	r.lastID++
	r.joining = &joining{id: r.lastID, door: -1}
	r.trustDoors(doors)
	if r.m != nil {
		if me, ok := r.m.lobby.State().Member(r.config.Person); ok {
			r.config.Profile.Locals = me.OwnLocals() // the lobby announces its guests again
		}
	}
}

// GiveUpSeats makes a node that has yet to be admitted ask to watch instead. A member may
// have logged its request already. The new one replaces that, and so frees its seats
// even if this node never hears from the room again.
func (r *Room) GiveUpSeats() {
	k := r.joining
	if r.m != nil || k == nil || r.config.Profile.Locals == 0 {
		return
	}
	r.lastID++
	k.id, r.config.Profile.Locals = r.lastID, 0
	if k.download != nil {
		k.download = newDownload(r.now, ordering.Peer{Person: k.from.Person})
	}
}

func (r *Room) trustDoors(doors []string) {
	r.AddDoors(doors)
	for _, door := range doors {
		if k := r.joining; slices.Contains(k.doors, door) && !slices.Contains(k.trusted, door) {
			k.trusted = append(k.trusted, door)
		}
	}
}

// AddDoors names more persons who seem to be in the room, as its adverts do. A
// node that is joining tries them; a member looks there for another branch.
func (r *Room) AddDoors(persons []string) {
	for _, person := range persons {
		switch k := r.joining; {
		case person == r.config.Person:
		case k == nil:
			r.meet(person)
		case !slices.Contains(k.doors, person) && len(k.doors) < 2*ordering.MaxMembers:
			k.doors = append(k.doors, person)
		}
	}
}

// reviewJoining asks to join while this node is no member, is lost, or has a better branch to go to.
func (r *Room) reviewJoining() {
	if m := r.m; m != nil && !r.leaving {
		switch lost := m.log.Status().Lost; {
		case lost && r.joining == nil:
			r.startJoining(m.likelyDoors())
		case !lost && r.joining != nil && r.now > m.concededUntil && (r.joining.download == nil || r.joining.serial == 0):
			r.joining = nil
		}
	}
	k := r.joining
	if k == nil || len(k.doors) == 0 {
		return
	}
	if d := k.download; d == nil || r.now-d.movedAt > doorStuck || d.serial == 0 && r.now-d.repliedAt > doorSilent {
		k.door = (k.door + 1) % len(k.doors)
		k.download = newDownload(r.now, ordering.Peer{Person: k.doors[k.door]})
	}
	if chunks := k.wanted(r.now); len(chunks) > 0 {
		q := request{
			serial: k.serial, chunks: chunks, joining: true, again: r.m != nil,
			app: r.config.App, info: r.config.Profile.Info(), proof: r.charter.proof(r.config.Person, k.from.Person),
		}
		r.sendSection(k.id, k.from, requestSection, q.encode())
	}
}

// likelyDoors lists who may admit a lost member: sequencers heard from lately,
// then the members that it knew.
func (m *membership) likelyDoors() []string {
	var doors []string
	for _, rival := range m.rivals {
		if m.now-rival.heardAt < decisionLasts {
			doors = append(doors, rival.person)
		}
	}
	for _, away := range []bool{false, true} {
		for _, member := range m.log.Members() {
			if member.Away == away {
				doors = append(doors, member.Person)
			}
		}
	}
	return doors
}

func (r *Room) takeWelcome(from ordering.Peer, p *reply) error {
	k := r.joining
	if k.download == nil || from.Person != k.from.Person {
		return nil
	}
	if p.outcome >= refusedFull && p.outcome <= refusedApp && r.m != nil && !slices.Contains(k.trusted, from.Person) {
		return nil
	}
	if k.serial == 0 {
		k.from.ID = from.ID
	} else if p.outcome == chunkFollows && from.ID != k.from.ID {
		return nil // each of a person's incarnations counts its transfers from the start
	}
	switch p.outcome {
	case refusedStale:
		// This machine's clock has gone back since it was last in the room. An earlier process may
		// have been told the same, so step past the ID by the random low bits of this one's own.
		if id := ordering.ID(p.number); id >= k.id && id < 1<<63 {
			r.lastID = id + 1 + ordering.ID(uint16(r.config.ID))
			k.id = r.lastID
		}
	case refusedFull:
		r.err = fmt.Errorf("%w: all %d seats are taken", ErrFull, p.number)
		if p.number == 0 {
			r.err = fmt.Errorf("%w: it has %d members", ErrFull, ordering.MaxMembers)
		}
	case refusedLocked:
		r.err = ErrLocked
	case refusedRemoved:
		r.err = ErrRemoved
	case refusedApp:
		r.err = fmt.Errorf("%w, %q, and this is %q", ErrOtherApp, p.data, r.config.App)
	}
	whole, err := k.take(r.now, p, maxWelcome)
	if !whole {
		return err
	}
	welcome := k.data()
	k.download = nil
	if err := r.enter(k.id, welcome); err != nil {
		return err
	}
	r.joining = nil
	for _, member := range r.m.log.Members() {
		if member.Person != from.Person && member.ID != k.id {
			l := r.routes.get(r.now, member.Person)
			l.via, l.viaAt = from.Person, r.now
		}
	}
	return nil
}

// takeJoinRequest returns a latecomer's welcome, or fills in why there is none. A member
// that is on its way out of this branch does not answer at all: so two branches
// can never each leave for the other.
func (m *membership) takeJoinRequest(from ordering.Peer, q *request, answer *reply) (welcome *transfer, heard bool) {
	profile, err := lobbylog.ParseProfile(q.info)
	if err != nil || from.ID == 0 || from.Person == m.config.Person || m.leaving || m.joining != nil || m.now < m.concededUntil {
		return nil, false
	}
	state := m.lobby.State()
	known, _ := m.person(from.Person)
	present := 0
	for _, member := range m.log.Members() {
		if !member.Away && member.Person != from.Person {
			present++
		}
	}
	answer.outcome = askAgain
	switch {
	case q.app != m.config.App:
		answer.outcome, answer.data = refusedApp, []byte(m.config.App)
	case m.charter.NeedsKey() && !m.charter.proves(q.proof, from.Person, m.config.Person):
		answer.outcome = refusedLocked
	case m.lobby.Removed(from.Person):
		answer.outcome = refusedRemoved
	case known.ID == from.ID:
		if p := m.findTransfer(func(p *transfer) bool { return p.guest == from.ID }); p != nil {
			return p, true
		}
		return m.addTransfer(&transfer{guest: from.ID, data: m.welcome()}), true
	case known.ID > from.ID:
		answer.outcome, answer.number = refusedStale, uint64(known.ID)
	case present >= ordering.MaxMembers:
		answer.outcome = refusedFull
	case profile.Locals > 0 && !q.again && known.ID == 0 && !state.HasRoom(from.Person, profile.Locals):
		answer.outcome, answer.number = refusedFull, uint64(state.Settings.Seats)
	default:
		m.admit(ordering.Member{ID: from.ID, Person: from.Person, Info: q.info})
	}
	return nil, true
}

func (m *membership) admit(latecomer ordering.Member) {
	// A watcher that has lost every player waits for them, until somebody needs it.
	// They may only be cut off, so a game is given up only for one of its own players.
	me, _ := m.member(m.id)
	old, _ := m.person(latecomer.Person)
	harmless := m.streams == nil || old.Plays() && !m.streams.Options().NoStates
	if !me.Plays() && m.log.Status().Waiting && harmless && !m.charter.Unanimous {
		m.log.PlayOn()
	}
	m.guests = slices.DeleteFunc(m.guests, func(g guest) bool { return m.now-g.at > admitAgain })
	i := slices.IndexFunc(m.guests, func(g guest) bool { return g.person == latecomer.Person })
	if i < 0 {
		i = len(m.guests)
		if i == maxGuests {
			return
		}
		m.guests = append(m.guests, guest{person: latecomer.Person, at: m.now})
	}
	if g := &m.guests[i]; !slices.Contains(g.ids, latecomer.ID) && len(g.ids) < maxIncarnations && m.log.Admit(latecomer) == nil {
		g.ids = append(g.ids, latecomer.ID)
	}
}
