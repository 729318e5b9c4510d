package discovery

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/printable"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	maxAdvertBytes = 1024
	maxTextBytes   = 128 // a name, title, hash or kind
	maxPlayers     = 64
	maxLifetime    = 200 * time.Second
)

// Advert is what a room shows to those outside it. Each text has at most 128
// bytes, and comes to its readers without control characters.
type Advert struct {
	Room uint64 // chosen at random by the room's maker
	Name string
	Game string // the title; a longer one is cut
	Hash string // of the game; opaque
	Kind string // what runs the game, such as a core's name; opaque

	Players, Seats int

	Protected bool // by a password
	Running   bool
	Public    bool // shown to everybody, not only to the LAN and friends
}

// plain removes what is not printable. Unlike [printable.Text], it makes no text longer.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if printable.Steers(r) {
			return -1
		}
		return r
	}, strings.ToValidUTF8(text, "?"))
}

// clip makes text printable and cuts it, between characters, to maxTextBytes.
func clip(text string) string {
	text = plain(text)
	return strings.ToValidUTF8(text[:min(len(text), maxTextBytes)], "")
}

func (a Advert) cleaned() (Advert, error) {
	a.Name, a.Game, a.Hash, a.Kind = plain(a.Name), clip(a.Game), plain(a.Hash), plain(a.Kind)
	for _, field := range [][2]string{{"name", a.Name}, {"game's hash", a.Hash}, {"kind", a.Kind}} {
		if len(field[1]) > maxTextBytes {
			return a, fmt.Errorf("the room's %s has %d bytes; the most is %d", field[0], len(field[1]), maxTextBytes)
		}
	}
	if min(a.Players, a.Seats) < 0 || max(a.Players, a.Seats) > maxPlayers {
		return a, fmt.Errorf("a room cannot have %d players and %d seats; each must be from 0 to %d", a.Players, a.Seats, maxPlayers)
	}
	return a, nil
}

// notice is an advert, or its withdrawal, as one node signed it.
type notice struct {
	Advert
	author      peer.ID
	incarnation uint64 // random, so that a restarted node need not know its last seq
	seq         uint64
	lifetime    time.Duration // zero in a withdrawal
	addrs       []ma.Multiaddr

	// Set by parseNotice.
	sealed, body, signature []byte
	key                     crypto.PubKey
}

func (n *notice) withdrawn() bool { return n.lifetime == 0 }

// signedBytes binds a signature to this use of the key and to one app.
func signedBytes(app string, body []byte) []byte {
	return slices.Concat([]byte("nullmodem advert\x00"+app+"\x00"), body)
}

func (n *notice) seal(app string, key crypto.PrivKey) ([]byte, error) {
	public, err := crypto.MarshalPublicKey(key.GetPublic())
	if err != nil {
		return nil, fmt.Errorf("sign the advert: %w", err)
	}
	var body, sealed wire.Writer
	body.Bytes(public)
	body.Fixed(n.incarnation)
	body.Uint(n.seq)
	body.Count(int(n.lifetime / time.Second))
	body.Fixed(n.Room)
	for _, text := range []string{n.Name, n.Game, n.Hash, n.Kind} {
		body.Text(text)
	}
	body.Count(n.Players)
	body.Count(n.Seats)
	body.Bool(n.Protected)
	body.Bool(n.Running)
	body.Bool(n.Public)
	writeAddrs(&body, n.addrs, maxEndpoints)
	signature, err := key.Sign(signedBytes(app, body))
	if err != nil {
		return nil, fmt.Errorf("sign the advert: %w", err)
	}
	sealed.Uint(ourVersion)
	sealed.Bytes(body)
	sealed.Bytes(signature)
	if len(sealed) > maxAdvertBytes {
		return nil, fmt.Errorf("the advert has %d bytes and the most is %d; an Ed25519 identity always fits", len(sealed), maxAdvertBytes)
	}
	return sealed, nil
}

// parseNotice does not check the signature, which costs a hundred times more
// than deciding that a notice is not wanted.
func parseNotice(sealed []byte) (*notice, error) {
	r := wire.NewReader(sealed)
	if len(sealed) > maxAdvertBytes || r.Uint() != ourVersion {
		return nil, wire.ErrMalformed
	}
	n := &notice{sealed: sealed, body: r.Bytes(maxAdvertBytes), signature: r.Bytes(maxAdvertBytes)}
	if err := r.End(); err != nil {
		return nil, err
	}
	r = wire.NewReader(n.body)
	public := r.Bytes(maxAdvertBytes)
	n.incarnation, n.seq = r.Fixed(), r.Uint()
	n.lifetime = time.Duration(r.Count(int(maxLifetime/time.Second))) * time.Second
	n.Room = r.Fixed()
	for _, text := range []*string{&n.Name, &n.Game, &n.Hash, &n.Kind} {
		*text = plain(r.Text(maxTextBytes))
	}
	n.Players, n.Seats = r.Count(maxPlayers), r.Count(maxPlayers)
	n.Protected, n.Running, n.Public = r.Bool(), r.Bool(), r.Bool()
	n.addrs = readAddrs(r)
	// What is left is for later releases to add fields in, under the same version.
	err := r.Err()
	if err == nil {
		n.key, err = crypto.UnmarshalPublicKey(public)
	}
	if err == nil {
		n.author, err = peer.IDFromPublicKey(n.key)
	}
	if err != nil {
		return nil, fmt.Errorf("read an advert: %w", err)
	}
	return n, nil
}

func (n *notice) genuine(app string) bool {
	ok, err := n.key.Verify(signedBytes(app, n.body), n.signature)
	return ok && err == nil
}
