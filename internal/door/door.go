// Package door lets a stranger learn about a room and prove its password.
//
// Each request has a stream of its own. A status is one byte. A message follows
// its length as a varint, and its fields are those of package wire.
//
//	visitor                                   member
//	ask, room                             →
//	                                      ←   status
//	                                      ←   details
//
//	prove, room, session, share           →
//	                                      ←   status
//	                                      ←   share
//	confirmation                          →
//	                                      ←   status
//	                                      ←   the room's key, sealed
//
// Any status but granted ends the exchange. The shares are CPace's, bound to
// both peer IDs and the room, and the seal is the member's confirmation. So
// either end can test one guess per exchange, and none afterwards. Without a
// share, prove asks for the key of an open room.
package door

import (
	"errors"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/protocol"
	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/nullmodem-net/nullmodem/wire"
)

// ProtocolID names the protocol and its version.
const ProtocolID protocol.ID = "/nullmodem/door/1"

// Limits, in bytes.
const (
	MaxDetails = 256 << 10
	MaxKey     = 1 << 10
)

// timeout bounds a whole exchange.
const timeout = 15 * time.Second

// The refusals. A peer with another version of the protocol gives mesh.ErrVersion.
var (
	ErrNoRoom          = errors.New("no such room; it may have closed")
	ErrWrongPassword   = errors.New("wrong password")
	ErrTooManyAttempts = errors.New("too many attempts; try again in half a minute")
	// ErrOpen answers a password given to a room that claims to have none, and
	// so has proved nothing. Prove with the empty password lets one in.
	ErrOpen = errors.New("the room has no password")
	// ErrImpostor means that the other end accepted a password which it does not know.
	ErrImpostor = errors.New("the room could not prove that it knows the password")

	errOversized = errors.New("the room's details or key are past their limit")
)

// Room is what a member's door knows of a room. The door only reads it, maybe
// after lookup has returned.
type Room struct {
	// Details are given to anybody who asks.
	Details []byte
	// Verifier stands for the password, and is empty in an open room.
	Verifier []byte
	// Key is given to whoever proves the password, or to anybody in an open room.
	Key []byte
}

// Verifier is what members hold in place of a password; it is nil for the empty
// one. It opens this room as the password does, but is slow to turn back into
// one that its owner may use elsewhere. Unicode form and spaces at the ends do
// not matter. It takes some tens of milliseconds.
func Verifier(room uint64, password string) []byte {
	if password == "" {
		return nil
	}
	salt := wire.Writer(ProtocolID)
	salt.Fixed(room)
	const passes, kibibytes, threads, size = 3, 8 << 10, 1, 32
	return argon2.IDKey([]byte(strings.TrimSpace(norm.NFKC.String(password))), salt, passes, kibibytes, threads, size)
}
