package saves

import (
	"os"
	"path/filepath"
)

// reserveSlack is room for folders, a core's own files and a battery that grows.
const reserveSlack = 1 << 20

// reserve is a file that holds disk space for a save. A recording or another program
// may fill the disk while a game runs.
type reserve struct {
	path string
	size int
}

// make holds enough to replace a save of that size and keep the earlier one, or as much
// as the disk has.
func (r *reserve) make(saveSize int) {
	r.size = 2*saveSize + reserveSlack
	r.refill()
}

func (r *reserve) refill() {
	// Without a reserve, a save is still written wherever there is room.
	_ = os.MkdirAll(filepath.Dir(r.path), 0o700)
	_ = os.WriteFile(r.path, make([]byte, r.size), 0o600)
}

func (r *reserve) release() {
	_ = os.Remove(r.path) // there may be none
	r.size = 0
}

// ifNeeded writes, and if that fails, writes again in the reserve's space.
func (r *reserve) ifNeeded(write func() error) error {
	err := write()
	if err == nil || r.size == 0 || os.Remove(r.path) != nil {
		return err
	}
	defer r.refill()
	return write()
}
