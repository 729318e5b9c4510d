package room

import (
	"crypto/hmac"
	"crypto/sha256"
	"time"

	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	maxPerson = 128
	maxSecret = 256
	proofSize = 16
)

// The bounds of a room's timeout.
const (
	MinTimeout = 500 * time.Millisecond
	MaxTimeout = time.Hour
)

// Charter is what is fixed when a room is made. Every member holds it.
type Charter struct {
	ID   uint64
	Name string
	// Timeout is how long a player may be silent. With Unanimous, the room then
	// waits for it even so, until somebody says to play on.
	Timeout   time.Duration
	Unanimous bool
	Public    bool
	// Key is the room's random secret. A room admits only those who have it if it is
	// Locked by a password, or if strangers must Knock and be given it by a member.
	Key           []byte
	Locked, Knock bool
	// Verifier lets any member check the room's password, if it has one.
	Verifier []byte
}

// NeedsKey reports whether the room admits only those who have its key.
func (c Charter) NeedsKey() bool { return c.Locked || c.Knock }

func (c Charter) write(w *wire.Writer) {
	w.Text(c.Name)
	w.Uint(uint64(c.Timeout / time.Millisecond))
	w.Bool(c.Unanimous)
	w.Bool(c.Public)
	w.Bytes(c.Key)
	w.Bool(c.Locked)
	w.Bool(c.Knock)
	w.Bytes(c.Verifier)
}

func readCharter(id uint64, r *wire.Reader) Charter {
	return Charter{
		ID: id, Name: r.Text(lobby.MaxName),
		Timeout: time.Duration(r.Count(int(MaxTimeout/time.Millisecond))) * time.Millisecond, Unanimous: r.Bool(),
		Public: r.Bool(), Key: r.Bytes(maxSecret), Locked: r.Bool(), Knock: r.Bool(), Verifier: r.Bytes(maxSecret),
	}
}

// proof shows to one person that another has the key, and is of no use to a third.
func (c Charter) proof(from, to string) []byte {
	var w wire.Writer
	w.Bytes([]byte(from))
	w.Bytes([]byte(to))
	mac := hmac.New(sha256.New, c.Key)
	mac.Write(w)
	return mac.Sum(nil)[:proofSize]
}

func (c Charter) proves(proof []byte, from, to string) bool {
	return hmac.Equal(proof, c.proof(from, to))
}
