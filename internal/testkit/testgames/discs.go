package testgames

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// FamicomSides returns the path of a game with some disk sides, and of a folder with a BIOS
// file for it. That reads the disk's first block over and over. It keeps the side's number,
// counted from 1, in byte 5 of work RAM, and counts the readings of side n in byte $20+n.
// It also folds the pads into bytes 0 and 1, and counts its resets in byte 6.
func FamicomSides(t testing.TB, sides int) (disk, system string) {
	bios := make([]byte, 0x2000)
	copy(bios, []byte{
		0x78, 0xA2, 0xFF, 0x9A, 0xE6, 0x06, // E000 sei; ldx #$ff; txs; inc $06
		0xA9, 0x83, 0x8D, 0x23, 0x40, //            enable the drive
		0xA9, 0x80, 0x8D, 0x00, 0x20, //       E00B interrupt at each vertical blank
		0xA9, 0x2E, 0x8D, 0x25, 0x40, //            motor off
		0xA9, 0xED, 0x8D, 0x25, 0x40, //            motor on, reading
		0xA2, 0x16, //                              ldx #22
		0xAD, 0x32, 0x40, 0x4A, 0xB0, 0xE9, // E01C with no disk, back to E00B
		0xAD, 0x30, 0x40, 0x29, 0x02, 0xF0, 0xF3, // with no byte yet, back to E01C
		0xAD, 0x31, 0x40, 0xCA, 0xD0, 0xED, //      a = the byte; dex; bne E01C
		0x85, 0x05, 0xAA, 0xF6, 0x20, //            $05 = a; inc $20,a
		0x4C, 0x0B, 0xE0, //                        jmp E00B

		0x48,                         // E037 pha
		0xA9, 0x01, 0x8D, 0x16, 0x40, //      latch the pads
		0xA9, 0x00, 0x8D, 0x16, 0x40,
		0xA0, 0x08, //                                     ldy #8
		0xAD, 0x16, 0x40, 0x4A, 0x26, 0x10, //             lda $4016; lsr; rol $10
		0xAD, 0x17, 0x40, 0x4A, 0x26, 0x11, //             lda $4017; lsr; rol $11
		0x88, 0xD0, 0xF1, //                               dey; bne
		0xA5, 0x00, 0x0A, 0x65, 0x10, 0x85, 0x00, //       $00 = $00 rotated + $10
		0xA5, 0x01, 0x0A, 0x65, 0x11, 0x85, 0x01, //       $01 = $01 rotated + $11
		0x68, 0x40, //                                     pla; rti
	})
	copy(bios[0x1FFA:], []byte{0x37, 0xE0, 0x00, 0xE0, 0x00, 0xE0})
	const sideSize = 65500
	image := make([]byte, sides*sideSize)
	for side := range sides {
		copy(image[side*sideSize:], "\x01*NINTENDO-HVC*")
		// The number is there several times, since the BIOS misses a byte while it reads the pads.
		copy(image[side*sideSize+21:], slices.Repeat([]byte{byte(side + 1)}, 4))
	}
	return write(t, "sides.fds", image), filepath.Dir(write(t, "disksys.rom", bios))
}

// PlayStationDiscs returns the path of a playlist of two discs, of which the second has a
// label, and of a folder with a BIOS file. That reads whichever disc is in, and writes to
// work RAM "SAW:" and then each sector's first four bytes: "one." or "two.".
func PlayStationDiscs(t testing.TB) (playlist, system string) {
	const zero, io, a, ram, patience = 0, 8, 9, 10, 11 // MIPS registers
	const beq, bne, addiu, andi, ori, xori, lui, lbu, sb, sw = 4, 5, 9, 12, 13, 14, 15, 36, 40, 43
	op := func(code, s, t uint32, immediate int) uint32 {
		return code<<26 | s<<21 | t<<16 | uint32(uint16(immediate))
	}
	set := func(r uint32, value int) []uint32 { return []uint32{op(lui, 0, r, value>>16), op(ori, r, r, value)} }
	put := func(port, value int) []uint32 { return []uint32{op(ori, zero, a, value), op(sb, io, a, port)} }
	get := func(port int) []uint32 { return []uint32{op(lbu, io, a, port), 0} }
	// await leaves the number of the drive's next interrupt in a, or zero if none comes.
	await := slices.Concat(set(patience, 0x20000), put(0, 1), get(3), []uint32{
		op(andi, a, a, 7), op(bne, a, zero, 3), op(addiu, patience, patience, -1), op(bne, patience, zero, -6), 0,
		op(ori, zero, patience, 0x1F), op(sb, io, patience, 3), op(sb, io, zero, 0), // acknowledge it
	})

	program := slices.Concat(set(io, 0x1F801800), set(ram, 0x1000), set(a, 0x3A574153), []uint32{op(sw, ram, a, 0)})
	again := len(program)
	unless := func(interrupt int) { // it came, begin again
		program = append(slices.Concat(program, await), op(xori, a, a, interrupt))
		program = append(program, op(bne, a, zero, again-len(program)-1), 0)
	}
	const getStatus, setPlace, read, setMode, accepted, sectorReady = 1, 2, 6, 14, 3, 1
	for _, command := range [][]uint32{
		put(1, getStatus), slices.Concat(put(2, 0), put(1, setMode)), slices.Concat(put(2, 0), put(2, 2), put(2, 0x20), put(1, setPlace)), put(1, read),
	} {
		program = append(program, command...)
		unless(accepted)
	}
	next := len(program)
	unless(sectorReady)
	program = slices.Concat(program, put(3, 0), put(3, 0x80))
	for i := range 4 {
		program = append(slices.Concat(program, get(2)), op(sb, ram, a, 4+i))
	}
	program = append(program, op(beq, zero, zero, next-len(program)-1), 0)
	bios := make([]byte, 512<<10)
	for i, word := range program {
		binary.LittleEndian.PutUint32(bios[4*i:], word)
	}

	dir := t.TempDir()
	files := map[string]string{"game.m3u": "one.cue\r\ntwo.cue|The second\r\n"}
	for _, name := range []string{"one", "two"} {
		var track []byte
		for i := range 600 {
			content := map[int]string{4: "Licensed by nobody in America", 16: "\x01CD001"}[i] // a volume with no files
			track = append(track, rawSector(150+i, cmp.Or(content, name+"."))...)
		}
		files[name+".bin"] = string(track)
		files[name+".cue"] = fmt.Sprintf("FILE \"%s.bin\" BINARY\n  TRACK 01 MODE2/2352\n    INDEX 01 00:00:00\n", name)
	}
	for _, region := range []string{"0", "1", "2"} {
		files["scph550"+region+".bin"] = string(bios)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "game.m3u"), dir
}

var sectorChecksum = crc32.MakeTable(0xD8018001)

// rawSector is one of mode 2, form 1, with its checksum but no bytes for correcting errors.
func rawSector(number int, content string) []byte {
	decimal := func(n int) byte { return byte(n/10<<4 | n%10) }
	sector := make([]byte, 2352)
	copy(sector[1:], strings.Repeat("\xFF", 10))
	copy(sector[12:], []byte{0, decimal(number / 75), decimal(number % 75), 2, 0, 0, 8, 0, 0, 0, 8, 0})
	copy(sector[24:], content)
	binary.LittleEndian.PutUint32(sector[2072:], ^crc32.Update(^uint32(0), sectorChecksum, sector[16:2072]))
	return sector
}
