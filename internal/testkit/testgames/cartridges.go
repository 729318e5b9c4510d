package testgames

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Every cartridge here does the same once a frame: it folds the pads into the
// first bytes of work RAM, so that the order of presses matters, and adds the
// first pad to the first byte of battery RAM.

// NES returns the path of a cartridge that reads two pads.
func NES(t testing.TB) string {
	rom := make([]byte, 16+0x4000+0x2000)
	copy(rom, "NES\x1a\x01\x01\x02") // 16 kB of program, 8 kB of tiles, a battery
	program := rom[16:]
	copy(program, []byte{
		0x78,             // C000 sei
		0xA2, 0xFF, 0x9A, //      ldx #$ff; txs
		0x2C, 0x02, 0x20, // C004 bit $2002
		0x10, 0xFB, //            bpl C004
		0x2C, 0x02, 0x20, // C009 bit $2002
		0x10, 0xFB, //            bpl C009
		0xA9, 0x80, 0x8D, 0x00, 0x20, // interrupt at each vertical blank
		0x4C, 0x13, 0xC0, // C013 jmp C013

		0xA9, 0x01, 0x8D, 0x16, 0x40, // C016 latch the pads
		0xA9, 0x00, 0x8D, 0x16, 0x40,
		0xA2, 0x08, //                         ldx #8
		0xAD, 0x16, 0x40, 0x4A, 0x26, 0x10, // lda $4016; lsr; rol $10
		0xAD, 0x17, 0x40, 0x4A, 0x26, 0x11, // lda $4017; lsr; rol $11
		0xCA, 0xD0, 0xF1, //                   dex; bne
		0xA5, 0x00, 0x0A, 0x65, 0x10, 0x85, 0x00, // $00 = $00 rotated + $10
		0xA5, 0x01, 0x0A, 0x65, 0x11, 0x85, 0x01, // $01 = $01 rotated + $11
		0xA5, 0x00, 0x65, 0x02, 0x85, 0x02, // $02 += $00
		0xA5, 0x01, 0x65, 0x03, 0x85, 0x03, // $03 += $01
		0xAD, 0x00, 0x60, 0x18, 0x65, 0x10, 0x8D, 0x00, 0x60, // $6000 += $10
		0xE6, 0x04, // inc $04
		0x40, // rti
	})
	copy(program[0x3FFA:], []byte{0x16, 0xC0, 0x00, 0xC0, 0x00, 0xC0})
	return write(t, "pads.nes", rom)
}

// The timing of the cartridge that [Saver] returns, in frames, and the size of its save.
const (
	SaveEvery = 42
	SaveSize  = 10
)

// Saver returns the path of a NES cartridge that is unlike the others: it reads no pad,
// and saves by itself. A save is the number of saves so far, in each of the first
// SaveSize bytes of battery RAM, written one byte a frame. Then the game "says saved", by
// putting the number in the first byte of work RAM. Cartridges of another version differ
// in nothing but their hash.
func Saver(t testing.TB, version byte) string {
	rom := make([]byte, 16+0x4000+0x2000)
	copy(rom, "NES\x1a\x01\x01\x02")
	program := rom[16:]
	copy(program, []byte{
		0x78,                         // C000 sei
		0xAD, 0x00, 0x60, 0x85, 0x00, //      $00 = $6000
		0xA9, 0x00, 0x85, 0x01, //            $01 = 0
		0xA9, 0x80, 0x8D, 0x00, 0x20, // C00A interrupt at each vertical blank
		0x4C, 0x0A, 0xC0, //                  jmp C00A

		0xE6, 0x01, 0xA5, 0x01, //                       C012 a = ++$01
		0x38, 0xE9, SaveEvery - SaveSize + 1, 0x90, 0x12, // a -= the frames of rest; bcc rti
		0xAA, 0xA4, 0x00, 0xC8, 0x98, 0x9D, 0x00, 0x60, //   x = a; $6000,x = y = $00 + 1
		0xE0, SaveSize - 1, 0xD0, 0x06, //                   unless that was the last, rti
		0x84, 0x00, 0xA9, 0x00, 0x85, 0x01, //   $00 = y; $01 = 0
		0x40, // rti
	})
	program[0x100] = version
	copy(program[0x3FFA:], []byte{0x12, 0xC0, 0x00, 0xC0, 0x00, 0xC0})
	return write(t, "saver.nes", rom)
}

