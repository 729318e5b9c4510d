package retroarch

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// An RZIP file is the magic, a version, a '#', the size of a chunk (4 bytes) and of the
// whole (8 bytes) before compression. Then comes each chunk: its size (4 bytes) and a zlib
// stream. Numbers are little-endian.
const (
	rzipMagic      = "#RZIPv"
	rzipVersion    = 1
	rzipHeaderSize = 20
)

var errDamaged = errors.New("RetroArch compressed it, and it is damaged or cut short")

// Decompress returns what a save holds, whether or not RetroArch has compressed it. One
// that would grow past limit bytes is refused.
func Decompress(file []byte, limit int) ([]byte, error) {
	if !bytes.HasPrefix(file, []byte(rzipMagic)) {
		return file, nil
	}
	if len(file) < rzipHeaderSize {
		return nil, errDamaged
	}
	if version := file[len(rzipMagic)]; version != rzipVersion {
		return nil, fmt.Errorf("RetroArch compressed it in version %d of its format, and only version %d is known: save there again with SaveRAM compression off", version, rzipVersion)
	}
	size := binary.LittleEndian.Uint64(file[12:])
	if size > uint64(limit) {
		return nil, fmt.Errorf("unpacked, it is over the limit of %d MiB", limit>>20)
	}
	var save bytes.Buffer
	for rest := file[rzipHeaderSize:]; uint64(save.Len()) < size; {
		if len(rest) < 4 || uint64(binary.LittleEndian.Uint32(rest)) > uint64(len(rest)-4) {
			return nil, errDamaged
		}
		end := 4 + int(binary.LittleEndian.Uint32(rest))
		chunk, err := zlib.NewReader(bytes.NewReader(rest[4:end]))
		if err == nil {
			_, err = save.ReadFrom(io.LimitReader(chunk, int64(size)-int64(save.Len())+1))
		}
		if err != nil {
			return nil, errDamaged
		}
		rest = rest[end:]
	}
	if size == 0 || uint64(save.Len()) != size {
		return nil, errDamaged
	}
	return save.Bytes(), nil
}
