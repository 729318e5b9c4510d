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

// files is what has been heard of player 1's, by name.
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