// GB returns the path of a Game Boy cartridge. While Select is held it turns
// the screen off for a while, which makes frames of uneven length.
func GB(t testing.TB) string {
	rom := make([]byte, 0x8000)
	rom[0x40] = 0xD9                            // reti
	copy(rom[0x100:], []byte{0, 0xC3, 0x50, 1}) // jp $0150
	copy(rom[0x104:], []byte{0xCE, 0xED, 0x66, 0x66})
	copy(rom[0x134:], "PADS")
	rom[0x147], rom[0x149] = 0x10, 0x02 // MBC3 with a clock and a battery; 8 kB
	for _, b := range rom[0x134:0x14D] {
		rom[0x14D] -= b + 1
	}
	copy(rom[0x150:], []byte{
		0x3E, 0x0A, 0xEA, 0x00, 0x00, // enable the cartridge's RAM
		0x3E, 0x01, 0xE0, 0xFF, 0xFB, // interrupt at each vertical blank
		0x76, 0x00, // 015A halt
		0x3E, 0x20, 0xE0, 0x00, 0xF0, 0x00, 0xE6, 0x0F, 0xCB, 0x37, 0x47, // b = directions << 4
		0x3E, 0x10, 0xE0, 0x00, 0xF0, 0x00, 0xE6, 0x0F, 0xB0, 0x2F, 0x47, // b = ^(b | buttons)
		0x21, 0x00, 0xC0, // ld hl,$C000
		0x7E, 0x07, 0x80, 0x22, // (hl+) = (hl) rotated + b
		0x86, 0x22, // (hl+) += a
		0x34, 0x23, // inc (hl+)
		0xAF, 0xEA, 0x00, 0x60, 0x3C, 0xEA, 0x00, 0x60, // latch the clock
		0x3E, 0x08, 0xEA, 0x00, 0x40, 0xFA, 0x00, 0xA0, 0x77, // $C003 = its seconds
		0xAF, 0xEA, 0x00, 0x40, // back to RAM
		0xFA, 0x00, 0xA0, 0x80, 0xEA, 0x00, 0xA0, // $A000 += b
		0xCB, 0x50, 0xCA, 0x5A, 0x01, // bit 2,b; jp z,$015A
		0xAF, 0xE0, 0x40, // screen off
		0x11, 0x00, 0x06, 0x1B, 0x7A, 0xB3, 0x20, 0xFB, // count de down from $600
		0x3E, 0x91, 0xE0, 0x40, // screen on
		0xC3, 0x5A, 0x01, // jp $015A
	})
	return write(t, "pads.gb", rom)
}

// GBA returns the path of a Game Boy Advance cartridge.
func GBA(t testing.TB) string {
	rom := make([]byte, 0xC0, 0x8000)
	binary.LittleEndian.PutUint32(rom, 0xEA00002E) // b 0xC0
	copy(rom[0xA0:], "PADS")
	rom[0xB2] = 0x96
	for _, instruction := range []uint32{
		0xE3A00301, // mov r0, #0x04000000
		0xE2801C01, // add r1, r0, #0x100
		0xE3A02403, // mov r2, #0x03000000
		0xE3A0540E, // mov r5, #0x0E000000
		0xE1D030B6, // ldrh r3, [r0, #6]: the line being drawn
		0xE3530050, // cmp r3, #80
		0x0AFFFFFC, // beq back 2
		0xE1D030B6, // ldrh r3, [r0, #6]
		0xE3530050, // cmp r3, #80
		0x1AFFFFFC, // bne back 2
		0xE1D133B0, // ldrh r3, [r1, #0x30]: the pad, 0 for pressed
		0xE22330FF, // eor r3, r3, #0xFF
		0xE5924000, // ldr r4, [r2]
		0xE0834DE4, // add r4, r3, r4, ror #27
		0xE5824000, // str r4, [r2]
		0xE5D54000, // ldrb r4, [r5]
		0xE0844003, // add r4, r4, r3
		0xE5C54000, // strb r4, [r5]
		0xEAFFFFF0, // b to the first ldrh
	} {
		rom = binary.LittleEndian.AppendUint32(rom, instruction)
	}
	return write(t, "pads.gba", rom[:cap(rom)])
}

