package joining

import (
	"crypto/hmac"
	"crypto/sha256"

	"github.com/libp2p/go-libp2p/core/peer"
)

const markSize = 16

// Who makes a mark.
const (
	byVisitor byte = iota + 1
	byMember
)

// ends are the two peers of an exchange, as libp2p authenticated them.
type ends struct{ visitor, member peer.ID }

// mark shows that one end knows a room's number, and its key if that is given. It
// tells neither, and is of no use between other peers or in the other direction.
func (e ends) mark(by byte, room uint64, key []byte) []byte {
	return digest(channel(e.visitor, e.member, room), append([]byte{by}, key...))
}

func digest(secret, message []byte) []byte {
	mac := hmac.New(sha256.New, secret)
	mac.Write(message)
	return mac.Sum(nil)[:markSize]
}
