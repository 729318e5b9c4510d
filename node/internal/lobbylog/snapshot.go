package lobbylog

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

// Snapshot returns the lobby as a latecomer needs it. The chat is left out.
func (l *Lobby) Snapshot() []byte {
	var w wire.Writer
	s := &l.state
	for _, m := range s.Members {
		w.Text(m.Name)
		w.Count(m.Locals)
		w.Bytes(m.Pick)
		w.Bool(m.Ready)
		w.Bool(m.Idle)
		w.Count(len(m.Guests))
		for _, g := range m.Guests {
			writeGuest(&w, g)
		}
	}
	WritePersons(&w, s.Players)
	WritePersons(&w, l.removed)
	w.Bytes([]byte(s.Host))
	writeSettings(&w, s.Settings)
	w.Count(s.run())
	if s.Start != nil {
		w.Uint(s.Start.Seq)
		w.Bool(s.Running)
		writeSettings(&w, s.Start.Settings)
		writeStart(&w, s.Start)
	}
	return w
}

// Resume gives a latecomer its lobby from a snapshot that was taken with the log's.
//
// before is this member's lobby from before it was admitted afresh, or nil. What
// it said there is said again, since that may have been lost with its connection.
func Resume(now time.Duration, config Config, snapshot []byte, before *Lobby) (*Lobby, error) {
	l := &Lobby{config: config, hostSeenAt: now}
	s, r := &l.state, wire.NewReader(slices.Clone(snapshot))
	for _, m := range config.Members() {
		s.Members = append(s.Members, lobby.Member{
			Person: m.Person, Away: m.Away, Seatable: m.Plays(),
			Name: r.Text(lobby.MaxName), Locals: r.Count(lockstep.MaxSeats), Pick: r.Bytes(lobby.MaxPick), Ready: r.Bool(), Idle: r.Bool(),
			Guests: readGuests(r),
		})
		if s.Members[len(s.Members)-1].OwnLocals() < 0 {
			r.Fail()
		}
	}
	s.Players, l.removed = ReadPersons(r, ordering.MaxPlayers), ReadPersons(r, maxRemoved)
	s.Host, s.Settings = readPerson(r), readSettings(r)
	if run := r.Count(1 << 30); run > 0 {
		seq, running, settings := r.Uint(), r.Bool(), readSettings(r)
		s.Start, s.Running = readStart(r), running
		s.Start.Run, s.Start.Seq, s.Start.Settings = run, seq, settings
	}
	me, member := s.Member(config.Person)
	if !member || s.find(s.Host) == nil || !s.canArrange(s.Players) {
		r.Fail()
	}
	if err := r.End(); err != nil {
		return nil, fmt.Errorf("the lobby's snapshot: %w", err)
	}
	s.choosePlayers()
	l.said = said{pick: me.Pick, ready: me.Ready}
	if before != nil {
		s.Chat = before.state.Chat
		return l, l.sayAgain(before)
	}
	return l, nil
}

func (l *Lobby) sayAgain(before *Lobby) error {
	old := before.said
	old.ready = old.ready && before.state.run() == l.state.run()
	l.said.any = old.any
	if old.any && (old.ready != l.said.ready || !bytes.Equal(old.pick, l.said.pick)) {
		l.said.pick = old.pick
		if err := l.Ready(old.ready); err != nil {
			return err
		}
	}
	if old.idle {
		if err := l.Idle(true); err != nil {
			return err
		}
	}
	for _, message := range before.unheard {
		if message[0] != localsMessage {
			continue
		}
		if err := l.send(message); err != nil {
			return err
		}
	}
	for _, g := range before.predictedSelf().Guests {
		if err := l.SetGuest(g); err != nil {
			return err
		}
	}
	was := before.predicted()
	then, now := was.Settings, l.state.Settings
	same := then.Seats == now.Seats && then.Options == now.Options && bytes.Equal(then.Details, now.Details)
	if was.Host == l.config.Person && l.state.Host == was.Host && !same {
		return l.Configure(was.Settings)
	}
	return nil
}
