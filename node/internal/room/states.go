package room

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/ordering"
)

const (
	// A donor is given up after donorSilent without an answer, or donorStuck
	// without a chunk.
	donorSilent = 2 * time.Second
	donorStuck  = 4 * time.Second
	// abandonAfter is how long every other member must say that it has no state
	// before the run is abandoned.
	abandonAfter   = 3 * time.Second
	askDeniedAfter = 100 * time.Millisecond
)

// stateFetch is this member's search for a state of the run.
type stateFetch struct {
	*download
	tried      []attempt
	possibleAt time.Duration // when somebody last might have had one

	state *lockstep.SaveState // whole, and waiting for our log to reach its step
	view  ordering.View       // in which it was given
	donor ordering.ID
}

type attempt struct {
	id     ordering.ID
	at     time.Duration
	denied bool
}

func (f *stateFetch) progress() (have, size int) {
	if f.download == nil {
		return 0, 0
	}
	return min(f.have*chunkSize, f.size), f.size
}

func (f *stateFetch) attempt(id ordering.ID) attempt {
	if i := slices.IndexFunc(f.tried, func(a attempt) bool { return a.id == id }); i >= 0 {
		return f.tried[i]
	}
	return attempt{id: id, at: never}
}

func (f *stateFetch) giveUp(now time.Duration, denied bool) {
	id := f.from.ID
	f.tried = slices.DeleteFunc(f.tried, func(a attempt) bool { return a.id == id || now-a.at > time.Minute })
	f.tried, f.download = append(f.tried, attempt{id, now, denied}), nil
}

// fetchState gets the state that this member's game needs, if it needs one.
func (m *membership) fetchState() {
	if m.streams == nil {
		return
	}
	from, prefer, needed := m.streams.NeedsState()
	if !needed {
		m.fetch = nil
		return
	}
	if m.fetch == nil {
		m.fetch = &stateFetch{possibleAt: m.now}
	}
	f, status := m.fetch, m.log.Status()
	if me, _ := m.member(m.id); !status.Settled || me.Away {
		f.possibleAt, f.state = m.now, nil
		return
	}
	// Only within one view is the donor's log sure to be ours.
	if f.state != nil && f.view == status.View {
		if f.state.Step <= m.streams.Confirmed() {
			m.streams.SupplyState(f.donor, *f.state)
			m.fetch = nil
		}
		return
	}
	f.state = nil
	if d := f.download; d != nil {
		if donor, ok := m.member(d.from.ID); !ok || donor.Away || m.now-d.repliedAt > donorSilent || m.now-d.movedAt > donorStuck {
			f.giveUp(m.now, false)
		}
	}
	m.chooseDonor(prefer)
	if f.download == nil {
		return
	}
	if chunks := f.wanted(m.now); len(chunks) > 0 {
		q := request{serial: f.serial, chunks: chunks, view: status.View, run: m.run, from: from}
		m.sendSection(m.id, f.from, requestSection, q.encode())
	}
}

// chooseDonor turns to the member that has been left alone longest, and among
// those to the likeliest. If nobody can help, it ends the run.
func (m *membership) chooseDonor(prefer []ordering.ID) {
	f, host, seats := m.fetch, m.lobby.State().Host, m.streams.Seats(nil)
	unlikely := func(member ordering.Member) int {
		rank := 0
		seated := slices.ContainsFunc(seats, func(s lockstep.Seat) bool { return s.Held && s.Person == member.Person })
		for _, likely := range []bool{
			!m.streams.RefusedState(member.ID), seated, slices.Contains(prefer, member.ID), member.Person == host, member.Player,
		} {
			rank *= 2
			if !likely {
				rank++
			}
		}
		return rank
	}
	var best ordering.Member
	for _, member := range m.log.Members() {
		if member.Away || member.ID == m.id {
			continue
		}
		last := f.attempt(member.ID)
		if !last.denied {
			f.possibleAt = m.now
		}
		if best.ID == 0 || cmp.Or(cmp.Compare(last.at, f.attempt(best.ID).at), unlikely(member)-unlikely(best)) < 0 {
			best = member
		}
	}
	if m.now-f.possibleAt > abandonAfter && m.lobby.Abandon() == nil {
		f.possibleAt = m.now
		m.streams.NobodyHasState()
	}
	if f.download == nil && best.ID != 0 && m.now-f.attempt(best.ID).at >= askDeniedAfter {
		f.download = newDownload(m.now, ordering.Peer{ID: best.ID, Person: best.Person})
	}
}

func (m *membership) takeState(from ordering.Peer, p *reply) error {
	f := m.fetch
	if f == nil || f.download == nil || f.from != from || p.run != m.run || !m.inView(from, p.view) {
		return nil
	}
	switch p.outcome {
	case haveNone:
		f.giveUp(m.now, true)
		return nil
	case tooLarge:
		m.err = fmt.Errorf("the game's state is over the limit of %d MiB, so it cannot be joined while it runs", MaxState>>20)
		m.Leave()
		return nil
	}
	f.possibleAt = m.now
	whole, err := f.take(m.now, p, MaxState)
	if whole {
		f.state, f.view, f.donor = &lockstep.SaveState{Step: f.step, Data: f.data()}, p.view, from.ID
	}
	if whole || err != nil {
		f.giveUp(m.now, false)
	}
	return err
}
