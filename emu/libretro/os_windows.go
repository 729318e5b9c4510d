package libretro

import (
	"debug/pe"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// randMax is the C library's RAND_MAX.
const randMax = 1<<15 - 1 //nolint:unused // by the assembly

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

// importsOf reads the import directory of the DLL in which the address run lies. It reads
// the image in memory, which Windows checked as it filled in the same tables.
func importsOf(_ string, run uintptr) (imports, error) {
	var module windows.Handle
	const byAddress = windows.GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | windows.GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT
	if err := windows.GetModuleHandleEx(byAddress, at[uint16](run), &module); err != nil {
		return nil, err
	}
	const (
		signatureAt, signatureSize = 0x3C, 4
		byOrdinal                  = 1 << 63
		hintSize                   = 2 // a name follows its hint
	)
	type descriptor struct{ names, _, _, _, slots uint32 } // one for each library that is imported
	base, found := uintptr(module), imports{}
	header := at[pe.OptionalHeader64](base + uintptr(*at[uint32](base + signatureAt)) + signatureSize + unsafe.Sizeof(pe.FileHeader{}))
	directory := uintptr(header.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress)
	for ; directory != 0 && at[descriptor](base+directory).slots != 0; directory += unsafe.Sizeof(descriptor{}) {
		library := at[descriptor](base + directory)
		if library.names == 0 {
			return nil, errors.New("it does not name what it imports")
		}
		slot := base + uintptr(library.slots)
		terminated(at[uintptr](base+uintptr(library.names)), func(name *uintptr) {
			if *name&byOrdinal == 0 {
				found[slot] = goString(at[byte](base + *name + hintSize))
			}
			slot += unsafe.Sizeof(slot)
		})
	}
	return found, nil
}

// makeWritable allows execution too, since a linker may put the imports in a page of code.
func makeWritable(slot uintptr) error {
	var before uint32
	return windows.VirtualProtect(slot, unsafe.Sizeof(slot), windows.PAGE_EXECUTE_READWRITE, &before)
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
