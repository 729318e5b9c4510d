package node

import (
	"crypto/subtle"

	"github.com/nullmodem-net/nullmodem/internal/door"
)

// ErrAttempts refuses a password, right or not, after too many wrong ones.
var ErrAttempts = door.ErrTooManyAttempts

// Opens reports whether a password would let somebody into the room, as any does
// into an open one. It is for a node that lets in further people of its own, takes
// some tens of milliseconds, and leaves it to the caller to limit attempts.
func (r *Room) Opens(password string) bool {
	r.mu.Lock()
	charter := r.core.Charter()
	r.mu.Unlock()
	return !charter.Locked || subtle.ConstantTimeCompare(door.Verifier(r.id, password), charter.Verifier) == 1
}
