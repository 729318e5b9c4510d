//go:build !windows

package timers

// Sharpen has nothing to do on this system.
func Sharpen() {}
