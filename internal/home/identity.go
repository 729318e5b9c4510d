package home

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
)

const identityFile = "identity.json"

// identity holds the ID beside the seed because any 32 bytes are a valid seed:
// without it, a damaged file would make the node somebody else.
type identity struct {
	Version int     `json:"version"`
	ID      peer.ID `json:"id"`
	Seed    []byte  `json:"secret"`
}

func loadIdentity(path string) (crypto.PrivKey, error) {
	text, err := ReadText(path, MaxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return createIdentity(path)
	}
	var key crypto.PrivKey
	if err == nil {
		key, err = parseIdentity(text)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the identity %s: %w; %s", path, err,
			advice(err, "restore it from a backup, or delete it to become a new person to your friends"))
	}
	return key, nil
}

func parseIdentity(text []byte) (crypto.PrivKey, error) {
	var stored identity
	if err := Decode(text, fileVersion, &stored); err != nil {
		return nil, err
	}
	if len(stored.Seed) != ed25519.SeedSize {
		return nil, fmt.Errorf("its secret has %d bytes in place of %d", len(stored.Seed), ed25519.SeedSize)
	}
	key, err := crypto.UnmarshalEd25519PrivateKey(ed25519.NewKeyFromSeed(stored.Seed))
	if err != nil {
		return nil, err
	}
	if !stored.ID.MatchesPrivateKey(key) {
		return nil, errors.New("its secret does not belong to its ID")
	}
	return key, nil
}

func createIdentity(path string) (crypto.PrivKey, error) {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	key, err := crypto.UnmarshalEd25519PrivateKey(ed25519.NewKeyFromSeed(seed))
	if err != nil {
		return nil, err
	}
	id, err := peer.IDFromPrivateKey(key)
	if err != nil {
		return nil, err
	}
	return key, writeJSON(path, identity{Version: fileVersion, ID: id, Seed: seed})
}
