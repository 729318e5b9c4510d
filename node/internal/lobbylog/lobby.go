// Package lobbylog folds a room's log into a [lobby.State], and writes the entries
// that change it. It keeps the invariants that package lobby states. A [Lobby] is a
// plain value with no goroutine, clock or socket.
package lobbylog

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	chatLines  = 200
	maxRemoved = 256
	maxPerson  = 128
)

// Config joins one member's [Lobby] to its room.
type Config struct {
	// Person is this member.
	Person string
	// Send offers a message to the log, and does not keep its memory.
	Send func(message []byte) error
	// Members says who they are as of the entry being heard.
	Members func() []ordering.Member
}

// Lobby is one member's copy of a room's lobby.
type Lobby struct {
	config  Config
	state   state
	removed []string

	said       said
	unheard    [][]byte // this member's own messages, oldest first
	hostSeenAt time.Duration
}

// said is what this member last said of itself, whether heard yet or not.
type said struct {
	pick  []byte
	ready bool
	idle  bool
	any   bool
}

// Found starts the lobby of a new room, with config.Person as its host.
func Found(now time.Duration, config Config, settings lobby.Settings) *Lobby {
	l := &Lobby{config: config, state: state{lobby.State{Host: config.Person, Settings: settings}}, hostSeenAt: now}
	l.followMembers("")
	return l
}

// State returns the lobby as of the last entry heard. It is valid until the next:
// use [Lobby.Copy] to keep it.
func (l *Lobby) State() *lobby.State { return &l.state.State }

// Copy returns a state that later entries do not change.
func (l *Lobby) Copy() lobby.State { return l.state.clone().State }

// Removed reports whether the host has put a person out of the room.
func (l *Lobby) Removed(person string) bool { return slices.Contains(l.removed, person) }

// Tick takes over from a host that has been absent too long, if that falls to this member.
func (l *Lobby) Tick(now time.Duration) {
	if !l.state.hostAbsent() {
		l.hostSeenAt = now
	} else if now-l.hostSeenAt >= lobby.HostAway && l.state.nextHost() == l.config.Person && l.send([]byte{takeOverMessage}) == nil {
		l.hostSeenAt = now
	}
}

// Hear folds in an entry of the log: any that is no message, and those messages
// that a member's lobby sent. Malformed ones are ignored, by everybody alike.
func (l *Lobby) Hear(entry ordering.Entry) {
	switch entry.Kind {
	case ordering.Message:
		if entry.Member.Person == l.config.Person && len(l.unheard) > 0 && bytes.Equal(l.unheard[0], entry.Data) {
			l.unheard = slices.Delete(l.unheard, 0, 1)
		}
		l.hearMessage(entry.Seq, entry.Member.Person, entry.Data)
	case ordering.Joined:
		l.followMembers(entry.Member.Person)
	default:
		l.followMembers("")
	}
}

// followMembers makes the lobby's members those of the log.
func (l *Lobby) followMembers(joined string) {
	s := &l.state
	members := make([]lobby.Member, 0, len(s.Members)+1)
	for _, logged := range l.config.Members() {
		m, old := s.Member(logged.Person)
		if !old || logged.Person == joined {
			profile, _ := ParseProfile(logged.Info) // a malformed one is a nameless watcher
			m.Person, m.Name, m.Locals, m.Idle = logged.Person, profile.Name, profile.Locals, false
			m.Guests = nil
		}
		m.Away, m.Seatable = logged.Away, logged.Plays()
		members = append(members, m)
	}
	s.Members = members
	s.choosePlayers()
	if s.find(s.Host) == nil && len(members) > 0 {
		fallback := members[0].Person // if all who may succeed are away
		if len(s.Players) > 0 {
			fallback = s.Players[0]
		}
		s.Host = cmp.Or(s.nextHost(), fallback)
	}
}

func (l *Lobby) hearMessage(seq uint64, person string, message []byte) {
	s, r := &l.state, wire.NewReader(message)
	author := s.find(person)
	if author == nil {
		return
	}
	switch kind := r.Byte(); kind {
	case pickMessage:
		run, ready, pick := r.Uint(), r.Bool(), r.Bytes(lobby.MaxPick)
		if r.End() == nil {
			// Readiness that crossed a start was meant for that start, not the next.
			author.Pick, author.Ready = pick, ready && run == uint64(s.run())
		}
	case localsMessage:
		if locals := r.Count(lockstep.MaxSeats); r.End() == nil {
			s.setOwnLocals(author, locals)
		}
	case idleMessage:
		if idle := r.Bool(); r.End() == nil {
			author.Idle = idle
		}
	case chatMessage:
		if text := r.Text(lobby.MaxChat); r.End() == nil {
			s.addLine(lobby.Line{Seq: seq, Person: author.Person, Name: author.Name, Text: text})
		}
	case guestMessage:
		if guest := readGuest(r); r.End() == nil {
			s.setGuest(author, guest)
		}
	case guestLeftMessage:
		if id := r.Count(maxGuestID); r.End() == nil {
			removeGuest(author, id)
		}
	case guestChatMessage:
		guest, known := author.Guest(r.Count(maxGuestID))
		if text := r.Text(lobby.MaxChat); r.End() == nil && known {
			s.addLine(lobby.Line{Seq: seq, Person: author.Person, Name: guest.Name, Text: text, Guest: guest.ID})
		}
	case takeOverMessage:
		if r.End() == nil && s.hostAbsent() && s.mayTakeOver(author) {
			s.Host = author.Person
		}
	case abandonMessage:
		entitled := author.Player || author.Person == s.Host || s.Seated() == 0
		if run := r.Uint(); r.End() == nil && run == uint64(s.run()) && entitled {
			s.Running = false
		}
	default:
		if author.Person == s.Host {
			l.hearHost(seq, kind, r)
		}
	}
	s.choosePlayers()
}

func (l *Lobby) hearHost(seq uint64, kind byte, r *wire.Reader) {
	s := &l.state
	switch kind {
	case settingsMessage:
		if settings := readSettings(r); r.End() == nil {
			s.Settings = settings
		}
	case startMessage:
		if start := readStart(r); r.End() == nil {
			start.Run, start.Seq, start.Settings = s.run()+1, seq, s.Settings
			s.Start, s.Running, l.said.ready = start, true, false
			for i := range s.Members {
				s.Members[i].Ready = false
			}
		}
	case endMessage:
		if r.End() == nil {
			s.Running = false
		}
	case hostMessage:
		if person := readPerson(r); r.End() == nil && s.find(person) != nil {
			s.Host = person
		}
	case arrangeMessage:
		if players := ReadPersons(r, ordering.MaxPlayers); r.End() == nil {
			s.arrange(players)
		}
	case removeMessage:
		if person := readPerson(r); r.End() == nil && person != s.Host && !l.Removed(person) {
			l.removed = append(l.removed[max(len(l.removed)-maxRemoved+1, 0):], person)
		}
	}
}
