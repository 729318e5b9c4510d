package libretro

import (
	"debug/elf"
	"encoding/binary"
	"errors"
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

// importsOf reads an ELF library's relocations. run is the address of its retro_run.
func importsOf(path string, run uintptr) (imports, error) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return nil, err
	}
	anchor := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "retro_run" && s.Section != elf.SHN_UNDEF })
	if anchor < 0 {
		return nil, errors.New("it does not define retro_run itself")
	}
	base, found := run-uintptr(symbols[anchor].Value), imports{}
	for _, section := range file.Sections {
		if section.Type != elf.SHT_RELA { //nolint:misspell // relocations with addends
			continue
		}
		table, err := section.Data()
		if err != nil {
			return nil, err
		}
		for entry := range slices.Chunk(table, int(unsafe.Sizeof(elf.Rela64{}))) {
			// DynamicSymbols leaves out symbol 0.
			i := int(elf.R_SYM64(binary.LittleEndian.Uint64(entry[8:]))) - 1
			if i >= 0 && i < len(symbols) && symbols[i].Section == elf.SHN_UNDEF {
				found[base+uintptr(binary.LittleEndian.Uint64(entry))] = symbols[i].Name
			}
		}
	}
	return found, nil
}
