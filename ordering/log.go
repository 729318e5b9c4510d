package ordering

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"
)

// DefaultTimeout is how long a player may be silent before it is left out.
const DefaultTimeout = 3 * time.Second

// maxNote is the size of the largest note in an answer, in bytes.
const maxNote = 224 << 10

// What a member holds on to. The sequencer runs at most a quarter of this
// ahead of the slowest player, so no present player ever needs what is gone.
const (
	retainEntries = 16384
	retainBytes   = 8 << 20
)

// lostFor is how long a lost member stands still. If nobody has admitted it afresh
// by then, whoever told it may be gone, and its own log the best that is left.
const lostFor = 5 * time.Second

// ErrBusy refuses an entry while too many of this member's own are unheard.
var ErrBusy = errors.New("too many messages are waiting for the room's log")

var errLeaving = errors.New("this member is leaving the room")

// Config describes one member to its own log.
type Config struct {
	// Self gives the member's ID, Person and Info. Player counts only for a
	// founder: a latecomer starts as a watcher and calls [Log.SetPlayer].
	Self Member
	// Timeout is how long a player may be silent. Zero means [DefaultTimeout].
	Timeout time.Duration
	// PlayOn makes this member, while it is a player, go on without a majority
	// and without being told to.
	PlayOn bool
	// Unanimous makes a view wait for every player rather than for a majority,
	// until somebody calls [Log.PlayOn].
	Unanimous bool

	// MayPlay, if set, reports whether a person may become a player, as of the last
	// entry heard. Without it, any may.
	MayPlay func(person string) bool
	// Trusted, if set, reports whether a watcher is believed as a player is, when it
	// says that a player has restarted.
	Trusted func(person string) bool

	// Hear is called for each entry, in order. [Log.Members] is then as the entry
	// left it. Hear may add entries, but must not pass the log time or messages.
	Hear func(Entry)
	// Note, if set, is what this member has to add to a view change, in at most
	// 224 KiB. It is called only after the member has stopped following the old view.
	Note func() []byte
	// Gather, if set, makes the data of a view's first entry from the notes of
	// the players in the view.
	Gather func(notes [][]byte) []byte
	// Unhurried, if set, reports whether a lost entry may wait a round trip to be
	// sent again, as it may while no step of a game waits for the log.
	Unhurried func() bool
}

// Log is one member's end of a room's log.
type Log struct {
	config Config
	now    time.Duration

	store   queue  // heard entries, then those held but not heard
	heard   uint64 // seq
	current roster // after heard
	tail    roster // after all of store
	kept    []Entry

	pending queue // own records not heard yet, numbered by their counter
	offers  sendWindow
	leaving bool

	view         View // followed, or last followed
	viewAt       time.Duration
	promised     View // last answered
	highest      uint64
	stopped      bool
	election     *election     // while leading
	leaderless   bool          // the sequencer is gone, or the promised view's leader is
	leaderlessAt time.Duration // when that began
	inTouchAt    time.Duration // when any other player last acknowledged something new
	backUntil    time.Duration // until when this member counts as just back from an outage
	reporting    bool
	playOn       bool
	lost         bool
	lostAt       time.Duration

	peers       []*peer
	dismissed   []ID
	dismissedAt time.Duration // when the last was
	removing    []ID
}

func newLog(now time.Duration, config Config) *Log {
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	if config.Note == nil {
		config.Note = func() []byte { return nil }
	}
	return &Log{config: config, now: now}
}

// Found starts a new log whose only member, and sequencer, is config.Self.
func Found(now time.Duration, config Config) *Log {
	l := newLog(now, config)
	self := config.Self
	self.Away = false
	l.current = roster{members: []Member{self}, view: View{1, self.ID}}
	l.tail = l.current.clone()
	l.follow(l.current.view)
	return l
}

func (l *Log) self() ID { return l.config.Self.ID }

// Send offers a message to the log. Every member, this one included, hears it
// once, unless this member is lost first.
func (l *Log) Send(data []byte) error { return l.Keep("", data) }

// Keep is like Send, and also keeps the message for latecomers in place of the
// last that this person kept under key. Empty data clears the key. A key has at most
// 32 bytes, and a person may keep 320 KiB under [MaxKeys] keys.
func (l *Log) Keep(key string, data []byte) error {
	switch {
	case l.leaving:
		return errLeaving
	case len(data) > MaxEntry:
		return fmt.Errorf("a message of %d bytes is over the limit of %d", len(data), MaxEntry)
	case len(key) > maxKey || !utf8.ValidString(key):
		return fmt.Errorf("the key %q is not text of at most %d bytes", key, maxKey)
	case len(l.pending.items) >= retainEntries/4 || l.pending.size(0, l.pending.end()) > retainBytes/4:
		return ErrBusy
	case key != "":
		if err := l.CheckKeep(key, data, maxKept, MaxKeys, func(string) bool { return true }); err != nil {
			return err
		}
	}
	l.offer(record{kind: Message, subject: l.self(), key: key, data: data})
	return nil
}

// Admit offers an entry by which a latecomer joins. Once it is heard, give the
// latecomer a [Log.Snapshot]. Its person's older incarnation is silent at once, unless
// that plays and this member is a watcher: see [Config.Trusted].
func (l *Log) Admit(latecomer Member) error {
	if len(latecomer.Info) > MaxInfo || len(latecomer.Person) > maxPerson {
		return fmt.Errorf("a member's description is over the limit of %d bytes", MaxInfo)
	}
	if old := l.tail.findPerson(latecomer.Person); old != nil && old.ID < latecomer.ID {
		l.dismiss(old.ID)
	}
	l.offer(record{kind: Joined, subject: latecomer.ID, person: latecomer.Person, info: latecomer.Info})
	return nil
}

