package room

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/nullmodem-net/nullmodem/ordering"
)

// Send offers one of the game's own messages to the log.
func (r *Room) Send(data []byte) error {
	if r.m == nil {
		return ErrJoining
	}
	if len(data) > MaxMessage {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", len(data), MaxMessage)
	}
	return r.m.sender(gameTag)(data)
}

// Keep is like Send, and keeps the message for latecomers under a key of this
// person's. Empty data clears the key.
func (r *Room) Keep(key string, data []byte) error {
	if key == "" {
		return r.Send(data)
	}
	if r.m == nil {
		return ErrJoining
	}
	if err := r.m.log.Keep(key, data); err != nil {
		return err
	}
	r.kept = slices.DeleteFunc(r.kept, func(e ordering.Entry) bool { return e.Key == key })
	r.kept = append(r.kept[max(len(r.kept)-2*ordering.MaxKeys, 0):], ordering.Entry{Key: key, Data: slices.Clone(data)})
	return nil
}

// keepAgain repeats what this node kept and the log that it has joined lacks.
func (m *membership) keepAgain() {
	for _, own := range m.kept {
		var logged []byte
		for _, e := range m.log.Kept() {
			if e.Member.Person == m.config.Person && e.Key == own.Key {
				logged = e.Data
			}
		}
		if !bytes.Equal(logged, own.Data) {
			_ = m.log.Keep(own.Key, own.Data) // it was within the limits when first said
		}
	}
}
