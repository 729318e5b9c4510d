//go:build !linux

package libretro

// divertClock leaves the core on the machine's clock: only the imports of an
// ELF library are rewritten.
func divertClock(string, uintptr) error { return nil }
