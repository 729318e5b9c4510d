package alarm

import (
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nullmodem-net/nullmodem/internal/nonblock"
)

// An Alarm is a timerfd. Go's own timers wait in epoll for whole milliseconds, so each
// wakes the process twice and up to a millisecond late. In between, the runtime's
// monitor thread polls, which costs more than the netcode does.
type Alarm struct {
	file  *os.File
	rings io.Reader
	raw   syscall.RawConn
	when  unix.ItimerSpec
	arm   func(fd uintptr) // made once, so that Set allocates nothing
	read  [8]byte
}

// New returns an alarm that is not set.
func New() (*Alarm, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	a := &Alarm{file: os.NewFile(uintptr(fd), "alarm")}
	a.rings = nonblock.Reader(a.file)
	a.arm = func(fd uintptr) { _ = unix.TimerfdSettime(int(fd), 0, &a.when, nil) } // it refuses only a negative time
	a.raw, err = a.file.SyscallConn()
	return a, err
}

// Set replaces the alarm's time with one that is d from now. Calls must not overlap.
func (a *Alarm) Set(d time.Duration) {
	a.when.Value = unix.NsecToTimespec(max(d.Nanoseconds(), 1)) // zero would turn it off
	_ = a.raw.Control(a.arm)                                    // it fails once the alarm is closed
}

// Wait returns true when the alarm goes off, and false once it is closed.
func (a *Alarm) Wait() bool {
	_, err := a.rings.Read(a.read[:])
	return err == nil
}

// Close ends the alarm. It may be called only once.
func (a *Alarm) Close() { _ = a.file.Close() }
