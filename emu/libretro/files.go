package libretro

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// checkFilesEvery is the time between looks at the core's own files. A look can cost
	// a second process, so they are as rare as lets a change reach the disk within a second.
	checkFilesEvery = 700 * time.Millisecond
	// fileClock is how coarse a file's time may be. A file that is younger can change
	// again and keep its time.
	fileClock = 50 * time.Millisecond

	// filesRestFor is how long the files stay as they are before a save counts as finished.
	filesRestFor = 500 * time.Millisecond

	// reserveSize is the disk space that is set aside for those files, in case the disk fills up.
	reserveSize = 2 << 20

	// withFiles begins a state that carries the core's own files: after it come the
	// origin, the files as a zip, and the state itself.
	withFiles = 0x80 | stateVersion
)

// coreFiles follows the files that a core keeps by itself, in its scratch folder.
type coreFiles struct {
	dir, copyDir string
	name         string // of the game, as the core sees it
	// origin marks this process's states. Restoring one of them leaves the files alone.
	origin uint64

	stamp     string    // the files' names, sizes and times at the last look
	copiedAt  time.Time // when the core was given them
	checkedAt time.Time
	packed    []byte
	isPacked  bool

	job          sync.WaitGroup // a call of Config.KeepFiles
	busy, failed atomic.Bool
}

func newCoreFiles(scratch, name string, config Config) (*coreFiles, error) {
	work := workDir(scratch)
	f := &coreFiles{dir: filepath.Join(work, "saves"), copyDir: filepath.Join(work, "copy"), name: name, origin: rand.Uint64()}
	if err := copyFiles(f.dir, config.Files, name); err != nil {
		return nil, fmt.Errorf("cannot give the core its own files: %w", err)
	}
	if config.KeepFiles != nil {
		_ = os.WriteFile(reservePath(scratch), make([]byte, reserveSize), 0o600) // as much as there is room for
	}
	f.copiedAt = time.Now()
	f.look()
	return f, nil
}

// statFiles visits the files that a core has in a folder.
func statFiles(dir string, visit func(path string, info fs.FileInfo)) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // copying reports any error
		if err != nil || entry.IsDir() || entry.Name() == nameFile {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			visit(path, info)
		}
		return nil
	})
}

// stampFiles lists the names, sizes and times of the files in a folder.
func stampFiles(dir string) string {
	var stamp strings.Builder
	statFiles(dir, func(path string, info fs.FileInfo) {
		fmt.Fprintln(&stamp, path, info.Size(), info.ModTime().UnixNano())
		if age := time.Since(info.ModTime()); age.Abs() < fileClock {
			fmt.Fprintln(&stamp, age) // so that the next stamp differs
		}
	})
	return stamp.String()
}

// look reports whether the files may have changed since the last look.
func (f *coreFiles) look() bool {
	stamp := stampFiles(f.dir)
	changed := stamp != f.stamp
	f.stamp, f.isPacked = stamp, f.isPacked && !changed
	return changed
}

func (f *coreFiles) pack() (_ []byte, err error) {
	if !f.isPacked {
		f.packed, err = packFiles(os.DirFS(f.dir))
		f.isPacked = err == nil
	}
	return f.packed, err
}

// checkFiles follows each step. The files are copied here, while the core is not
// writing them, and handed on in the background.
func (c *Console) checkFiles() {
	f := c.files
	if c.config.KeepFiles == nil || time.Since(f.checkedAt) < checkFilesEvery || f.busy.Load() {
		return
	}
	c.handOnFiles()
}

// FlushFiles gives Config.KeepFiles the core's own files now, if they may have changed, and
// waits for it. Call it before loading an earlier state, which may take the files back too.
func (c *Console) FlushFiles() {
	f := c.files
	f.job.Wait()
	stepped := !f.checkedAt.IsZero()
	if stepped && c.child.dead == nil {
		c.handOnFiles()
		f.job.Wait()
	}
}

// WritingFiles reports whether the game seems to be in the middle of a save to the core's
// own files: a Famicom disk is being written, or a file has only just changed.
func (c *Console) WritingFiles() bool {
	if c.loaded.WritesOnClose {
		return c.writesFamicomDisk()
	}
	writing := false
	statFiles(c.files.dir, func(_ string, info fs.FileInfo) {
		at := info.ModTime()
		writing = writing || at.After(c.files.copiedAt) && time.Since(at).Abs() < filesRestFor
	})
	return writing
}

