package libretro

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/folder"
)

// Go runs init functions on the main thread, which is where cores expect to be.
func init() {
	handles, isChild := os.LookupEnv(childVariable)
	if !isChild {
		return
	}
	beExact()
	if err := serve(handles); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// refusal is an error after which the core is of no more use.
type refusal struct{ cause error }

func (r refusal) Error() string { return r.cause.Error() }

// serve is the whole life of a core's process.
func serve(handles string) error {
	// A service manager signals every process, and the parent still needs the save.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	var h [4]uintptr
	if _, err := fmt.Sscan(handles, &h[0], &h[1], &h[2], &h[3]); err != nil {
		return fmt.Errorf("%s is for the program's own use; unset it", childVariable)
	}
	calls, outcomes, lifeline := inherit(h[0]), inherit(h[1]), inherit(h[2])
	mem, err := mapShared(inherit(h[3]))
	if err != nil {
		return err
	}
	scratch, err := os.Getwd()
	if err != nil {
		return err
	}
	c := &core{mem: mem, scratch: scratch}
	if err := errors.Join(bindSystem(), serveEnvironment(c.environment)); err != nil {
		return err
	}

	go func() {
		_, _ = io.Copy(io.Discard, lifeline) // however it ends, the parent is gone
		// In steps, so that a process which was held up does not wake to find its time gone.
		const steps = 10
		for range steps {
			time.Sleep(rescueFor / steps)
		}
		c.rescuing.Lock()
		c.removeScratch()
		os.Exit(0) // the main thread is stuck in the core
	}()
	message := make([]byte, 1)
	c.net.ask = func() error {
		_, err := outcomes.Write([]byte{asks})
		if err == nil {
			_, err = calls.Read(make([]byte, 1))
		}
		return err
	}
	for {
		if _, err := calls.Read(message); err != nil {
			break
		}
		message[0] = c.do(op(message[0]))
		if _, err := outcomes.Write(message); err != nil {
			break
		}
	}
	defer c.removeScratch()
	return c.rescueFiles()
}

// rescueFor is how long a core gets to close its game once the parent has died.
const rescueFor = 2 * time.Second

// rescueFiles closes the game once the parent has died, and keeps the files that the
// core has written.
func (c *core) rescueFiles() error {
	if c.rescueDir == "" || !c.stepped || !c.running {
		return nil
	}
	freeReserve(c.scratch)
	before := stampFiles(c.filesDir)
	c.mu.Lock()
	c.stopLink()
	c.call(c.api.unloadGame)
	c.mu.Unlock()
	c.rescuing.Lock()
	defer c.rescuing.Unlock()
	written, err := folder.List(os.DirFS(c.filesDir))
	kept, keptErr := folder.List(os.DirFS(c.rescueDir))
	// Nobody is left to ask whether a shorter file is whole.
	if err != nil || keptErr != nil || stampFiles(c.filesDir) == before || written.Shorter(kept) != "" {
		return errors.Join(err, keptErr)
	}
	return folder.Update(c.rescueDir, os.DirFS(c.filesDir))
}

// removeScratch removes only what the child made, so that even a process
// started by mistake in somebody's folder harms nothing.
func (c *core) removeScratch() {
	_ = os.Chdir(os.TempDir()) // Windows keeps a working folder from being removed
	_ = os.RemoveAll(workDir(c.scratch))
	_ = os.Remove(c.scratch)
}

func (c *core) do(op op) (outcome byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	argument, result := c.mem.bulk[:c.mem.bulkSize], c.mem.bulk[:0]
	err := c.saveIfAsked()
	if err != nil && op != opUnload {
		op = opNothing
	}
	switch op {
	case opNothing:
	case opIdentify:
		result, err = withValues(argument, c.identify)
	case opLoad:
		result, err = withValues(argument, c.load)
	case opStep:
		err = c.stepLinked()
	case opSave:
		result, err = c.save(result)
	case opRestore:
		err = c.restore(argument)
	case opRestoreBuffer, opReadBuffer:
		result, err = c.useBuffer(result, op, argument[0])
	case opFingerprint:
		if !c.fingerprinted {
			c.mem.fingerprint = c.fingerprint()
		}
	case opReset:
		err = c.reset()
	case opDisc:
		result, err = withValues(argument, c.disc)
	case opInsert:
		result, err = withValues(argument, c.insert)
	case opCheats:
		result, err = withValues(argument, c.setCheats)
	case opRAM:
		for _, region := range c.workMemory() {
			result = append(result, region...)
		}
	case opBattery:
		result = c.appendSave(result, &c.battery)
	case opSide:
		result, err = c.askSide(result, argument[0], argument[1])
	case opUnload:
		if c.running {
			c.running = false
			c.stopLink()
			c.call(c.api.unloadGame)
			c.call(c.api.deinit)
		}
	}
	c.fingerprinted = op == opFingerprint
	if c.running && (op == opLoad || op == opStep || op == opRestore || op == opRestoreBuffer || op == opReset) {
		c.mem.batterySum = c.batterySum()
	}
	if err == nil && len(result) > len(c.mem.bulk) {
		err = fmt.Errorf("the core %s has more than %d MiB of memory to copy", c.id.Name, len(c.mem.bulk)>>20)
	}
	if err != nil {
		result, outcome = []byte(err.Error()), failed
		if errors.As(err, new(refusal)) {
			outcome = refused
		}
	}
	// Most results are in place already, and then this copies nothing.
	c.mem.bulkSize = uint32(copy(c.mem.bulk[:], result))
	return outcome
}

func withValues[A, R any](request []byte, f func(A) (R, error)) ([]byte, error) {
	var argument A
	if err := decode(request, &argument); err != nil {
		return nil, err
	}
	result, err := f(argument)
	if err != nil {
		return nil, err
	}
	return encode(result)
}
