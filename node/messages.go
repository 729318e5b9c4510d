package node

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// MaxMessage is the size of a game's largest message, in bytes: nearly 256 KiB.
const MaxMessage = room.MaxMessage

// What one person may keep for latecomers: so many bytes, under so many keys.
const (
	MaxKept = 300 << 10
	MaxKeys = 12
)

// ErrBusy refuses a message while thousands, or megabytes, of this node's still wait
// for the log. Try again later.
var ErrBusy = ordering.ErrBusy

// ownKeys begins the keys that a game never sees, so that a later release can add some.
const ownKeys = "nullmodem/"

// How much waits for [Room.Messages] before the oldest is let go.
const (
	maxUnread      = 1 << 14
	maxUnreadBytes = 8 << 20
)

// Message is one of a game's own entries in the room's log.
type Message struct {
	// Seq is its place in the log. The lobby's and the run's entries lie between.
	Seq  uint64
	From string
	// Key is what it is kept under, if it is.
	Key string
	// Data must not be changed.
	Data []byte
}

func messageOf(e ordering.Entry) Message { return Message{e.Seq, e.Member.Person, e.Key, e.Data} }

// Send adds a message to the log. Every member, this one included, gets it once,
// and all get the room's messages in one order. It fails with [ErrBusy] while too
// many wait for the log.
func (r *Room) Send(data []byte) error {
	return r.do(func() error { return r.core.Send(data) })
}

// Keep is like Send, and also keeps the message for latecomers, in place of the
// last that this person kept under key. Empty data clears the key. A key has at most
// 32 bytes, and those that begin with "nullmodem/" are refused: they are the node's own.
func (r *Room) Keep(key string, data []byte) error {
	if strings.HasPrefix(key, ownKeys) {
		return fmt.Errorf("the key %q begins with %q, which is the node's own", key, ownKeys)
	}
	return r.do(func() error {
		games := func(key string) bool { return !strings.HasPrefix(key, ownKeys) }
		if err := r.core.Log().CheckKeep(key, data, MaxKept, MaxKeys, games); err != nil {
			return err
		}
		return r.core.Keep(key, data)
	})
}

// Messages returns those that have arrived since the last call, in order.
func (r *Room) Messages() []Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	messages := r.inbox
	r.inbox, r.unread = nil, 0
	return messages
}

// Kept returns the latest message under each key of each member, in order.
func (r *Room) Kept() []Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	var messages []Message
	for _, e := range r.core.Log().Kept() {
		if !strings.HasPrefix(e.Key, ownKeys) {
			messages = append(messages, messageOf(e))
		}
	}
	return messages
}

func (r *Room) hear(e ordering.Entry) {
	if e.Key == turnedAwayKey {
		r.hearTurnedAway(e.Data)
	}
	if strings.HasPrefix(e.Key, ownKeys) {
		return
	}
	r.inbox, r.unread = append(r.inbox, messageOf(e)), r.unread+len(e.Data)
	if len(r.inbox) > maxUnread || r.unread > maxUnreadBytes {
		for _, m := range r.inbox[:len(r.inbox)/2] {
			r.unread -= len(m.Data)
		}
		r.inbox = slices.Clone(r.inbox[len(r.inbox)/2:])
		r.overflow++
	}
	r.changed.Fire()
}
