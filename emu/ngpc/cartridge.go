package ngpc

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// MaxCartridge is the size of the largest cartridge, in bytes: two flash chips.
const MaxCartridge = 2 * chipWindow

// ErrNotCartridge is wrapped by New's error for a file of some other kind.
var ErrNotCartridge = errors.New("not a Neo Geo Pocket cartridge")

// Offsets in a cartridge's header.
const (
	headerMaker  = 0x09 // follows "COPYRIGHT" or " LICENSED"
	headerEntry  = 0x1C
	headerID     = 0x20 // a catalogue number and a revision
	headerSystem = 0x23
	headerTitle  = 0x24
	headerSize   = 0x40

	maker = " BY SNK CORPORATION"
	// systemColour marks a colour game. A monochrome one has 0.
	systemColour = 0x10
)

// checkCartridge refuses what the BIOS would not start.
func checkCartridge(file []byte) error {
	switch {
	case len(file) < headerEntry || string(file[headerMaker:headerEntry]) != maker:
		return fmt.Errorf("%w: it does not begin with SNK's licence line; give a .ngp or .ngc file", ErrNotCartridge)
	case len(file) > MaxCartridge:
		return fmt.Errorf("%w: it has %d bytes, and the largest has %d", ErrNotCartridge, len(file), MaxCartridge)
	case len(file) < headerSize:
		return fmt.Errorf("the cartridge is truncated: it ends inside its header, after %d bytes; copy the file again", len(file))
	}
	entry := entryPoint(file)
	offset, ok := flashOffset(entry)
	switch {
	case !ok:
		return fmt.Errorf("the cartridge is damaged: its program starts at 0x%06X, which is outside any cartridge", entry)
	case offset >= len(file):
		return fmt.Errorf("the cartridge is truncated: it has %d bytes, but its program starts at byte %d; copy the file again", len(file), offset)
	}
	return nil
}

func entryPoint(header []byte) uint32 {
	return binary.LittleEndian.Uint32(header[headerEntry:]) & 0xFFFFFF
}
