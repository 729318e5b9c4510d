package libretro

import (
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// While a core runs, the monitor thread of Go's runtime polls it every 20 µs, in a
// process that has nothing else to schedule. Timer slack lets Linux put those wake-ups
// off. Only a thread itself may set its slack, but a new process inherits it.
const (
	monitorSlack = 5 * time.Millisecond
	usualSlack   = 50 * time.Microsecond
)

// startChild starts a core's process with timer slack in all its threads.
func startChild(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setSlack(monitorSlack)
	defer beExact()
	return cmd.Start()
}

// beExact gives this thread, and those that a core starts from it, the usual slack.
func beExact() { setSlack(usualSlack) }

func setSlack(d time.Duration) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(d), 0, 0, 0) // if refused, it only costs CPU
}