// SetPlayer offers an entry that makes this member a player or a watcher. With
// [MaxPlayers] present already, or against [Config.MayPlay], it stays a watcher.
func (l *Log) SetPlayer(player bool) {
	l.offer(record{kind: RoleChanged, subject: l.self(), player: player})
}

// Leave offers this member's last entry. A sequencer also names its successor.
// Keep the log running until [Status.Left].
func (l *Log) Leave() {
	l.offer(record{kind: Left, subject: l.self()})
	l.leaving = true
}

// Remove puts another member out. Every member must call it, as they do when an
// entry tells them to. A player goes by a view change, without a timeout.
func (l *Log) Remove(id ID) {
	l.dismiss(id)
	if id != l.self() && l.tail.find(id) != nil && !slices.Contains(l.removing, id) {
		l.removing = append(l.removing, id)
	}
}

// Report asks for a view change, so that this member's note reaches the log.
func (l *Log) Report() { l.reporting = true }

// PlayOn lets the view change that is under way end without a majority.
func (l *Log) PlayOn() { l.playOn = l.stopped }

func (l *Log) offer(rec record) {
	if !l.leaving {
		rec.author, rec.counter = l.self(), l.pending.end()+1
		l.pending.push(rec.encode())
	}
}

func (l *Log) dismiss(id ID) {
	if id != l.self() && l.tail.find(id) != nil && !slices.Contains(l.dismissed, id) {
		l.dismissed, l.dismissedAt = append(l.dismissed, id), l.now
	}
}

// Members returns the members as of the last entry heard, in the order in which
// they joined. The slice is valid until the next entry.
func (l *Log) Members() []Member { return l.current.members }

// Status is where a member stands.
type Status struct {
	// View is the one that the member follows or last followed.
	View View
	// Settled says that it follows View and has heard the view's first entry.
	Settled bool
	// Waiting says that a view change has no majority, and [Log.PlayOn] would end it.
	Waiting bool
	// Lost says that the member can go on only as a latecomer. It is silent for a
	// few seconds, in which to be admitted, and then tries its own log again.
	Lost bool
	// Left says that it has left, and nobody needs anything more from it.
	Left bool
	// Seq is that of the last entry heard.
	Seq uint64
	// Unheard is how many of its own entries it has not heard.
	Unheard int
}

// Status returns where this member stands.
func (l *Log) Status() Status {
	return Status{
		View: l.view, Settled: l.settled(), Waiting: l.waiting(), Lost: l.lost, Left: l.left(),
		Seq: l.heard, Unheard: len(l.pending.items),
	}
}

func (l *Log) settled() bool { return !l.stopped && !l.lost && l.current.view == l.view }

func (l *Log) left() bool {
	switch {
	case !l.leaving:
		return false
	case l.lost:
		return true
	case l.isSequencer():
		return l.tail.find(l.self()) == nil && l.allHaveLog()
	default:
		return !l.tail.present(l.self())
	}
}

// Tick tells the log the time. Call it after anything that changed the log, and
// at least every 50 ms; then ask for each peer's [Log.Message].
func (l *Log) Tick(now time.Duration) {
	l.setClock(now)
	if l.lost && l.now-l.lostAt > lostFor {
		l.lost = false
		for _, p := range l.peers {
			p.aliveAt = l.now
		}
		l.restartTimeouts()
	}
	if !l.lost && !l.leaving && l.tail.find(l.self()) == nil {
		l.lose()
	}
	if l.lost {
		return
	}
	l.reviewDismissals()
	l.reviewPeers()
	l.reviewView()
	if l.isSequencer() {
		l.sequence()
	}
}

func (l *Log) lose() { l.lost, l.lostAt = true, l.now }

// hear delivers the held entries up to seq.
func (l *Log) hear(seq uint64) {
	for l.heard < seq {
		l.heard++
		rec, _ := parseRecord(l.store.raw(l.heard)) // checked on arrival
		entry := l.current.apply(l.heard, &rec)
		if rec.author == l.self() {
			l.pending.forget(rec.counter)
		}
		if entry.Kind != Message && l.isSequencer() {
			for _, p := range l.peers {
				p.urgent = true // whoever comes, goes or takes over should not wait for a heartbeat
			}
		}
		l.keep(entry)
		l.config.Hear(entry)
	}
	for first := l.store.base.seq; first < l.heard; first++ {
		if l.heard-first <= retainEntries && l.store.size(first, l.heard) <= retainBytes {
			break
		}
		l.store.forget(first + 1)
	}
}

// hold appends a checked record, which it takes over, without hearing it.
func (l *Log) hold(raw []byte) {
	rec, _ := parseRecord(raw)
	l.store.push(raw)
	entry := l.tail.apply(l.store.end(), &rec)
	if p := l.peer(entry.Member.ID); p != nil && entry.Kind == Left {
		p.leftAt = entry.Seq
	}
}

// dropUnheard forgets entries that the next view may not have.
func (l *Log) dropUnheard() {
	if l.store.end() > l.heard {
		l.store.truncate(l.heard)
		l.tail = l.current.clone()
	}
}
