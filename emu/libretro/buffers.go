package libretro

import (
	"cmp"
	"fmt"
	"math"

	"github.com/nullmodem-net/nullmodem/emu"
)

// The states of rollback stay in the core's process, where the core writes and reads them
// in place. A state that leaves is copied twice more each way, and has a checksum.

var _ emu.StateBuffers = (*Console)(nil)

// SaveBuffer is as in [emu.StateBuffers]. Waking the core's process costs more than a
// small state does, so it saves at the start of the next call, which returns any error.
func (c *Console) SaveBuffer(buffer int) error {
	if err := cmp.Or(c.child.dead, checkBuffer(buffer)); err != nil {
		return err
	}
	if c.child.mem.saveFirst {
		if _, err := c.child.call(opNothing, nil); err != nil {
			return err
		}
	}
	c.child.mem.saveFirst, c.child.mem.saveBuffer = true, uint8(buffer)
	return nil
}

// RestoreBuffer is as in [emu.StateBuffers].
func (c *Console) RestoreBuffer(buffer int) error {
	_, err := c.callBuffer(opRestoreBuffer, buffer)
	return err
}

// ReadBuffer is as in [emu.StateBuffers]. The core's own files are as they are now.
func (c *Console) ReadBuffer(buffer int) ([]byte, error) {
	files, err := c.appendFiles(nil)
	if err != nil {
		return nil, err
	}
	state, err := c.callBuffer(opReadBuffer, buffer)
	return append(files, state...), err
}

func checkBuffer(buffer int) error {
	if buffer < 0 || buffer > math.MaxUint8 {
		return fmt.Errorf("there is no state buffer %d", buffer)
	}
	return nil
}

func (c *Console) callBuffer(op op, buffer int) ([]byte, error) {
	if err := checkBuffer(buffer); err != nil {
		return nil, err
	}
	return c.child.call(op, []byte{byte(buffer)})
}

// useBuffer answers opRestoreBuffer and opReadBuffer.
func (c *core) useBuffer(result []byte, op op, buffer uint8) ([]byte, error) {
	s := &c.buffers[buffer]
	switch {
	case len(s.own) == 0:
		return nil, fmt.Errorf("the state buffer %d is empty", buffer)
	case op == opReadBuffer:
		return s.appendTo(result), nil
	}
	// With these quirks the state is changed on its way in, or must be left in c.own.
	return result, c.putBack(*s, c.quirks.amend != nil || c.quirks.savesEachStep())
}

// saveIfAsked does the work of SaveBuffer, in the memory of the buffer's last state.
func (c *core) saveIfAsked() (err error) {
	if !c.mem.saveFirst {
		return nil
	}
	c.mem.saveFirst = false
	s := &c.buffers[c.mem.saveBuffer]
	old := *s
	*s = state{}
	switch {
	case !c.info.CanSave:
		err = c.cannotSave()
	case c.quirks.savesEachStep():
		old.own = append(old.own[:0], c.own...)
	default:
		err = c.serializeTo(&old.own)
	}
	if err == nil {
		*s = c.stateWith(old.own)
		s.battery, s.clock = append(old.battery[:0], s.battery...), append(old.clock[:0], s.clock...)
	}
	return err
}
