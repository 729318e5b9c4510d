package gamefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

var (
	errOtherGame = errors.New("it is for another game, or another dump of this one")
	errCutShort  = errors.New("it is cut short or damaged")
)

// applyPatch returns what an IPS, BPS or UPS patch makes of source, which it does not change.
func applyPatch(patch, source []byte) (target []byte, err error) {
	switch {
	case hasAt(patch, 0, "PATCH"):
		target, err = applyIPS(&patchReader{rest: patch[len("PATCH"):]}, source)
	case hasAt(patch, 0, "BPS1"):
		target, err = applyChecked(patch, source, applyBPS)
	case hasAt(patch, 0, "UPS1"):
		target, err = applyChecked(patch, source, applyUPS)
	default:
		err = errors.New("it is not an IPS, BPS or UPS patch")
	}
	if err == nil && len(target) == 0 {
		err = errors.New("it leaves nothing of the game")
	}
	return target, err
}

// patchReader gives zeros once it has failed.
type patchReader struct {
	rest   []byte
	failed bool
}

func (r *patchReader) more() bool { return len(r.rest) > 0 && !r.failed }

func (r *patchReader) bytes(n int) []byte {
	if r.failed = r.failed || n > len(r.rest); r.failed {
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// fixed reads a big-endian number of that many bytes.
func (r *patchReader) fixed(size int) (n int) {
	for _, b := range r.bytes(size) {
		n = n<<8 | int(b)
	}
	return n
}

// number reads one of BPS and UPS: seven bits a byte, the lowest first, until a byte with
// its top bit set. Each further byte also adds one in its own place.
func (r *patchReader) number() (n int) {
	for shift := 0; shift < 42 && !r.failed; shift += 7 {
		b := r.fixed(1)
		n += b & 0x7f << shift
		if b&0x80 != 0 {
			return n
		}
		n += 0x80 << shift
	}
	r.failed = true
	return 0
}

func applyIPS(r *patchReader, source []byte) ([]byte, error) {
	const eof = 0x454f46 // also an address, where more than a new size follows
	target := bytes.Clone(source)
	for r.more() {
		at := r.fixed(3)
		if at == eof && len(r.rest) == 0 {
			return target, nil
		}
		if at == eof && len(r.rest) == 3 {
			size := r.fixed(3)
			return grow(target, size)[:size], nil
		}
		data := r.bytes(r.fixed(2))
		if len(data) == 0 {
			count := r.fixed(2)
			data = bytes.Repeat(r.bytes(1), count)
		}
		if len(data) == 0 {
			break
		}
		target = grow(target, at+len(data))
		copy(target[at:], data)
	}
	return nil, errCutShort
}

// grow pads data with zeros to at least that size.
func grow(data []byte, size int) []byte { return append(data, make([]byte, max(size-len(data), 0))...) }

// applyChecked does what BPS and UPS share: both begin with the two sizes, and end with
// the CRC-32 of the source, the target and the patch.
func applyChecked(patch, source []byte, apply func(r *patchReader, source, target []byte)) ([]byte, error) {
	const magic, footer = 4, 12
	end := len(patch) - footer
	if end < magic {
		return nil, errCutShort
	}
	matches := func(data []byte, sum int) bool {
		return crc32.ChecksumIEEE(data) == binary.LittleEndian.Uint32(patch[end+4*sum:])
	}
	r := &patchReader{rest: patch[magic:end]}
	sourceSize, targetSize := r.number(), r.number()
	switch {
	case r.failed || !matches(patch[:end+8], 2):
		return nil, errCutShort
	case targetSize > MaxSize:
		return nil, fmt.Errorf("it makes a game of over %d MiB", MaxSize>>20)
	case targetSize == len(source) && matches(source, 1):
		return source, nil // it has been applied before
	case sourceSize != len(source) || !matches(source, 0):
		return nil, errOtherGame
	}
	target := make([]byte, targetSize)
	apply(r, source, target)
	if r.failed || !matches(target, 1) {
		return nil, errCutShort
	}
	return target, nil
}

func applyBPS(r *patchReader, source, target []byte) {
	const sourceRead, targetRead, sourceCopy, targetCopy = 0, 1, 2, 3
	r.bytes(r.number()) // metadata
	var from [4]int     // where each kind of action reads next
	for at := 0; r.more(); {
		n := r.number()
		action, size := n&3, n>>2+1
		from[sourceRead] = at
		if action >= sourceCopy {
			move := r.number()
			from[action] += move >> 1 * (1 - move&1*2) // the lowest bit is the sign
		}
		start := from[action]
		switch {
		case size > len(target)-at || start < 0:
			r.failed = true
		case action == targetRead:
			copy(target[at:], r.bytes(size))
		case action == targetCopy && start < at:
			for i := range size { // it may read what it has just written
				target[at+i] = target[start+i]
			}
		case action != targetCopy && start+size <= len(source):
			copy(target[at:], source[start:start+size])
		default:
			r.failed = true
		}
		at, from[action] = at+size, start+size
	}
}

func applyUPS(r *patchReader, source, target []byte) {
	copy(target, source)
	for at := 0; r.more(); {
		at = min(at+r.number(), len(target))
		for change := -1; change != 0; at++ {
			change = r.fixed(1)
			if at < len(target) {
				target[at] ^= byte(change)
			}
		}
	}
}
