package lockstep

import "math/bits"

// addBuffers gives a game state buffers in this program's memory, unless it has its own.
func (g *Game) addBuffers() {
	if g.SaveBuffer != nil && g.RestoreBuffer != nil && g.ReadBuffer != nil {
		return
	}
	var buffers [MaxRollback + 2][]byte
	g.SaveBuffer = func(buffer int) (err error) {
		buffers[buffer], err = g.Save(buffers[buffer][:0])
		return err
	}
	g.RestoreBuffer = func(buffer int) error { return g.Restore(buffers[buffer]) }
	g.ReadBuffer = func(buffer int) ([]byte, error) { return append([]byte{}, buffers[buffer]...), nil }
}

// freeBuffer returns the lowest buffer whose state no rollback can need. A game with large
// states then fills only as many as it guesses steps, and those stay in the processor's cache.
func (l *Loop) freeBuffer() int {
	var used uint64
	for step := l.verified; step < l.next; step++ {
		if f := l.pastAt(step); f.saved {
			used |= 1 << f.buffer
		}
	}
	return bits.TrailingZeros64(^used)
}
