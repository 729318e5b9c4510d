//go:build unix

package libretro

import (
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// randMax is the C library's RAND_MAX.
const randMax = 1<<31 - 1 //nolint:unused // by the assembly

// bequeath passes files to cmd, and returns the numbers that they have there.
// It also takes cmd out of the terminal's process group, and so of its signals.
func bequeath(cmd *exec.Cmd, files []*os.File) (handles []uintptr, _ error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.ExtraFiles = files
	for i := range files {
		handles = append(handles, uintptr(3+i))
	}
	return handles, nil
}

func inherit(handle uintptr) *os.File {
	syscall.CloseOnExec(int(handle))
	return os.NewFile(handle, "inherited")
}

func createShared() (*os.File, error) {
	file, err := namelessFile()
	if err != nil {
		return nil, err
	}
	return file, file.Truncate(int64(unsafe.Sizeof(shared{})))
}

func mapShared(file *os.File) (*shared, error) {
	mem, err := unix.MmapPtr(int(file.Fd()), 0, nil, unsafe.Sizeof(shared{}), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return (*shared)(mem), err
}

func unmapShared(mem *shared) error { return unix.MunmapPtr(unsafe.Pointer(mem), unsafe.Sizeof(*mem)) }

func openLibrary(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_LAZY|purego.RTLD_LOCAL)
}

// symbol returns a function's address, or 0.
func symbol(library uintptr, name string) uintptr {
	address, _ := purego.Dlsym(library, name)
	return address
}

func makeWritable(slot uintptr) error {
	page := uintptr(os.Getpagesize())
	return unix.Mprotect(unsafe.Slice(at[byte](slot&^(page-1)), page), unix.PROT_READ|unix.PROT_WRITE)
}

func bindSystem() error {
	const library = purego.RTLD_DEFAULT
	bridge.read, bridge.write = symbol(library, "read"), symbol(library, "write")
	bindC(library, "fdopen")

	// Go would turn a core's crash into pages about goroutines. Left to the
	// system it is an exit status that names the signal.
	const byDefault = 0
	for _, s := range []syscall.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGABRT, unix.SIGTRAP} {
		purego.SyscallN(symbol(library, "signal"), uintptr(s), byDefault)
	}
	return nil
}

func ownProgram() (string, error) {
	if runtime.GOOS == "linux" {
		// This stays the same program when an upgrade replaces its file.
		return "/proc/self/exe", nil
	}
	return os.Executable()
}
