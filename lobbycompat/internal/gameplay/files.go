package gameplay

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"

	"github.com/nullmodem-net/nullmodem/wire"
)

// Limits on what player 1 shares: saves, settings and custom slots.
const (
	// MaxFile and MaxShared are the bytes of one, and of all.
	MaxFile   = 16 << 20
	MaxShared = 32 << 20
	maxFiles  = 128

	// pieceSize is how much of a file one entry of the log carries.
	pieceSize = 64 << 10
)

var errTooLarge = fmt.Errorf("a save is over the limit of %d MiB, or all are over %d MiB", MaxFile>>20, MaxShared>>20)

// standIn returns what a core is given for a file that player 1 never shared, since
// hanging up is no refusal: mupen64plus then reads for ever, and gopher64 crashes.
// Only player 1's core writes saves to disk, so nobody's are replaced by these.
func standIn(c command, gopher64 bool) ([]byte, bool) {
	switch {
	case c.kind == fetchSizedSave:
		return nil, true
	case gopher64 && (c.file == slotName(0) || c.file == slotName(1)): // its clock and its random seed
		return make([]byte, 8), true
	case c.file == settingsName:
		// mupen64plus's own, for a game that it does not know.
		const cyclesPerOp, siDuration, recompiler = 2, 0x900, 2
		var settings []byte
		for _, value := range []uint32{cyclesPerOp, 0, 0, siDuration, recompiler, 0} {
			settings = order.AppendUint32(settings, value)
		}
		return settings, true
	}
	// The command has no size, and all zeros mean that there is no save.
	size, known := map[string]int{saveName("mpk"): 128 << 10, saveName("fla"): 128 << 10, saveName("sra"): 32 << 10, saveName("eep"): 2 << 10}[c.file]
	return make([]byte, size), known
}

const settingsName = "settings"

func saveName(extension string) string { return "save " + extension }
func slotName(slot byte) string        { return fmt.Sprint("slot ", slot) }

// files holds player 1's files, as far as they have arrived, by name.
type files map[string]*file

type file struct {
	data []byte
	size int
}

// whole returns a file once all of it is here. Its bytes never change.
func (f files) whole(name string) ([]byte, bool) {
	if file := f[name]; file != nil && len(file.data) == file.size {
		return file.data, true
	}
	return nil, false
}

// fits reports whether a file may be stored, in place of any of its name.
func (f files) fits(name string, size int) bool {
	count := 1
	for other, file := range f {
		if other != name {
			count, size = count+1, size+file.size
		}
	}
	return count <= maxFiles && size <= MaxShared
}

// piece returns the message that carries a file from offset on. It is packed
// because most saves are blank, and the other cores wait for all of them.
func piece(name string, data []byte, offset int) []byte {
	w := wire.Writer{pieceMessage}
	w.Bytes([]byte(name))
	w.Count(len(data))
	w.Count(offset)
	message := bytes.NewBuffer(w)
	// Neither the level nor a write to memory can fail.
	packer, _ := flate.NewWriter(message, flate.BestSpeed)
	_, _ = packer.Write(data[offset:min(offset+pieceSize, len(data))])
	_ = packer.Close()
	return message.Bytes()
}

// hear takes in a piece. One that is malformed, or not its file's next, is ignored.
func (f files) hear(r *wire.Reader) {
	name, size, offset := string(r.Bytes(2*maxSaveName)), r.Count(MaxFile), r.Count(MaxFile)
	if r.Err() != nil || offset > size {
		return
	}
	data := make([]byte, min(size-offset, pieceSize))
	if _, err := io.ReadFull(flate.NewReader(bytes.NewReader(r.Rest())), data); err != nil {
		return
	}
	if offset == 0 && f.fits(name, size) {
		f[name] = &file{data, size}
	} else if file := f[name]; file != nil && file.size == size && len(file.data) == offset {
		file.data = append(file.data, data...)
	}
}
