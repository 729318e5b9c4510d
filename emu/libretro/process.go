package libretro

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/nonblock"
	"github.com/nullmodem-net/nullmodem/internal/printable"
)

// childVariable marks a process as a core's, and lists what it has inherited:
// the pipes for calls and outcomes, the lifeline, and the shared memory.
const childVariable = "NULLMODEM_LIBRETRO_CHILD"

var errClosed = errors.New("the console is closed")

// process is the parent's hold on a core's process.
type process struct {
	name    string
	timeout time.Duration
	scratch string
	cmd     *exec.Cmd
	mem     *shared
	output  tail
	network emu.Network

	calls, outcomes *os.File
	toChild         io.Writer // calls
	fromChild       io.Reader // outcomes
	// lifeline is never written. Its closing, which the system sees to if the
	// parent dies, ends the child.
	lifeline *os.File
	signal   [1]byte
	dead     error
	crashed  bool

	// Shared with the watchdog.
	progress atomic.Uint64 // odd during a call
	patience atomic.Int64  // in timeouts
	hung     atomic.Bool
	stop     chan struct{}
	watchdog sync.WaitGroup
}

func spawn(name string, timeout time.Duration) (_ *process, err error) {
	p := &process{name: name, timeout: timeout, stop: make(chan struct{})}
	var theirs [4]*os.File
	defer func() {
		for _, f := range theirs {
			f.Close()
		}
		if err != nil {
			err = errors.Join(err, p.release())
		}
	}()
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	if p.scratch, err = os.MkdirTemp("", "nullmodem-core-"); err != nil {
		return nil, err
	}
	if theirs[0], p.calls, err = os.Pipe(); err != nil {
		return nil, err
	}
	if p.outcomes, theirs[1], err = os.Pipe(); err != nil {
		return nil, err
	}
	p.toChild, p.fromChild = nonblock.Writer(p.calls), nonblock.Reader(p.outcomes)
	if theirs[2], p.lifeline, err = os.Pipe(); err != nil {
		return nil, err
	}
	if theirs[3], err = createShared(); err != nil {
		return nil, err
	}
	if p.mem, err = mapShared(theirs[3]); err != nil {
		return nil, err
	}

	p.cmd = exec.Command(program)
	p.cmd.Args = []string{os.Args[0], "core", name} // for whoever lists processes
	p.cmd.Dir = p.scratch
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	p.cmd.WaitDelay = time.Second
	handles, err := bequeath(p.cmd, theirs[:])
	if err != nil {
		return nil, err
	}
	// A cartridge's clock must read the same in every time zone.
	p.cmd.Env = append(os.Environ(), "TZ=UTC0", childVariable+"="+strings.Trim(fmt.Sprint(handles), "[]"))
	if err := startChild(p.cmd); err != nil {
		return nil, err
	}
	p.patience.Store(1)
	p.watchdog.Go(p.watch)
	return p, nil
}

// watch kills a child that stays in one call for too long. It counts ticks
// rather than time, so that a suspended program does not wake to blame its core.
func (p *process) watch() {
	const ticksPerTimeout = 10
	ticker := time.NewTicker(max(p.timeout/ticksPerTimeout, time.Millisecond))
	defer ticker.Stop()
	var seen uint64
	var ticks int64
	for {
		select {
		case <-p.stop:
			return
		case <-ticker.C:
		}
		if now := p.progress.Load(); now != seen || now%2 == 0 {
			seen, ticks = now, 0
		} else if ticks++; ticks >= ticksPerTimeout*p.patience.Load() {
			p.hung.Store(true)
			_ = p.cmd.Process.Kill() // it may have just died by itself
			return
		}
	}
}

// call has the child do op. The result is valid until the next call.
func (p *process) call(op op, argument []byte) ([]byte, error) {
	if p.dead != nil {
		return nil, p.dead
	}
	if len(argument) > emu.MaxState {
		return nil, fmt.Errorf("a state or save of %d MiB is over the limit of %d MiB", len(argument)>>20, emu.MaxState>>20)
	}
	p.mem.bulkSize = uint32(copy(p.mem.bulk[:], argument))
	p.signal[0] = byte(op)
	p.progress.Add(1)
	_, err := p.toChild.Write(p.signal[:])
	if err == nil {
		err = p.awaitOutcome()
	}
	p.progress.Add(1)
	if err != nil {
		p.dead = p.postmortem(op)
		return nil, p.dead
	}
	result := p.mem.bulk[:min(p.mem.bulkSize, emu.MaxState)]
	switch p.signal[0] {
	case done:
		return result, nil
	case refused:
		p.end()
		p.dead = errors.New(printable.Text(string(result)) + p.output.lastWords())
		return nil, p.dead
	}
	return nil, errors.New(printable.Text(string(result)))
}

// end kills the child if it lives, and waits for the last of its output.
func (p *process) end() {
	_ = p.cmd.Process.Kill() // it may be dead already
	_ = p.cmd.Wait()         // ProcessState says how it ended
}

func (p *process) postmortem(op op) error {
	p.end()
	doing := "running the game"
	switch op {
	case opIdentify, opLoad:
		doing = "loading"
	case opSave:
		doing = "saving its state"
	case opRestore:
		doing = "restoring a state"
	}
	const advice = "try another core, or another copy of the game"
	if p.hung.Load() {
		return fmt.Errorf("the core %s hung while %s, with no answer for %v; %s", p.name, doing, p.timeout*time.Duration(p.patience.Load()), advice)
	}
	p.crashed = true
	return fmt.Errorf("the core %s crashed while %s (%v); %s%s", p.name, doing, p.cmd.ProcessState, advice, p.output.lastWords())
}

func (p *process) close() error {
	if errors.Is(p.dead, errClosed) {
		return nil
	}
	// Unloading is when a core writes its files; some crash in it, harmlessly.
	if _, _ = p.call(opUnload, nil); p.dead == nil {
		p.end()
	}
	p.dead = errClosed
	close(p.stop)
	p.watchdog.Wait()
	return p.release()
}

func (p *process) release() (err error) {
	p.calls.Close()
	p.outcomes.Close()
	p.lifeline.Close()
	if p.mem != nil {
		err = unmapShared(p.mem)
	}
	return errors.Join(err, os.RemoveAll(p.scratch))
}

// tail keeps the end of what a core prints. It is read once the core has ended.
type tail struct{ text []byte }

func (t *tail) Write(b []byte) (int, error) {
	const keep = 300
	t.text = append(t.text, b[max(0, len(b)-keep):]...)
	t.text = t.text[:copy(t.text, t.text[max(0, len(t.text)-keep):])]
	return len(b), nil
}

func (t *tail) lastWords() string {
	text := strings.TrimSpace(string(t.text))
	if text == "" {
		return ""
	}
	return "\nits last words: " + printable.Text(text[strings.LastIndexByte(text, '\n')+1:])
}
