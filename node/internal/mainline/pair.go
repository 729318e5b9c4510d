package mainline

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"slices"
	"time"

	"filippo.io/edwards25519"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
)

const (
	// A pair's topic changes every pairPeriod, so that a stranger who has seen it cannot
	// follow the pair for long. Near a change both topics are used, so that clocks
	// may differ by twice pairOverlap.
	pairPeriod, pairOverlap = 7 * 24 * time.Hour, 7 * time.Hour
)

var errNotEd25519 = errors.New("the identity is not an Ed25519 key")

// PairTopics returns the one or two topics under which this node and a friend meet at
// a time. They come from a Diffie-Hellman exchange between the two identities, so
// nobody else can work them out.
func PairTopics(own crypto.PrivKey, friend peer.ID, now time.Time) ([]string, error) {
	secret, err := sharedSecret(own, friend)
	if err != nil {
		return nil, fmt.Errorf("no topic for %s: %w", friend, err)
	}
	var topics []string
	for _, at := range []time.Time{now.Add(-pairOverlap), now.Add(pairOverlap)} {
		topics = append(topics, fmt.Sprintf("pair/%x/%d", sha256.Sum256(secret), at.Unix()/int64(pairPeriod.Seconds())))
	}
	return slices.Compact(topics), nil
}

// sharedSecret converts both keys to X25519, as age and libsodium do.
func sharedSecret(own crypto.PrivKey, friend peer.ID) ([]byte, error) {
	theirs, err := friend.ExtractPublicKey()
	if err != nil || theirs.Type() != crypto.Ed25519 || own.Type() != crypto.Ed25519 {
		return nil, errNotEd25519
	}
	ownBytes, _ := own.Raw() // never fails for Ed25519
	theirBytes, _ := theirs.Raw()
	point, err := new(edwards25519.Point).SetBytes(theirBytes)
	if err != nil {
		return nil, err
	}
	scalar := sha512.Sum512(ownBytes[:ed25519.SeedSize])
	private, _ := ecdh.X25519().NewPrivateKey(scalar[:32]) // these fail only for another length
	public, _ := ecdh.X25519().NewPublicKey(point.BytesMontgomery())
	return private.ECDH(public)
}
