// Package machoimports finds where a library for macOS keeps the addresses of the functions
// that it imports. It builds on every system, so that it is tested where macOS is not.
//
// The layout is that of Apple's mach-o/loader.h. A section of symbol pointers has one
// entry in the indirect symbol table for each pointer, from the section's reserved1 on,
// and the entry is an index into the symbol table.
package machoimports

import (
	"bytes"
	"debug/macho"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	sectionType                   = 0xFF // of a section's flags
	nonLazyPointers, lazyPointers = 6, 7
	pointerSize                   = 8

	// A symbol's type.
	debugging, kind    = 0xE0, 0x0E
	undefined, defined = 0x00, 0x0E
)

// Read returns the C name of the import that is kept at each address, for a library
// that is loaded with its function anchor at anchorAddress. arch is as runtime.GOARCH.
func Read(r io.ReaderAt, arch, anchor string, anchorAddress uintptr) (map[uintptr]string, error) {
	file, err := open(r, map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64}[arch])
	if err != nil {
		return nil, err
	}
	if file.Symtab == nil || file.Dysymtab == nil {
		return nil, errors.New("it has no symbol table")
	}
	symbols, indirect := file.Symtab.Syms, file.Dysymtab.IndirectSyms
	i := slices.IndexFunc(symbols, func(s macho.Symbol) bool { return s.Name == "_"+anchor && s.Type&(debugging|kind) == defined })
	if i < 0 {
		return nil, fmt.Errorf("it does not define %s itself", anchor)
	}
	base, found := anchorAddress-uintptr(symbols[i].Value), map[uintptr]string{}
	for _, section := range pointerSections(file) {
		first, count := uint64(section.Reserve1), section.Size/pointerSize
		if first+count > uint64(len(indirect)) {
			return nil, errors.New("its indirect symbol table is cut short")
		}
		for n, index := range indirect[first : first+count] {
			// A pointer to something in the library itself has a flag in place of an index.
			if int(index) < len(symbols) && symbols[index].Type&kind == undefined {
				found[base+uintptr(section.Addr)+uintptr(n)*pointerSize] = strings.TrimPrefix(symbols[index].Name, "_")
			}
		}
	}
	return found, nil
}

// open picks one processor's library from a universal file.
func open(r io.ReaderAt, cpu macho.Cpu) (*macho.File, error) {
	universal, err := macho.NewFatFile(r)
	if errors.Is(err, macho.ErrNotFat) {
		return macho.NewFile(r)
	}
	if err != nil {
		return nil, err
	}
	for _, arch := range universal.Arches {
		if arch.Cpu == cpu {
			return arch.File, nil
		}
	}
	return nil, errors.New("it holds no library for this processor")
}

// pointerSections reads the sections' headers again, because debug/macho drops reserved1.
func pointerSections(file *macho.File) (sections []macho.Section64) {
	for _, load := range file.Loads {
		segment, ok := load.(*macho.Segment)
		if !ok || segment.Cmd != macho.LoadCmdSegment64 {
			continue
		}
		headers := bytes.NewReader(segment.Raw()[binary.Size(macho.Segment64{}):])
		for range segment.Nsect {
			var section macho.Section64
			_ = binary.Read(headers, file.ByteOrder, &section) // debug/macho has read the same bytes
			if t := section.Flags & sectionType; t == nonLazyPointers || t == lazyPointers {
				sections = append(sections, section)
			}
		}
	}
	return sections
}
