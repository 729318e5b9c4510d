package testnet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience is how long any wait lasts before the test fails. It is far more
// than a passing test needs, so that a loaded machine fails none.
const patience = 2 * time.Minute

// Process is a running program that prints one JSON event a line. Anything
// else on its standard output fails the test. Only the test's own goroutine
// may wait on it.
type Process struct {
	// Patience is how long each wait on it may last.
	Patience time.Duration

	t      testing.TB
	cmd    *exec.Cmd
	news   chan struct{} // signals a new event
	exited chan struct{} // closed once all output is in

	mu      sync.Mutex
	partial []byte // standard output since the last newline
	events  []Event
	stray   []string // lines that are not events
	stderr  bytes.Buffer
}

type writerFunc func([]byte)

func (f writerFunc) Write(b []byte) (int, error) {
	f(b)
	return len(b), nil
}

// Start starts a command and follows its output. When the test ends the process
// is killed, and if the test failed, its output is logged.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Patience: patience, t: t, cmd: cmd, news: make(chan struct{}, 1), exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = writerFunc(p.takeStdout), writerFunc(p.takeStderr)
	// An orphaned child may hold the pipes open.
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // ExitStatus reports it.
	}()
	t.Cleanup(func() {
		p.Kill()
		if len(p.stray) > 0 {
			t.Errorf("standard output has lines that are not events: %q", p.stray)
		}
		if t.Failed() {
			t.Log(p.transcript())
		}
	})
	return p
}

func (p *Process) takeStdout(b []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.partial = append(p.partial, b...)
	for {
		line, rest, whole := bytes.Cut(p.partial, []byte("\n"))
		if !whole {
			break
		}
		p.partial = rest
		e := Event{At: time.Now(), process: p}
		err := json.Unmarshal(line, &e.Fields)
		e.Name, _ = e.Fields["event"].(string)
		if err != nil || e.Name == "" {
			p.stray = append(p.stray, string(line))
		} else {
			p.events = append(p.events, e)
		}
	}
	select {
	case p.news <- struct{}{}:
	default:
	}
}

func (p *Process) takeStderr(b []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stderr.Write(b)
}

func (p *Process) transcript() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%v: %v\n", p.cmd, p.cmd.ProcessState)
	for _, e := range p.Events() {
		fmt.Fprintln(&b, e.At.Format("15:04:05.000"), e.Name, e.Fields)
	}
	return b.String() + p.Stderr()
}

// Events returns the events so far that have one of the names, or all of them.
func (p *Process) Events(names ...string) []Event {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.events), func(e Event) bool {
		return len(names) > 0 && !slices.Contains(names, e.Name)
	})
}

// Wait returns the first event of that name, however long ago it came. The test
// fails if the process ends without one.
func (p *Process) Wait(name string) Event {
	p.t.Helper()
	return p.WaitFor(name, func(Event) bool { return true })
}

// WaitFor is like Wait, for the first event of that name which also matches.
func (p *Process) WaitFor(name string, matches func(Event) bool) Event {
	p.t.Helper()
	timeout := time.After(p.Patience)
	for ended := false; ; {
		events := p.Events(name)
		if i := slices.IndexFunc(events, matches); i >= 0 {
			return events[i]
		}
		if ended {
			p.t.Fatalf("%v ended (%v) without the awaited %q event: %s", p.cmd, p.cmd.ProcessState, name, p.Stderr())
		}
		select {
		case <-p.news:
		case <-p.exited:
			ended = true
		case <-timeout:
			p.t.Fatalf("%v did not give the awaited %q event in %v", p.cmd, name, p.Patience)
		}
	}
}

// ExitStatus waits for the process to end. On Unix, one that a signal ended gives -1.
func (p *Process) ExitStatus() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(p.Patience):
		p.t.Fatalf("%v did not end in %v", p.cmd, p.Patience)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stderr returns the standard error so far.
func (p *Process) Stderr() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stderr.String()
}

// Pid returns the process's ID.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends a signal to the process, and not to its children.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("sending %v to %v: %v", signal, p.cmd, err)
	}
}

// Kill ends the process at once, as a power cut would, and waits for that.
func (p *Process) Kill() {
	select {
	case <-p.exited:
		return
	default:
	}
	// Either fails only if the process has just ended by itself.
	if p.cmd.Cancel != nil {
		_ = p.cmd.Cancel()
	}
	_ = p.cmd.Process.Kill()
	<-p.exited
}
