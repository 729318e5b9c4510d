package ordering

import "github.com/nullmodem-net/nullmodem/wire"

// Limits on entries, in bytes.
const (
	MaxEntry = 256 << 10
	maxKey   = 32

	maxRecord = MaxEntry + MaxInfo
)

// Kind says what an entry is.
type Kind uint8

// The kinds of entry. Each says what [Entry.Member] is.
const (
	// Void is an entry with no effect, such as admitting somebody twice.
	Void Kind = iota
	// Message is Data from its author.
	Message
	// Joined adds a member as a watcher, replacing its person's older incarnation.
	Joined
	// Left removes a member.
	Left
	// RoleChanged makes a member a player or a watcher.
	RoleChanged
	// WentAway marks a silent watcher as away.
	WentAway
	// CameBack marks a member as present again.
	CameBack
	// HandedOver names the member who should lead the next view.
	HandedOver
	// NewView makes its member the sequencer and marks as away every player that
	// did not answer. Data is what [Config.Gather] made of the answers' notes.
	NewView
)

// Entry is one entry of the log, as every member hears it. Its bytes must not
// be changed.
type Entry struct {
	Seq  uint64
	Kind Kind
	// Member is a message's author, or whom another kind of entry is about, as
	// the entry left it.
	Member Member
	// Key is what a message is kept under, if it is.
	Key  string
	Data []byte
}

// record is an entry as it travels.
type record struct {
	kind    Kind
	author  ID
	counter uint64 // the author's own; zero when the sequencer speaks for the room
	subject ID

	key    string // Message
	data   []byte // Message, NewView
	person string // Joined
	info   []byte // Joined
	player bool   // RoleChanged
	number uint64 // NewView
	away   []ID   // NewView
}

// offerable reports whether any member may author rec.
func (rec *record) offerable() bool {
	own := rec.subject == rec.author && (rec.kind == Message || rec.kind == RoleChanged || rec.kind == Left)
	return rec.counter != 0 && (own || rec.kind == Joined)
}

func (rec *record) encode() []byte {
	w := make(wire.Writer, 0, 24+len(rec.key)+len(rec.data))
	w.Byte(byte(rec.kind))
	w.Fixed(uint64(rec.author))
	w.Uint(rec.counter)
	if rec.kind != Message {
		w.Fixed(uint64(rec.subject))
	}
	switch rec.kind {
	case Message:
		w.Text(rec.key)
		w.Bytes(rec.data)
	case Joined:
		w.Bytes([]byte(rec.person))
		w.Bytes(rec.info)
	case RoleChanged:
		w.Bool(rec.player)
	case NewView:
		w.Uint(rec.number)
		writeIDs(&w, rec.away)
		w.Bytes(rec.data)
	}
	return w
}

func parseRecord(raw []byte) (record, error) {
	r := wire.NewReader(raw)
	rec := record{kind: Kind(r.Byte()), author: ID(r.Fixed()), counter: r.Uint()}
	rec.subject = rec.author
	if rec.kind != Message {
		rec.subject = ID(r.Fixed())
	}
	switch rec.kind {
	case Message:
		rec.key, rec.data = r.Text(maxKey), r.Bytes(MaxEntry)
	case Joined:
		rec.person, rec.info = string(r.Bytes(maxPerson)), r.Bytes(MaxInfo)
	case RoleChanged:
		rec.player = r.Bool()
	case NewView:
		rec.number, rec.away, rec.data = r.Uint(), readIDs(r), r.Bytes(MaxEntry)
	case Left, WentAway, CameBack, HandedOver:
	default:
		r.Fail()
	}
	if rec.counter > maxCount || rec.number > maxCount {
		r.Fail()
	}
	return rec, r.End()
}

func writeIDs(w *wire.Writer, ids []ID) {
	w.Count(len(ids))
	for _, id := range ids {
		w.Fixed(uint64(id))
	}
}

func readIDs(r *wire.Reader) []ID {
	var ids []ID
	for range r.Count(MaxMembers) {
		ids = append(ids, ID(r.Fixed()))
	}
	return ids
}
