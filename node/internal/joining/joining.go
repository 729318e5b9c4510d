// Package joining lets a stranger learn about a room, prove its password, or knock.
//
// Each request has a stream of its own. A status is one byte. A message follows
// its length as a varint, and its fields are those of package wire.
//
//	visitor                                   member
//	request, mark of the room, fields     →
//	                                      ←   status, mark of the room
//	                                      ←   status, answer
//
// A room's number opens it if it has no password, so it never travels. Each end
// sends a mark instead, which only one that knows the number can make or check.
//
//	request   fields                   answer
//	ask                                the room's details
//	check     mark of the key, if any  mark of the key
//	prove     session, share           share
//	knock     name                     the room's key
//
// After prove, the visitor sends its confirmation and is answered with the room's
// key, sealed. The shares are CPace's, bound to both peer IDs and the room, and the
// seal is the member's confirmation. So either end can test one guess per exchange,
// and none afterwards. Any status but granted ends an exchange.
//
// A member that has to ask a person about a knock first grants an empty message. The
// visitor then sends one every second, until it has the answer or hangs up.
package joining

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

// timeout bounds a whole exchange, except for a knock.
const timeout = 15 * time.Second

// The refusals. A peer with another version of the protocol gives p2p.ErrVersion.
var (
	ErrNoRoom          = errors.New("no such room; it may have closed")
	ErrWrongPassword   = errors.New("wrong password")
	ErrTooManyAttempts = errors.New("too many attempts; try again in half a minute")
	// ErrOpen answers a password given to a room that claims to have none, and
	// so has proved nothing.
	ErrOpen = errors.New("the room has no password")
	// ErrImpostor means that the other end accepted a secret which it does not know.
	ErrImpostor = errors.New("the node that answered could not prove that it is in the room")
	// ErrCrowded keeps one address from filling an open room.
	ErrCrowded = errors.New("the room has enough members from your address; ask its host to add you as a friend, or to use a password")
	// ErrMustKnock answers a visitor without the key, in a room that asks who may enter.
	ErrMustKnock = errors.New("the room lets strangers in only when they knock")
	// ErrTurnedAway is a person's answer to a knock.
	ErrTurnedAway = errors.New("somebody in the room turned you away")
	// ErrTooManyKnocks tells a visitor to knock again in a moment.
	ErrTooManyKnocks = errors.New("too many are knocking")

	errOversized = errors.New("the room's details or key are past their limit")
)

// Room is what a member's server knows of a room. The server only reads it, maybe
// after Lookup has returned.
type Room struct {
	// Details are given to anybody who asks.
	Details []byte
	// Verifier stands for the password, and is empty in an open room.
	Verifier []byte
	// Key is given to whoever proves the password, or is let in.
	Key []byte
	// Knock says that a visitor without the key has to knock for it.
	Knock bool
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
