package lobbycompat

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/nullmodem-net/nullmodem/lobbycompat/internal/gameplay"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/wire"
)

// KindPrefix starts the Kind in the label of a frontend's room. The emulator's name follows.
const KindPrefix = "lobby/"

const (
	// detailsVersion covers all that nodes say to each other in a frontend's room.
	detailsVersion = 1
	// maxText is the bytes of a game's name, its hash or an emulator's build.
	maxText     = 512
	maxFeatures = 1 << 10
	// usualMaxDelay, in frames, covers a round trip of 600 ms.
	usualMaxDelay = 20
)

// details are a room's settings, which anybody who sees the room may read.
type details struct {
	// edits counts the edits, since one that changes nothing must still be answered.
	edits                 uint64
	name, emulator, build string
	game, md5             string
	bufferTarget          int
	features              map[string]string
}

// setGame takes over what a frontend may edit.
func (d *details) setGame(sent *roomSent) error {
	d.edits++
	d.game, d.md5, d.features = plain(clip(plain(sent.Game), maxText)), plain(sent.MD5), plainFeatures(sent.Features)
	if len(d.md5) > maxText || len(d.build) > maxText {
		return refuse(otherFailure, "The MD5 and client_sha may have %d bytes each.", maxText)
	}
	if len(d.features) > maxFeatures || len(d.encode()) > lobby.MaxDetails {
		return refuse(otherFailure, "The room's features are over the limit of %d KiB or %d entries. Try fewer cheats.",
			lobby.MaxDetails>>10, maxFeatures)
	}
	return nil
}

func (d *details) encode() []byte {
	w := wire.Writer{detailsVersion}
	w.Uint(d.edits)
	for _, text := range []string{d.name, d.emulator, d.build, d.game, d.md5} {
		w.Text(text)
	}
	w.Count(d.bufferTarget)
	w.Count(len(d.features))
	for _, key := range slices.Sorted(maps.Keys(d.features)) {
		w.Text(key)
		w.Text(d.features[key])
	}
	return w
}

func parseDetails(data []byte) (details, error) {
	r := wire.NewReader(data)
	if r.Byte() != detailsVersion {
		return details{}, refuse(mismatch, "The room was made by another version of nullmodem.")
	}
	d := details{
		edits: r.Uint(), name: plain(r.Text(lobby.MaxName)), emulator: r.Text(maxEmulator), build: r.Text(maxText),
		game: plain(r.Text(maxText)), md5: plain(r.Text(maxText)), bufferTarget: r.Count(lockstep.MaxDelay), features: map[string]string{},
	}
	for range r.Count(maxFeatures) {
		key := r.Text(lobby.MaxDetails)
		d.features[key] = r.Text(lobby.MaxDetails)
	}
	d.features = plainFeatures(d.features)
	return d, r.End()
}

func (d *details) settings() lobby.Settings {
	least := max(d.bufferTarget, 1)
	return lobby.Settings{Seats: gameplay.Seats, Details: d.encode(), Options: lockstep.Options{
		Lane: true, NoStates: true, Delay: lockstep.Delay{Min: least, Max: max(least, usualMaxDelay)},
	}}
}

// label has a digest of the details for its hash, so that they are fetched again only after an edit.
func (d *details) label() node.Label {
	return node.Label{Title: d.game, Hash: digest(d.encode()), Kind: KindPrefix + d.emulator}
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

func (d *details) shown(port int, protected bool) *roomShown {
	return &roomShown{Name: d.name, Game: d.game, MD5: d.md5, Port: port, Protected: protected, Features: d.features}
}

// admits checks that a frontend would run the same game.
func (d *details) admits(q *request) error {
	switch {
	case q.Emulator != "" && q.Emulator != d.emulator:
		return refuse(mismatch, "The room is for %s.", d.emulator)
	case q.Build != d.build:
		return refuse(mismatch, "The room is for version %s of the emulator, and this is %s.", d.build, clip(q.Build, maxText))
	case plain(q.Room.MD5) != d.md5:
		return refuse(mismatch, "This ROM is not the room's, which is %s.", d.game)
	}
	return nil
}
