package libretro

import (
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// bequeath passes files to cmd, and returns the numbers that they have there.
// It also keeps cmd off the terminal, and so away from Ctrl-C.
func bequeath(cmd *exec.Cmd, files []*os.File) (handles []uintptr, _ error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
	for _, f := range files {
		if err := windows.SetHandleInformation(windows.Handle(f.Fd()), windows.HANDLE_FLAG_INHERIT, windows.HANDLE_FLAG_INHERIT); err != nil {
			return nil, err
		}
		cmd.SysProcAttr.AdditionalInheritedHandles = append(cmd.SysProcAttr.AdditionalInheritedHandles, syscall.Handle(f.Fd()))
		handles = append(handles, f.Fd())
	}
	return handles, nil
}

func inherit(handle uintptr) *os.File { return os.NewFile(handle, "inherited") }

func createShared() (*os.File, error) {
	handle, err := windows.CreateFileMapping(windows.InvalidHandle, nil, windows.PAGE_READWRITE, 0, uint32(unsafe.Sizeof(shared{})), nil)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), "shared memory"), nil
}

func mapShared(file *os.File) (*shared, error) {
	address, err := windows.MapViewOfFile(windows.Handle(file.Fd()), windows.FILE_MAP_WRITE, 0, 0, unsafe.Sizeof(shared{}))
	return at[shared](address), err
}

func unmapShared(mem *shared) error { return windows.UnmapViewOfFile(uintptr(unsafe.Pointer(mem))) }

func openLibrary(path string) (uintptr, error) {
	// The libraries that a core needs may lie beside it.
	library, err := windows.LoadLibraryEx(path, 0, windows.LOAD_WITH_ALTERED_SEARCH_PATH)
	return uintptr(library), err
}

// symbol returns a function's address, or 0.
func symbol(library uintptr, name string) uintptr {
	address, _ := windows.GetProcAddress(windows.Handle(library), name)
	return address
}

func bindSystem() error {
	kernel, crt := windows.NewLazySystemDLL("kernel32.dll"), windows.NewLazySystemDLL("msvcrt.dll")
	if err := crt.Load(); err != nil {
		return err
	}
	bridge.read, bridge.write = symbol(kernel.Handle(), "ReadFile"), symbol(kernel.Handle(), "WriteFile")
	bindC(crt.Handle(), "_fdopen")
	return nil
}

func ownProgram() (string, error) { return os.Executable() }