// EEPROM returns the path of a Game Boy Advance cartridge that is unlike the others: it
// reads the first block of its 8 kB EEPROM once, and does nothing else.
func EEPROM(t testing.TB) string {
	const chip, request, requestBits, answerBits = 0x0D000000, 0x2000, 17, 68
	rom := make([]byte, 0xC0, 0x80000)             // a smaller one is taken for a program that runs from RAM
	binary.LittleEndian.PutUint32(rom, 0xEA00002E) // b 0xC0
	copy(rom[0xA0:], "EEPROM")
	rom[0xB2] = 0x96
	transfer := func(from, to, bits uint32) []uint32 {
		return []uint32{
			0xE28F4008,                         // add r4, pc, #8: the four words below
			0xE894000F,                         // ldm r4, {r0-r3}
			0xE880000E,                         // stm r0, {r1-r3}
			0xEA000003,                         // b past them
			0x040000D4, from, to, 1<<31 | bits, // DMA 3, which moves one bit in each halfword
		}
	}
	const stop = 0xEAFFFFFE
	for _, word := range slices.Concat(transfer(0x08000000+request, chip, requestBits), transfer(chip, 0x02000000, answerBits), []uint32{stop}) {
		rom = binary.LittleEndian.AppendUint32(rom, word)
	}
	rom = rom[:cap(rom)]
	rom[request], rom[request+2] = 1, 1 // read, from address 0
	return write(t, "eeprom.gba", rom)
}

// SNES returns the path of a cartridge that reads two pads. Between frames it
// counts in RAM, which shows any difference in timing.
func SNES(t testing.TB) string {
	rom := make([]byte, 0x20000)
	copy(rom, []byte{
		0x78,                         // 8000 sei
		0xA9, 0x81, 0x8D, 0x00, 0x42, //      interrupt and read the pads at each vertical blank
		0xE6, 0x05, 0x80, 0xFC, // 8006 inc $05; bra 8006

		0xA2, 0x20, 0xCA, 0xD0, 0xFD, // 800A give the reading time to begin
		0xAD, 0x12, 0x42, 0x4A, 0xB0, 0xFA, // and wait for its end
		0xA5, 0x00, 0x0A, 0x6D, 0x19, 0x42, 0x6D, 0x18, 0x42, 0x85, 0x00, // $00 = $00 rotated + pad 1
		0xA5, 0x01, 0x0A, 0x6D, 0x1B, 0x42, 0x6D, 0x1A, 0x42, 0x85, 0x01, // $01 = $01 rotated + pad 2
		0xA5, 0x00, 0x65, 0x02, 0x85, 0x02, // $02 += $00
		0xA5, 0x01, 0x65, 0x03, 0x85, 0x03, // $03 += $01
		0xAF, 0x00, 0x00, 0x70, 0x18, 0x6D, 0x19, 0x42, 0x8F, 0x00, 0x00, 0x70, // $700000 += pad 1
		0x40, // rti
	})
	copy(rom[0x7FC0:], "PADS                 ")
	// LoROM with battery RAM, 128 kB and 2 kB, American, and a checksum that matches its complement.
	copy(rom[0x7FD5:], []byte{0x20, 0x02, 0x07, 0x01, 0x01, 0x00, 0x00, 0xAA, 0xAA, 0x55, 0x55})
	copy(rom[0x7FFA:], []byte{0x0A, 0x80, 0x00, 0x80})
	return write(t, "pads.sfc", rom)
}

// PCE returns the path of a PC Engine card that reads two pads through a multitap.
func PCE(t testing.TB) string {
	rom := make([]byte, 0x2000)
	copy(rom, []byte{
		0x78, 0xD4, //                   E000 sei; full speed
		0xA9, 0xFF, 0x53, 0x01, //            map the chips to $0000
		0xA9, 0xF8, 0x53, 0x02, //            and the RAM to $2000
		0xA9, 0xF7, 0x53, 0x04, //            and the battery RAM to $4000
		0xA9, 0x80, 0x8D, 0x07, 0x18, //      which this unlocks
		0x03, 0x05, 0x13, 0x08, 0x23, 0x00, // flag each vertical blank
		0xAD, 0x00, 0x00, 0x29, 0x20, 0xF0, 0xF9, // E019 wait for one
		0xA9, 0x01, 0x8D, 0x00, 0x10, 0xA9, 0x03, 0x8D, 0x00, 0x10, // back to the first pad
		0xA2, 0x00, // ldx #0
		0xA9, 0x01, 0x8D, 0x00, 0x10, // E02C the next pad's directions
		0xB5, 0x00, 0x0A, 0x6D, 0x00, 0x10, // a = $00,x rotated + them
		0x9C, 0x00, 0x10, 0x0A, 0x6D, 0x00, 0x10, 0x95, 0x00, // $00,x = a rotated + its buttons
		0x75, 0x02, 0x95, 0x02, // $02,x += a
		0xE8, 0xE0, 0x02, 0xD0, 0xE3, // inx; cpx #2; bne E02C
		0xA5, 0x00, 0x6D, 0x00, 0x40, 0x8D, 0x00, 0x40, // $4000 += $00
		0x4C, 0x19, 0xE0, // jmp E019
	})
	copy(rom[0x1FFE:], []byte{0x00, 0xE0})
	return write(t, "pads.pce", rom)
}

