package page

import (
	"encoding/binary"
	"fmt"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/livepad"
	"github.com/nullmodem-net/nullmodem/emu"
)

// maxLocals is how many may play on one page.
const maxLocals = 4

// wirePad is one player's part of a pads message.
type wirePad = livepad.State

func parsePads(message []byte) (all [maxLocals]wirePad, err error) {
	if want := binary.Size(all); len(message) != want {
		return all, fmt.Errorf("pads take %d bytes, not %d", want, len(message))
	}
	_, err = binary.Decode(message, binary.LittleEndian, &all)
	return all, err
}

// pads are those of the page's players.
type pads [maxLocals]livepad.Pad

func (p *pads) set(all [maxLocals]wirePad) {
	for i, state := range all {
		p[i].Set(state)
	}
}

// read returns a player's pad for the next frame.
func (p *pads) read(local int) emu.Pad {
	if local >= maxLocals {
		return emu.Pad{}
	}
	return p[local].Read()
}
