package timers

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// Sharpen asks Windows for a tick each millisecond, for as long as the process lives.
//
// Go sleeps on high-resolution timers, but time.Now moves only at a tick, by default
// every 15.6 ms. A sleep until the next frame, counted from a stale time, would end late.
// Where a call fails, frames are only less even.
func Sharpen() {
	_ = windows.TimeBeginPeriod(1)

	// While the player looks at the browser, this program counts as being in the background.
	// Windows 11 may then ignore the request above, and move it to slow processors.
	const (
		powerThrottling                       = 4 // of PROCESS_INFORMATION_CLASS
		executionSpeed, ignoreTimerResolution = 1, 4
	)
	set := windows.NewLazySystemDLL("kernel32.dll").NewProc("SetProcessInformation")
	if set.Find() != nil {
		return
	}
	// Windows 10 refuses a request that names the second, so the first is also made alone.
	for _, control := range []uint32{executionSpeed, executionSpeed | ignoreTimerResolution} {
		off := struct{ version, control, state uint32 }{version: 1, control: control}
		_, _, _ = set.Call(uintptr(windows.CurrentProcess()), powerThrottling, uintptr(unsafe.Pointer(&off)), unsafe.Sizeof(off))
	}
}
