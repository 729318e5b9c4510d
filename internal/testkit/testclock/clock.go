// Package testclock runs a test on virtual time, in ticks of a fixed length.
package testclock

import (
	"testing"
	"time"
)

// Clock is a test with its virtual time.
type Clock struct {
	testing.TB
	Now time.Duration

	length time.Duration
	onTick func()
}

// New returns a clock at zero that calls onTick each time that it has moved on by length.
func New(t testing.TB, length time.Duration, onTick func()) Clock {
	return Clock{TB: t, length: length, onTick: onTick}
}

// Tick lets one tick pass.
func (c *Clock) Tick() {
	c.Now += c.length
	c.onTick()
}

// Run lets d pass.
func (c *Clock) Run(d time.Duration) {
	for end := c.Now + d; c.Now < end; {
		c.Tick()
	}
}

// Until lets time pass until done, and returns how long that took. Past limit it fails the test.
func (c *Clock) Until(what string, limit time.Duration, done func() bool) time.Duration {
	c.Helper()
	start := c.Now
	for !done() {
		if c.Now-start > limit {
			c.Fatalf("not within %v: %s", limit, what)
		}
		c.Tick()
	}
	return c.Now - start
}

// Must fails the test at the first error.
func (c *Clock) Must(errs ...error) {
	c.Helper()
	for _, err := range errs {
		if err != nil {
			c.Fatal(err)
		}
	}
}
