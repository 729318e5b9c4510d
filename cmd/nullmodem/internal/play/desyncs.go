package play

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

// MaxDesyncs is how many desyncs' states are kept.
const MaxDesyncs = 10

// keepDesync stores both states of a repair for a bug report, and returns their folder.
func (c *Config) keepDesync(e lockstep.Event) string {
	if e.Wrong == nil {
		return ""
	}
	root := filepath.Join(c.Dir, "desyncs")
	dir := filepath.Join(root, fmt.Sprintf("%s_frame_%d", time.Now().Format("2006-01-02_150405"), e.Step))
	err := errors.Join(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "mine.state"), e.Wrong, 0o644),
		os.WriteFile(filepath.Join(dir, "theirs.state"), e.State, 0o644),
	)
	if err != nil {
		c.warn(fmt.Sprintf("cannot keep the states of the desync: %v", err))
		return ""
	}
	kept, _ := os.ReadDir(root) // by name, which is by date
	for _, old := range kept[:max(len(kept)-MaxDesyncs, 0)] {
		os.RemoveAll(filepath.Join(root, old.Name()))
	}
	return dir
}
