package joining

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha512"
	"slices"

	"github.com/gtank/ristretto255"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/crypto/chacha20poly1305"

	"github.com/nullmodem-net/nullmodem/wire"
)

// This is CPACE-RISTR255-SHA512 of draft-irtf-cfrg-cpace, with an initiator and
// a responder. The group's arithmetic is the library's.

const (
	suite       = "CPaceRistretto255"
	sessionSize = 16
	shareSize   = 32
)

// An exchange is one end's half of a key exchange.
type exchange struct {
	session []byte
	secret  *ristretto255.Scalar
	share   []byte
}

// A party is what one end sent: its share and associated data.
type party struct{ share, data []byte }

// channel is the draft's CI. With the peer IDs that libp2p authenticated in it,
// a go-between cannot pass a visitor's proof on to a real room.
func channel(visitor, member peer.ID, room uint64) []byte {
	var w wire.Writer
	w.Text(string(ProtocolID))
	w.Bytes([]byte(visitor))
	w.Bytes([]byte(member))
	w.Fixed(room)
	return w
}

// lvCat is the draft's lv_cat, whose LEB128 lengths are wire's varints.
func lvCat(parts ...[]byte) []byte {
	var w wire.Writer
	for _, part := range parts {
		w.Bytes(part)
	}
	return w
}

func random(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

func randomScalar() *ristretto255.Scalar {
	return ristretto255.NewScalar().FromUniformBytes(random(64))
}

func newExchange(verifier, channel, session []byte, secret *ristretto255.Scalar) exchange {
	padding := make([]byte, max(0, sha512.BlockSize-1-len(lvCat([]byte(suite), verifier))))
	hash := sha512.Sum512(lvCat([]byte(suite), verifier, padding, channel, session))
	generator := ristretto255.NewElement().FromUniformBytes(hash[:])
	return exchange{session, secret, ristretto255.NewElement().ScalarMult(secret, generator).Encode(nil)}
}

// sharedKey is the draft's ISK, which both ends get only if their verifiers are equal.
func (e exchange) sharedKey(theirShare []byte, initiator, responder party) ([]byte, error) {
	theirs := ristretto255.NewElement()
	if len(theirShare) != shareSize || theirs.Decode(theirShare) != nil {
		return nil, wire.ErrMalformed
	}
	point := ristretto255.NewElement().ScalarMult(e.secret, theirs)
	// The identity would give the same key whatever the password.
	if point.Equal(ristretto255.NewElement().Zero()) == 1 {
		return nil, wire.ErrMalformed
	}
	key := sha512.Sum512(lvCat([]byte(suite+"_ISK"), e.session, point.Encode(nil),
		initiator.share, initiator.data, responder.share, responder.data))
	return key[:], nil
}

// A proof is what the two ends confirm a shared key with.
type proof struct {
	confirmation []byte
	seal         func(key []byte) []byte
	open         func(sealed []byte) ([]byte, error)
}

func (e exchange) finish(theirShare, visitorShare, memberShare []byte) (proof, error) {
	shared, err := e.sharedKey(theirShare, party{share: visitorShare}, party{share: memberShare})
	if err != nil {
		return proof{}, err
	}
	const size = chacha20poly1305.KeySize
	keys, err := hkdf.Key(sha512.New, shared, nil, string(ProtocolID), 2*size)
	if err != nil {
		return proof{}, err
	}
	box, err := chacha20poly1305.New(keys[size:])
	if err != nil {
		return proof{}, err
	}
	nonce := make([]byte, box.NonceSize()) // the key seals one message
	return proof{
		confirmation: slices.Clip(keys[:size]),
		seal:         func(key []byte) []byte { return box.Seal(nil, nonce, key, nil) },
		open:         func(sealed []byte) ([]byte, error) { return box.Open(nil, nonce, sealed, nil) },
	}, nil
}
