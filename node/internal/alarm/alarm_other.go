//go:build !linux

package alarm

import "time"

// An Alarm is one of Go's timers.
type Alarm struct {
	timer  *time.Timer
	closed chan struct{}
}

// New returns an alarm that is not set.
func New() (*Alarm, error) {
	a := &Alarm{timer: time.NewTimer(0), closed: make(chan struct{})}
	a.timer.Stop()
	return a, nil
}

// Set replaces the alarm's time with one that is d from now. Calls must not overlap.
func (a *Alarm) Set(d time.Duration) { a.timer.Reset(d) }

// Wait returns true when the alarm goes off, and false once it is closed.
func (a *Alarm) Wait() bool {
	select {
	case <-a.timer.C:
		return true
	case <-a.closed:
		return false
	}
}

// Close ends the alarm. It may be called only once.
func (a *Alarm) Close() { close(a.closed) }