func (c *Console) handOnFiles() {
	f := c.files
	f.checkedAt = time.Now()
	var state []byte
	if c.loaded.WritesOnClose && c.loaded.Info.CanSave {
		state, _ = c.saveCore(nil) // a core that fails here fails its next step too
	} else if !f.look() && !f.failed.Load() {
		return
	}
	err := copyFiles(f.copyDir, os.DirFS(f.dir), f.name)
	config, scratch := c.config, c.child.scratch
	f.busy.Store(true)
	f.job.Go(func() {
		defer f.busy.Store(false)
		if err == nil && state != nil {
			err = writeFilesOf(config, state, f.copyDir)
		}
		failed := handOn(f.copyDir, err, config.KeepFiles) != nil
		if failed {
			freeReserve(scratch)
		}
		f.failed.Store(failed)
	})
}

// writeFilesOf gets the files of a core that writes them only when it is closed, by
// closing a second one that has the first's state.
func writeFilesOf(config Config, state []byte, dir string) error {
	config.SaveDir, config.RescueDir, config.KeepFiles = dir, "", nil
	second, err := Open(config)
	if err != nil {
		return err
	}
	err = second.Restore(state)
	if err == nil {
		_, err = second.child.call(opUnload, nil)
	}
	return errors.Join(err, second.Close())
}

// keepLastFiles has the core write its files, and hands them on. A core that has crashed
// may have left one half written, so the last copy then stands.
func (c *Console) keepLastFiles() error {
	f := c.files
	f.job.Wait()
	stepped := !f.checkedAt.IsZero()
	if !stepped || c.child.dead != nil {
		return nil
	}
	freeReserve(c.child.scratch)
	_, _ = c.child.call(opUnload, nil) // some cores crash in it, after they have written
	if !f.look() && !f.failed.Load() {
		return nil
	}
	return handOn(f.dir, nil, c.config.KeepFiles)
}

// handOn gives keep a core's folder, unless the core has nothing there. After an error in
// making it, keep gets a folder that cannot be read, and so learns of the error. Cores
// do not say when a write fails, so a disk that has no room left counts as one.
func handOn(dir string, err error, keep func(fs.FS) error) error {
	if err == nil && stampFiles(dir) == "" {
		return nil
	}
	if err == nil {
		probe := filepath.Join(filepath.Dir(dir), "probe")
		err = os.WriteFile(probe, []byte{0}, 0o600)
		_ = os.Remove(probe) // it may not have been made
	}
	if err != nil {
		return cmp.Or(keep(unreadable{err}), err)
	}
	return keep(os.DirFS(dir))
}

type unreadable struct{ cause error }

func (u unreadable) Open(string) (fs.File, error) {
	return nil, fmt.Errorf("the core cannot write its files: %v", u.cause) //nolint:errorlint // it must not read as a folder that does not exist
}

func reservePath(scratch string) string { return filepath.Join(workDir(scratch), "reserve") }

func freeReserve(scratch string) { _ = os.Remove(reservePath(scratch)) } // there may be none

// SaveWithoutFiles is like [Console.Save], but leaves out the core's own files. A console that
// loads the state keeps its own, and so never has to start its core again.
func (c *Console) SaveWithoutFiles(buf []byte) ([]byte, error) { return c.saveCore(buf) }

// appendFiles begins a state with the core's files, if they are kept and there are any.
func (c *Console) appendFiles(buf []byte) ([]byte, error) {
	if c.config.KeepFiles == nil {
		return buf, nil
	}
	packed, err := c.files.pack()
	if packed == nil {
		return buf, err
	}
	w := wire.Writer(append(buf, withFiles))
	w.Fixed(c.files.origin)
	w.Bytes(packed)
	return w, nil
}

// restoreWithFiles starts the core again if another's state has other files, since
// most cores read theirs only as they load the game.
func (c *Console) restoreWithFiles(data []byte) error {
	r := wire.NewReader(data[1:])
	origin, packed, state := r.Fixed(), r.Bytes(emu.MaxState), r.Rest()
	if r.Err() != nil {
		return errDamaged
	}
	if origin == c.files.origin {
		return c.restoreCore(state)
	}
	if own, _ := packFiles(os.DirFS(c.files.dir)); bytes.Equal(own, packed) { // any that cannot be packed differ
		return c.restoreCore(state)
	}
	if _, err := parseState(state); err != nil {
		return err
	}
	files, err := unpackFiles(packed)
	if err != nil {
		return err
	}
	config := c.config
	config.SaveDir, config.Files = "", files
	next, err := Open(config)
	if err != nil {
		return err
	}
	if len(c.cheats) > 0 {
		err = next.SetCheats(c.cheats)
	}
	if err == nil {
		err = next.restoreCore(state)
	}
	if err != nil {
		return errors.Join(err, next.Close())
	}
	c.files.job.Wait()
	old := c.child
	next.files.stamp = "" // they are news to KeepFiles
	*c = *next
	return old.close()
}