// WonderSwan returns the path of a cartridge that is unlike the others: it reads no pad,
// and counts frames in the first two bytes of its battery RAM.
func WonderSwan(t testing.TB) string {
	rom := make([]byte, 0x20000)
	copy(rom[0x10000:], []byte{
		0xFA, 0xB8, 0x00, 0x10, 0x8E, 0xD8, // cli; ds = the battery RAM
		0xE4, 0x02, 0x3C, 0x90, 0x75, 0xFA, // 0006 wait for line 144
		0xFF, 0x06, 0x00, 0x00, //             inc word [0]
		0xE4, 0x02, 0x3C, 0x90, 0x74, 0xFA, // wait for the next line
		0xEB, 0xEE, //                         jmp 0006
	})
	copy(rom[0x1FFF0:], []byte{0xEA, 0x00, 0x00, 0x00, 0xF0}) // jmp F000:0000
	rom[0x1FFFB] = 0x01                                       // 8 kB of battery RAM
	return write(t, "count.ws", rom)
}

// FamicomDisk returns the path of an empty disk, and of a folder with a BIOS file that
// overwrites the disk within its first 400 frames.
func FamicomDisk(t testing.TB) (disk, system string) {
	bios := make([]byte, 0x2000)
	copy(bios, []byte{
		0x78, 0xA9, 0x83, 0x8D, 0x23, 0x40, // E000 sei; enable the drive
		0xA9, 0x01, 0x8D, 0x24, 0x40, //            the byte to write
		0xA9, 0x61, 0x8D, 0x25, 0x40, //       E00B motor on, writing
		0x4C, 0x0B, 0xE0, //                        jmp E00B
	})
	bios[0x1FFD] = 0xE0
	image := make([]byte, 16+65500)
	copy(image, "FDS\x1a\x01")
	copy(image[16:], "\x01*NINTENDO-HVC*")
	return write(t, "disk.fds", image), filepath.Dir(write(t, "disksys.rom", bios))
}

// Disc returns the path of a PC Engine CD that is just enough to be taken for one, and
// of a folder with a BIOS file for it that keeps writing a value to RAM.
func Disc(t testing.TB, value byte) (sheet, system string) {
	const sector = 2048
	track := make([]byte, 200*sector)
	copy(track[sector+32:], "PC Engine CD-ROM SYSTEM")
	sheet = filepath.Join(filepath.Dir(write(t, "disc.bin", track)), "disc.cue")
	if err := os.WriteFile(sheet, []byte("FILE disc.bin BINARY\nTRACK 01 MODE1/2048\nINDEX 01 00:00:00\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	bank := make([]byte, 0x2000)
	copy(bank, []byte{
		0xA9, 0xF8, 0x53, 0x02, //  E000 map the RAM to $2000
		0xA9, value, 0x85, 0x00, // E004 $00 = value
		0x80, 0xFA, //                   bra E004
	})
	bank[0x1FFF] = 0xE0
	return sheet, filepath.Dir(write(t, "syscard3.pce", slices.Repeat(bank, 32)))
}

func write(t testing.TB, name string, rom []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, rom, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// FourPads returns the path of a NES cartridge that is unlike the others: it keeps copying
// the pads of players 1 to 4 to the first four bytes of work RAM, with A as the top bit.
func FourPads(t testing.TB) string {
	rom := make([]byte, 16+0x4000+0x2000)
	copy(rom, "NES\x1a\x01\x01")
	program := rom[16:]
	copy(program, []byte{
		0xA9, 0x01, 0x8D, 0x16, 0x40, // C000 latch the pads
		0xA9, 0x00, 0x8D, 0x16, 0x40,
		0xA2, 0x00, //                         ldx #0
		0xA0, 0x08, //                    C00C ldy #8
		0xAD, 0x16, 0x40, 0x4A, 0x26, 0x10, // lda $4016; lsr; rol $10
		0xAD, 0x17, 0x40, 0x4A, 0x26, 0x11, // lda $4017; lsr; rol $11
		0x88, 0xD0, 0xF1, //                   dey; bne
		0xA5, 0x10, 0x95, 0x00, 0xA5, 0x11, 0x95, 0x01, // $00,x = $10; $01,x = $11
		0xE8, 0xE8, 0xE0, 0x04, 0xD0, 0xE1, //             x += 2; cpx #4; bne C00C
		0x4C, 0x00, 0xC0, // jmp C000
	})
	copy(program[0x3FFA:], []byte{0x00, 0xC0, 0x00, 0xC0, 0x00, 0xC0})
	return write(t, "four.nes", rom)
}
