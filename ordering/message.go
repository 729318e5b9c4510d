package ordering

import (
	"cmp"
	"time"

	"github.com/nullmodem-net/nullmodem/wire"
)

// stampUnit is the resolution of the clocks in a header.
const stampUnit = 100 * time.Microsecond

type flags uint16

const (
	isAsking    flags = 1 << iota // the sender wants to hear back
	isPlayer                      // it is a present player in its own log
	isSettled                     // it has heard its view's first entry
	isStopped                     // it has answered an invitation, or is leading
	youAreAway                    // in its log the receiver is away, or no member
	youAreOut                     // or at any rate no present player
	youAreLost                    // its log cannot be continued from the receiver's
	isReporting                   // it wants a view change
	isWaiting                     // it leads, and has no majority
	isLeaving                     // it is not to be brought back
	playsOn                       // it would go on without a majority
)

func (f flags) has(bits flags) bool { return f&bits == bits }

func (f *flags) set(bits flags, on bool) {
	if on {
		*f |= bits
	}
}

// header says where a message's sender stands.
type header struct {
	flags     flags
	view      View   // that it follows, or last followed
	promised  View   // that it last answered
	stamp     uint64 // its clock
	echo      uint64 // the latest stamp that it has from the receiver
	echoAge   uint64 // how long ago that arrived
	heard     position
	dismissed []ID
}

func (h *header) write(w *wire.Writer) {
	w.Uint(uint64(h.flags))
	h.view.Write(w)
	if h.flags.has(isStopped) {
		h.promised.Write(w)
	}
	w.Uint(h.stamp)
	w.Uint(h.echo)
	w.Uint(h.echoAge)
	h.heard.write(w)
	writeIDs(w, h.dismissed)
}

type bodyKind byte

const (
	noBody bodyKind = iota
	// entriesBody: the position before them, and the sequencer's records.
	entriesBody
	// offerBody: a member's own records that it has not heard yet.
	offerBody
	// inviteBody: the end of the leader's log, and whether the sequencer handed over.
	inviteBody
	// answerBody: the end of a player's log, its note, and the records that follow the
	// position which the invitation gave, if its log has that position.
	answerBody
)

// rank orders logs: that of the newest view wins, then the longest.
type rank struct {
	view View
	end  position
}

func (a rank) above(b rank) bool {
	return cmp.Or(a.view.compare(b.view), cmp.Compare(a.end.seq, b.end.seq)) > 0
}

func (a rank) write(w *wire.Writer) {
	a.view.Write(w)
	a.end.write(w)
}

type message struct {
	header
	body    bodyKind
	before  position // entries, answer
	rank    rank     // invite, answer
	retired bool     // invite
	joins   bool     // answer: the player's log has the position before
	note    []byte   // answer
	records []byte   // entries, offer, answer: each checked, and behind its length
}

func parseMessage(data []byte) (message, error) {
	r := wire.NewReader(data)
	var m message
	m.flags, m.view = flags(r.Count(1<<16-1)), ReadView(r)
	m.promised = m.view
	if m.flags.has(isStopped) {
		m.promised = ReadView(r)
	}
	m.stamp, m.echo, m.echoAge = r.Uint(), r.Uint(), r.Uint()
	m.heard, m.dismissed = readPosition(r), readIDs(r)
	m.body = bodyKind(r.Byte())
	switch m.body {
	case noBody:
	case entriesBody:
		m.before, m.records = readPosition(r), r.Rest()
	case offerBody:
		m.records = r.Rest()
	case inviteBody:
		m.rank, m.retired = rank{ReadView(r), readPosition(r)}, r.Bool()
	case answerBody:
		m.rank, m.note = rank{ReadView(r), readPosition(r)}, r.Bytes(maxNote)
		m.before, m.joins, m.records = readPosition(r), r.Bool(), r.Rest()
	default:
		r.Fail()
	}
	for raw := range m.each {
		if _, err := parseRecord(raw); err != nil {
			return m, err
		}
	}
	return m, r.End()
}

// passes reports whether the sender's log has a position, among those that the
// message's records span.
func (m *message) passes(p position) bool {
	at := m.before
	for raw := range m.each {
		if at.seq >= p.seq {
			break
		}
		at = at.after(raw)
	}
	return at == p
}

// each yields the message's records, which share its memory.
func (m *message) each(yield func(raw []byte) bool) {
	for r := wire.NewReader(m.records); r.More(); {
		if !yield(r.Bytes(maxRecord)) {
			return
		}
	}
}
