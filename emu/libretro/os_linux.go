package libretro

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

func namelessFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("nullmodem-core", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "shared memory"), nil
}

// divertClock makes the core's calls of time() read the console's clock, by
// rewriting its table of imports. Cores use time() for cartridge clocks and to
// seed the noise in RAM, and libretro has no way to supply it. run is the
// address of the core's retro_run.
func divertClock(path string, run uintptr) error {
	file, err := elf.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return err
	}
	clock := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "time" && s.Section == elf.SHN_UNDEF })
	anchor := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "retro_run" && s.Section != elf.SHN_UNDEF })
	if clock < 0 || anchor < 0 {
		return nil
	}
	base := run - uintptr(symbols[anchor].Value)
	for _, section := range file.Sections {
		if section.Type != elf.SHT_RELA { //nolint:misspell // relocations with addends
			continue
		}
		table, err := section.Data()
		if err != nil {
			return err
		}
		for entry := range slices.Chunk(table, int(unsafe.Sizeof(elf.Rela64{}))) {
			// DynamicSymbols leaves out symbol 0.
			if int(elf.R_SYM64(binary.LittleEndian.Uint64(entry[8:]))) != clock+1 {
				continue
			}
			slot := base + uintptr(binary.LittleEndian.Uint64(entry))
			page := uintptr(os.Getpagesize())
			if err := unix.Mprotect(unsafe.Slice(at[byte](slot&^(page-1)), page), unix.PROT_READ|unix.PROT_WRITE); err != nil {
				return err
			}
			*at[uintptr](slot) = stubs.time
		}
	}
	return nil
}
