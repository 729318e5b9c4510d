package libretro

import (
	"bytes"
	"encoding/gob"
	"sync/atomic"

	"github.com/nullmodem-net/nullmodem/emu"
)

// A call is one byte, its op, down one pipe, answered by one byte, its outcome,
// up another. All else lies in shared memory, which belongs to the child
// between the two bytes and to the parent otherwise. Both are the same program,
// so they agree on the layout.
type op byte

const (
	opIdentify op = iota
	opLoad
	opStep
	opSave
	opRestore
	opRestoreBuffer
	opReadBuffer
	opNothing
	opFingerprint
	opReset
	opDisc
	opInsert
	opCheats
	opRAM
	opBattery
	opSide
	opUnload
)

// The outcomes of a call. With a failure, the bulk is its message.
const (
	done byte = iota
	failed
	// refused is a failure that the core's own last words may explain.
	refused
	// asks is no outcome yet: the child lends the memory back, for the link's sake, until
	// the next byte comes down. See netpacket.go.
	asks
)

const (
	maxPorts   = 16
	maxPicture = 32 << 20 // bytes
	maxSide    = 4096     // pixels
	maxSamples = 1 << 16  // stereo samples in a frame
)

// shared is mapped in both processes. Only the pages in use cost memory. A
// core can scribble on it, so the parent checks each size that it reads.
type shared struct {
	pads [maxPorts]emu.Pad
	want emu.Output
	// saveFirst has the child save its state in saveBuffer before it does the next call.
	saveFirst  bool
	saveBuffer uint8

	askedForGPU bool
	view        view
	sampleCount uint32
	// stretch is the samples that a frame should have over those that it has,
	// which is 1 until the core changes its rates.
	stretch     float64
	fingerprint uint64
	batterySum  uint64
	sideSums    [2]uint64 // of a pair's batteries
	bulkSize    uint32
	// The parent sets netNews at any time, and clears it when the child asks with wantsNews.
	netNews   atomic.Uint32
	wantsNews bool

	samples [2 * maxSamples]int16
	pixels  [maxPicture]byte
	bulk    [emu.MaxState]byte
}

// identity is the result of opIdentify.
type identity struct {
	Name, Version string
	Extensions    []string
	BlockExtract  bool
}

// loadOrder is the argument of opLoad.
type loadOrder struct {
	Game, SystemDir, SaveDir, RescueDir string
	Overrides                           emu.Overrides
	Battery                             []byte
	Options                             map[string]string
	Devices                             map[int]string
	FromHost                            bool
	Clock                               int64 // Unix seconds
	Alone                               bool
	Adapter                             adapter
	BIOSAdvice                          string // for a game that does not load

	// Sides are the consoles of a pair, of which one is Heard. Measure asks for a Layout.
	Sides   []sideOrder
	Heard   int
	Measure bool
}

// loaded is the result of opLoad.
type loaded struct {
	Info          emu.Info
	Options       []Option
	Devices       map[int][]string
	Warnings      []string
	WritesOnClose bool
	Links         bool
	Layout        layout
	Separable     bool // a pair's state can be taken apart
	Protocol      string
	Discs         []string
}

// encode uses gob, which unlike JSON keeps a path that is not UTF-8.
func encode(value any) ([]byte, error) {
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(value)
	return b.Bytes(), err
}

func decode(data []byte, value any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(value) }
