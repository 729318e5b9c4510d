package linked

import (
	"errors"
	"time"

	"github.com/nullmodem-net/nullmodem/node"
)

const (
	// agreeFor is how long a mirror that has ended waits for the other machine's last save point.
	agreeFor = 3 * time.Second
	// seenFor is more frames than a player can have seen beyond the confirmed ones.
	seenFor = 30
)

// Ending is how a mirror has ended.
type Ending int

// The endings.
const (
	// Cut: the other machine may be anywhere, or gone.
	Cut Ending = iota
	// Ended: the host has ended it, in the same frame on both machines.
	Ended
	// Done: it has run a fixed number of frames, and no console goes on.
	Done
)

// Saver returns the saver of the mirror that [Meeting.Link] has returned. [Meeting.Hear] must
// then be called every frame, and [Meeting.Part] at the end.
func (m *Meeting) Saver(p *Pair) (_ *Saver, err error) {
	m.saver, err = newSaver(p, m.ledger, &background{}, func(frames int) {
		_ = m.Room.Send(m.talk.writeHave(frames)) // if it fails, that is as a cut before it arrives
	})
	return m.saver, err
}

// Hear passes on to the saver what the other machine has said.
func (m *Meeting) Hear() {
	messages := m.Room.Messages()
	for _, message := range messages {
		theirs := &m.talk.sides[1-m.seat]
		before := theirs.has
		if message.Key == "" && m.talk.hear(message.From, message.Data) == nil && theirs.has != before {
			m.saver.hear(theirs.has)
		}
	}
	if len(messages) == 0 {
		return
	}
	if _, err := m.Look(); errors.Is(err, node.ErrEnded) {
		*m.Inbox = append(*m.Inbox, messages...) // they may be about the next start
	}
}

// Part ends a mirror, and settles this player's save.
func (m *Meeting) Part(how Ending) (Parting, error) {
	var err error
	ahead := lookAhead
	switch how {
	case Ended:
		err = m.saver.finish(seenFor)
	case Done:
		err, ahead = m.saver.finish(0), 0
	case Cut:
	}
	m.Hear()
	for deadline := time.Now().Add(agreeFor); how != Cut && err == nil && m.saver.Busy() && time.Now().Before(deadline); m.Hear() {
		time.Sleep(lookEvery)
	}
	parting, partErr := m.saver.part(ahead)
	m.Mine = parting.Handheld
	return parting, errors.Join(err, partErr)
}
