// Package timers makes the system keep time finely enough to pace frames.
package timers
