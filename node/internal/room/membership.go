package room

import (
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

// The first byte of a message in the log says whose it is. One that is kept under
// a key is the game's, and has no such byte.
const (
	lobbyTag byte = iota + 1
	runTag
	gameTag
	concedeTag
)

// MaxMessage is the size of a game's largest message, in bytes.
const MaxMessage = ordering.MaxEntry - 1

// roleRetry is how soon a member asks again for a role that it was refused.
const roleRetry = 250 * time.Millisecond

// membership is one incarnation's time in a room, from its admission on.
type membership struct {
	*Room
	id      ordering.ID
	log     *ordering.Log
	lobby   *lobbylog.Lobby
	streams *lockstep.Streams
	run     int // whose streams they are

	roleAsked bool
	roleAt    time.Duration
	retiring  bool // an entry that ends its playing is on its way
	left      bool
	scratch   []byte

	guests        []guest
	transfers     []*transfer
	serial        uint64 // of the last transfer
	fetch         *stateFetch
	concededUntil time.Duration // until when this branch has given way to another

	watchers []string      // persons last seen watching while this member played and led
	ledSince time.Duration // when it last did not do both
}

func (m *membership) logConfig() ordering.Config {
	return ordering.Config{
		Self:    ordering.Member{ID: m.id, Person: m.config.Person, Info: m.config.Profile.Info(), Player: m.config.Profile.Locals > 0},
		Timeout: m.charter.Timeout, PlayOn: m.config.PlayOn, Unanimous: m.charter.Unanimous,
		Hear: m.hear, Gather: lockstep.Gather,
		MayPlay:   func(person string) bool { return slices.Contains(m.lobby.State().Players, person) },
		Trusted:   func(person string) bool { return person == m.lobby.State().Host },
		Unhurried: func() bool { return m.streams != nil && m.streams.Options().Lane },
		Note: func() []byte {
			if m.streams == nil {
				return nil
			}
			return m.streams.Note()
		},
	}
}

func (m *membership) lobbyConfig() lobbylog.Config {
	return lobbylog.Config{Person: m.config.Person, Members: m.log.Members, Send: m.sender(lobbyTag)}
}

func (m *membership) runConfig(start *lobby.Start) lockstep.StreamsConfig {
	return lockstep.StreamsConfig{
		Self: m.id, Run: start.Run, Options: start.Settings.Options, Timeout: m.charter.Timeout, Retiring: m.retiring,
		Send: m.sender(runTag), Members: m.log.Members,
		Host: func() ordering.ID {
			host, _ := m.person(m.lobby.State().Host)
			return host.ID
		},
		Path: func(id ordering.ID) (time.Duration, bool, time.Duration) {
			rtt, timed := m.log.RoundTrip(id)
			return rtt, timed, m.log.Silence(id)
		},
	}
}

func (m *membership) sender(tag byte) func([]byte) error {
	return func(message []byte) error {
		m.scratch = append(append(m.scratch[:0], tag), message...)
		return m.log.Send(m.scratch)
	}
}

// welcome is the room as of the last entry heard, for a latecomer.
func (m *membership) welcome() []byte {
	var w wire.Writer
	m.charter.write(&w)
	w.Bytes(m.log.Snapshot())
	w.Bytes(m.lobby.Snapshot())
	if m.streams != nil {
		w = append(w, m.streams.Snapshot()...)
	}
	return w
}

// enter makes this node a member from a welcome, in place of any that it was.
func (r *Room) enter(id ordering.ID, welcome []byte) (err error) {
	reader := wire.NewReader(welcome)
	charter, log, lob := readCharter(r.charter.ID, reader), reader.Bytes(maxWelcome), reader.Bytes(maxWelcome)
	if err := reader.Err(); err != nil {
		return fmt.Errorf("the room's welcome: %w", err)
	}
	if r.m == nil {
		before := r.charter
		r.charter = charter
		defer func() {
			if err != nil {
				r.charter = before // the next request to join needs its key
			}
		}()
	}
	m := &membership{Room: r, id: id}
	if m.log, err = ordering.Resume(r.now, m.logConfig(), log); err != nil {
		return err
	}
	if m.lobby, err = lobbylog.Resume(r.now, m.lobbyConfig(), lob, r.Lobby()); err != nil {
		return err
	}
	if state := m.lobby.State(); state.Running {
		if m.streams, err = lockstep.ResumeStreams(r.now, m.runConfig(state.Start), reader.Rest()); err != nil {
			return err
		}
		m.run = state.Start.Run
	}
	r.m = m
	r.version++
	for _, member := range m.log.Members() {
		r.learn(member.Person, member.Info)
	}
	m.keepAgain()
	return nil
}

func (r *Room) learn(person string, info []byte) {
	if profile, err := lobbylog.ParseProfile(info); err == nil && r.config.Learn != nil && person != r.config.Person {
		r.config.Learn(person, profile.Reach)
	}
}

func (m *membership) member(id ordering.ID) (ordering.Member, bool) {
	return m.findMember(func(member ordering.Member) bool { return member.ID == id })
}

func (m *membership) person(person string) (ordering.Member, bool) {
	return m.findMember(func(member ordering.Member) bool { return member.Person == person })
}

func (m *membership) findMember(match func(ordering.Member) bool) (ordering.Member, bool) {
	members := m.log.Members()
	if i := slices.IndexFunc(members, match); i >= 0 {
		return members[i], true
	}
	return ordering.Member{}, false
}

// hear passes an entry of the log to whomever it concerns.
func (m *membership) hear(entry ordering.Entry) {
	if m.config.Trace != nil {
		m.config.Trace(m.id, entry)
	}
	if entry.Kind != ordering.Message {
		m.hearMembers(entry)
		return
	}
	tag := gameTag
	if entry.Key == "" {
		if len(entry.Data) == 0 {
			return
		}
		tag, entry.Data = entry.Data[0], entry.Data[1:]
	}
	switch {
	case tag == lobbyTag:
		m.lobby.Hear(entry)
		m.followLobby()
	case tag == runTag && m.streams != nil:
		m.streams.Hear(m.now, entry)
	case tag == gameTag && m.config.Hear != nil:
		m.config.Hear(entry)
	case tag == concedeTag:
		m.hearConcession(entry)
	}
}

func (m *membership) hearMembers(entry ordering.Entry) {
	switch {
	case entry.Kind == ordering.Joined:
		m.learn(entry.Member.Person, entry.Member.Info)
	case entry.Kind == ordering.RoleChanged && entry.Member.ID == m.id:
		m.roleAsked, m.roleAt, m.retiring = false, m.now+roleRetry, m.left
	}
	m.lobby.Hear(entry)
	if m.streams != nil {
		m.streams.Hear(m.now, entry)
	}
	m.followLobby()
}

// followLobby begins and ends runs as the lobby says, and puts out whom it removes.
func (m *membership) followLobby() {
	m.version++
	switch state := m.lobby.State(); {
	case !state.Running:
		m.streams, m.fetch = nil, nil
	case state.Start.Run != m.run:
		m.streams, m.run, m.fetch = lockstep.NewStreams(m.now, m.runConfig(state.Start), state.Start.Seats), state.Start.Run, nil
	}
	for _, member := range m.log.Members() {
		if !m.lobby.Removed(member.Person) {
			continue
		}
		m.log.Remove(member.ID)
		if member.ID == m.id {
			m.err = ErrRemoved
		}
	}
}

func (m *membership) tick() {
	if m.streams != nil {
		m.streams.Tick(m.now, m.log.Status().Settled)
		if m.streams.Stalled() && !m.charter.Unanimous && m.log.Status().Settled {
			m.log.Report()
		}
	}
	m.lobby.Tick(m.now)
	m.followRole()
	m.log.Tick(m.now)
}

// followRole makes this member's role in the log what the lobby has given it.
func (m *membership) followRole() {
	me, _ := m.member(m.id)
	// A node that may claim no seat stays a watcher in the log, and so out of the majority.
	wanted := m.SeatsToClaim() > 0 || m.paths.barred && m.Seats() > 0 && m.holdsSeat(m.config.Person)
	change := !m.roleAsked && m.now >= m.roleAt && me.Player != wanted
	if m.left || !m.leaving && !change {
		return
	}
	// The log drops the seats of whoever stops playing, which is safe only after this.
	if !wanted && m.streams != nil && m.streams.ReleaseAll() != nil {
		return
	}
	m.retiring = !wanted
	if m.leaving {
		m.log.Leave()
		m.left = true
	} else {
		m.log.SetPlayer(wanted)
		m.roleAsked = true
	}
}
