package libretro

import (
	"encoding/binary"
	"fmt"

	"github.com/nullmodem-net/nullmodem/emu"
)

// Nestopia has no disk control, and its buttons reach only two disks. So a side is chosen
// by changing the core's own state, where these four bytes describe the drive.
const (
	famicomSides = iota
	famicomFlags
	famicomSide
	famicomMountsIn // frames
	famicomDriveSize

	famicomInserted = 1 // among the flags
	// famicomMounting is the wait with which Nestopia itself puts a disk in.
	famicomMounting = 180
)

// nestopiaChunk finds a chunk in one of Nestopia's states by its path, or returns nil. A
// chunk is four bytes of name, four of length, and its content, which may be more chunks.
func nestopiaChunk(data []byte, path ...string) []byte {
	for len(path) > 0 {
		if len(data) < 8 || uint64(binary.LittleEndian.Uint32(data[4:])) > uint64(len(data)-8) {
			return nil
		}
		end := 8 + int(binary.LittleEndian.Uint32(data[4:]))
		if string(data[:4]) == path[0] {
			data, path = data[8:end], path[1:]
		} else {
			data = data[end:]
		}
	}
	return data
}

// famicomDrive saves the core's state, and returns the drive's part of it.
func (c *core) famicomDrive() ([]byte, error) {
	if err := c.serialize(); err != nil {
		return nil, err
	}
	drive := nestopiaChunk(c.own, "NST\x1a", "IMG\x00", "DSK\x00")
	if len(drive) != famicomDriveSize {
		return nil, fmt.Errorf("the state of the core %s does not show its disk drive", c.id.Name)
	}
	return drive, nil
}

// famicomMechanism is the part of Nestopia's state that has the drive's motor and head.
type famicomMechanism struct {
	control []byte // the register at $4025
	// head is the position on the disk, and data that in its image, which has no gaps.
	head, data []byte
	timer      []byte // zero while the motor is off
}

// findMechanism returns false for a game that is on no disk.
func findMechanism(own []byte) (famicomMechanism, bool) {
	chunk := nestopiaChunk(own, "NST\x1a", "IMG\x00", "DRV\x00")
	if len(chunk) != 16 {
		return famicomMechanism{}, false
	}
	return famicomMechanism{control: chunk[:1], head: chunk[4:6], data: chunk[6:8], timer: chunk[12:15]}, true
}

// amendFamicomHead keeps the head at the disk's start. While the motor spins up, the position
// in the image is left over from the last reading, and loading a state moves the head there.
func amendFamicomHead(own []byte) {
	if m, ok := findMechanism(own); ok && binary.LittleEndian.Uint16(m.head) == 0 {
		clear(m.data)
	}
}

// writesFamicomDisk reports whether the core is Nestopia, with its drive turning in write mode.
func (c *Console) writesFamicomDisk() bool {
	const readMode = 0x04
	if c.loaded.Info.Name != "Nestopia" {
		return false
	}
	data, _ := c.saveCore(nil) // a core that fails here fails its next step too
	s, _ := parseState(data)
	m, ok := findMechanism(s.own)
	return ok && m.control[0]&readMode == 0 && [3]byte(m.timer) != [3]byte{}
}

// findSides names the sides of the game's disks, if the core is one that can be given any.
func (c *core) findSides() (names []string) {
	if c.id.Name != "Nestopia" || !c.info.CanSave {
		return nil
	}
	drive, err := c.famicomDrive()
	if err != nil || drive[famicomSides] < 2 {
		return nil // L and R still work
	}
	c.drive.sides = min(int(drive[famicomSides]), emu.MaxDiscs)
	for side := range c.drive.sides {
		names = append(names, fmt.Sprintf("Disk %d, side %c", side/2+1, 'A'+side%2))
	}
	return names
}

func (c *core) side() (int, error) {
	drive, err := c.famicomDrive()
	if err != nil || drive[famicomFlags]&famicomInserted == 0 {
		return -1, err
	}
	return int(drive[famicomSide]), nil
}

func (c *core) turnTo(side int) error {
	drive, err := c.famicomDrive()
	if err != nil {
		return err
	}
	drive[famicomFlags] |= famicomInserted
	drive[famicomSide], drive[famicomMountsIn] = byte(side), famicomMounting
	if !c.succeeds(c.api.unserialize, addressOf(&c.own[0]), uintptr(len(c.own))) {
		return fmt.Errorf("the core %s refused to turn the disk", c.id.Name)
	}
	return nil
}
