package gameplay

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

// The first byte of a command on TCP.
const (
	storeSave        = 1 // name, size, data
	fetchSave        = 2 // name
	storeSettings    = 3 // settingsSize bytes
	fetchSettings    = 4
	register         = 5 // seat, plugin, raw, ID
	getRegistrations = 6
	disconnect       = 7   // ID
	fetchSizedSave   = 8   // name
	storeSlot        = 64  // plus the slot; size, data
	fetchSlot        = 128 // plus the slot

	slots        = 64
	settingsSize = 24
	maxSaveName  = 512
)

// Only player 1 may have a memory pak, since only its saves are shared. Nobody has
// a transfer pak: mupen64plus unplugs it, and a made-up input must not plug it back in.
const (
	noPak       = 1
	memoryPak   = 2
	transferPak = 4
	rawPak      = 5
)

// safePlugin keeps a plugin byte within the table that mupen64plus indexes with it, unchecked.
func safePlugin(plugin byte) byte {
	if plugin > rawPak {
		return noPak
	}
	return plugin
}

// registration is what a core registers for its seat, as it is on the wire: ID, plugin, and whether its input
// plugin is raw. It is all zeros for a seat with no core.
type registration [6]byte

func (r registration) id() uint32   { return order.Uint32(r[:]) }
func (r registration) plugin() byte { return r[4] }

// command is one request of a core. Saves, settings and slots are all files, so a
// command that stores any of them has the kind storeSave, and one that fetches
// fetchSave or fetchSizedSave.
type command struct {
	kind         byte
	file         string
	data         []byte
	seat         int
	registration registration
}

// readCommand refuses a store before reading its data, unless mayStore.
func readCommand(r *bufio.Reader, mayStore bool) (c command, err error) {
	if c.kind, err = r.ReadByte(); err != nil {
		return c, err
	}
	switch kind := c.kind; {
	case kind == storeSave, kind == fetchSave, kind == fetchSizedSave:
		c.file, err = readSaveName(r)
	case kind == storeSettings:
		c.kind, c.file, c.data = storeSave, settingsName, make([]byte, settingsSize)
	case kind == fetchSettings:
		c.kind, c.file = fetchSave, settingsName
	case kind >= storeSlot && kind < storeSlot+slots:
		c.kind, c.file = storeSave, slotName(kind-storeSlot)
	case kind >= fetchSlot && kind < fetchSlot+slots:
		c.kind, c.file = fetchSave, slotName(kind-fetchSlot)
	case kind == register:
		var b [7]byte
		_, err = io.ReadFull(r, b[:])
		c.seat = int(b[0])
		if c.seat > 0 && b[1] == memoryPak || b[1] == transferPak {
			b[1] = noPak
		}
		c.registration = registration{b[3], b[4], b[5], b[6], b[1], b[2]}
	case kind == disconnect:
		_, err = io.ReadFull(r, c.registration[:4])
	case kind != getRegistrations:
		err = fmt.Errorf("the command %d is unknown", kind)
	}
	if err != nil || c.kind != storeSave {
		return c, err
	}
	if !mayStore {
		return c, errors.New("only player 1 may store saves and settings")
	}
	if c.data == nil {
		var size [4]byte
		if _, err := io.ReadFull(r, size[:]); err != nil {
			return c, err
		}
		if order.Uint32(size[:]) > MaxFile {
			return c, errTooLarge
		}
		c.data = make([]byte, order.Uint32(size[:]))
	}
	_, err = io.ReadFull(r, c.data)
	return c, err
}

func readSaveName(r *bufio.Reader) (string, error) {
	name, err := r.ReadSlice(0)
	if len(name) > maxSaveName {
		return "", fmt.Errorf("a save's name is over the limit of %d bytes", maxSaveName)
	}
	return saveName(strings.TrimSuffix(string(name), "\x00")), err
}
