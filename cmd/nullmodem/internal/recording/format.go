// Package recording stores a match, so that it can be played again and checked.
//
// A file is a line that names the format and its version, and then records. Each
// is its length as a varint, a kind, its bytes, and their CRC-32 in four
// little-endian bytes. Records are only ever appended, so after a crash a file is
// whole up to its last complete one.
//
//	header    JSON: the game, what ran it and who played
//	state     a step, and the state before it, compressed as a Snappy block
//	steps     the first's number, a fingerprint after the last, and runs of equal inputs
//	end       nothing: the recording was closed in good order
//	keyframe  as a state, since format 2
//
// A state follows the header, unless the console cannot save. Another follows
// wherever the recording node had to load one, after a desync or an outage.
// A keyframe is what the steps before it lead to, and serves only for seeking.
package recording

import (
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
)

const (
	magic = "nullmodem recording "
	// Version is that of the format which is written.
	Version = 2
	// Ext ends the name of a recording.
	Ext = ".nmrec"

	// MaxState is the size of the largest state.
	MaxState = 128 << 20
	// MaxSteps is the most steps in one record.
	MaxSteps = 3600

	maxHeader = 1 << 20
	maxRecord = MaxState + MaxState/4
	maxSeats  = 16
	maxInput  = 64
	maxStep   = 1<<31 - 1 - MaxSteps
	crcSize   = 4
)

const (
	headerRecord byte = iota + 1
	stateRecord
	stepsRecord
	endRecord
	keyframeRecord
)

const (
	// minKeyframeGap is in steps. A seek runs up to so many, which takes a NES core 0.3 s.
	minKeyframeGap = 300
	// keyframeBytesPerStep bounds what keyframes add to a recording: 14 MB an hour.
	keyframeBytesPerStep = 64
)

// keyframeGap is the steps from a state, of that size when compressed, to the next keyframe.
func keyframeGap(size int) int { return max(minKeyframeGap, size/keyframeBytesPerStep) }

// Header says what was played.
type Header struct {
	Title string `json:"title"`
	Hash  string `json:"hash"`
	// GameHeader is the header that the game was played with, such as iNES. The first
	// release wrote none, since its hashes covered the header.
	GameHeader []byte `json:"header,omitempty"`
	// Second is the hash of the other cartridge of a linked pair, and SecondTitle its title.
	Second      string            `json:"second,omitempty"`
	SecondTitle string            `json:"second_title,omitempty"`
	Core        string            `json:"core"`
	Version     string            `json:"version"`
	Options     map[string]string `json:"options,omitempty"`
	Devices     map[int]string    `json:"devices,omitempty"`
	Cheats      []emu.Cheat       `json:"cheats,omitempty"`
	Seed        uint64            `json:"seed,string"`
	// FrameRate is in steps a second. The first release did not write it.
	FrameRate float64 `json:"frame_rate,omitempty"`
	// Clock is what the console's clock was set to, and Began the real time.
	Clock time.Time `json:"clock"`
	Began time.Time `json:"began"`
	Room  string    `json:"room,omitempty"`
	// Alone says that the console was told that this is no match.
	Alone bool `json:"alone,omitempty"`
	// Players has a name for each seat, which is empty if nobody had it at the start.
	Players []string `json:"players"`
}

// Part is a state or some steps.
type Part struct {
	// Step is the one that State comes before, or the first of Inputs.
	Step  int
	State []byte
	// Inputs has each step's inputs, by seat; nil where the game played the seat.
	Inputs [][][]byte
	// Fingerprint is the console's after the last of them.
	Fingerprint uint64
}
