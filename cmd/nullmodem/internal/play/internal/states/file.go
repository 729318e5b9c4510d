// Package states reads and writes files of save states, and keeps them in the home folder.
//
//	file = "nullmodem state 1\n" header picture state
//	part = length:u32 body crc:u32
//
// The header is JSON, the picture a PNG or empty, and the state a Snappy block. Each part
// has its own checksum, so that a list of states need not read the states themselves.
package states

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/nullmodem-net/nullmodem/emu"
)

const (
	// Ext ends the name of a state's file.
	Ext     = ".nmstate"
	magic   = "nullmodem state "
	version = 1

	// Limits on a file's parts, in bytes. Snappy can add a sixth to a state.
	maxHeader, maxPicture, maxPacked = 1 << 20, 1 << 20, emu.MaxState + emu.MaxState/4
	// maxGrowth is how many times its own size a Snappy block can unpack to: 64 bytes for 3.
	maxGrowth = 22
)

var (
	errNotState = errors.New("it is not a nullmodem state; those of other emulators cannot be loaded")
	errDamaged  = errors.New("it is damaged or cut short")
	errNewer    = errors.New("it is from a newer nullmodem: update this one")
)

// File is the content of a state's file.
type File struct{ Header, Picture, State []byte }

// Is reports whether data begins as a state's file of any version does.
func Is(data []byte) bool { return bytes.HasPrefix(data, []byte(magic)) }

func (f File) encode() ([]byte, error) {
	if len(f.Header) > maxHeader || len(f.Picture) > maxPicture || len(f.State) > emu.MaxState {
		return nil, errors.New("the state is too large for a file")
	}
	data := fmt.Appendf(nil, "%s%d\n", magic, version)
	for _, part := range [][]byte{f.Header, f.Picture, s2.EncodeSnappy(nil, f.State)} {
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(part))), part...)
		data = binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(part))
	}
	return data, nil
}

// Peek reads a file's header and picture.
func Peek(from io.Reader) (File, error) { return peek(bufio.NewReader(from)) }

func peek(r *bufio.Reader) (f File, err error) {
	line, _ := r.ReadSlice('\n') // whatever cuts it short leaves it malformed
	digits, isState := strings.CutPrefix(string(line), magic)
	number, _ := strconv.Atoi(strings.TrimSuffix(digits, "\n"))
	switch {
	case !isState:
		return f, errNotState
	case number > version:
		return f, errNewer
	case number != version:
		return f, errDamaged
	}
	if f.Header, err = readPart(r, maxHeader); err == nil {
		f.Picture, err = readPart(r, maxPicture)
	}
	return f, err
}

// Read reads a whole file.
func Read(from io.Reader) (File, error) {
	r := bufio.NewReader(from)
	f, err := peek(r)
	if err != nil {
		return f, err
	}
	packed, err := readPart(r, maxPacked)
	if err != nil {
		return f, err
	}
	if size, err := s2.DecodedLen(packed); err != nil || size > min(emu.MaxState, maxGrowth*len(packed)) {
		return f, errDamaged
	}
	if f.State, err = s2.Decode(nil, packed); err != nil || len(f.State) == 0 {
		return f, errDamaged
	}
	return f, nil
}

// readPart spends memory only on bytes that the file really has.
func readPart(r io.Reader, limit uint32) ([]byte, error) {
	var length, sum uint32
	if binary.Read(r, binary.LittleEndian, &length) != nil || length > limit {
		return nil, errDamaged
	}
	body, err := io.ReadAll(io.LimitReader(r, int64(length)))
	if err != nil {
		return nil, err
	}
	if binary.Read(r, binary.LittleEndian, &sum) != nil || sum != crc32.ChecksumIEEE(body) {
		return nil, errDamaged
	}
	return body, nil
}
