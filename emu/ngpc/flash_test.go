package ngpc_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
)

// flashFile is a .flash file of one record.
func flashFile(address uint32, data []byte) []byte {
	file := binary.LittleEndian.AppendUint32([]byte{0x53, 0, 1, 0}, uint32(16+len(data)))
	file = binary.LittleEndian.AppendUint32(file, address)
	return append(binary.LittleEndian.AppendUint32(file, uint32(len(data))), data...)
}

// spans lists the records of a .flash file as "start-end", joining those that touch.
func spans(t *testing.T, file []byte) (list []string) {
	t.Helper()
	if len(file) == 0 {
		return nil
	}
	count, rest := binary.LittleEndian.Uint16(file[2:]), file[8:]
	if count > 256 || int(binary.LittleEndian.Uint32(file[4:])) != len(file) {
		t.Fatalf("Beetle could not read %d records with header % x", count, file[:8])
	}
	var first, end uint32
	for range count {
		address, length := binary.LittleEndian.Uint32(rest), binary.LittleEndian.Uint16(rest[4:])
		if address != end {
			first, list = address, append(list, "")
		}
		end, rest = address+uint32(length), rest[8+int(length):]
		list[len(list)-1] = fmt.Sprintf("%x-%x", first, end)
	}
	return list
}

// padded assembles a cartridge of a given size, in which any erase shows.
func padded(size int, source string) []byte {
	code := testcarts.Assemble("FLASH", "ldf 3\n"+source+"\nidle: halt\njr idle")
	return slices.Concat(code, make([]byte, max(size-len(code), 0)))
}

func flashCommand(command int) string {
	return fmt.Sprintf("ld (0x205555),0xAA\nld (0x202AAA),0x55\nld (0x205555),%d\n", command)
}

func TestFlashChanges(t *testing.T) {
	erase := func(chip, block int) string { return fmt.Sprintf("ld a,%d\nld b,%d\nbios flashers\n", chip, block) }
	write := func(chip, offset, pages int) string {
		return fmt.Sprintf("ld a,%d\nld xde,%d\nld bc,%d\nld xhl,0x4000\nbios flashwrite\n", chip, offset, pages)
	}
	eraseAt := func(address int) string {
		return flashCommand(0x80) + fmt.Sprintf("ld (0x205555),0xAA\nld (0x202AAA),0x55\nld (%d),0x30\nld a,0\n", address)
	}
	const protect8 = "ld b,8\nld c,0\nld d,1\nbios 0x34\n"
	for name, test := range map[string]struct {
		size   int
		source string
		status byte
		want   []string
	}{
		"a large block":            {512 << 10, erase(0, 6), 0, []string{"260000-270000"}},
		"4 Mbit top":               {512 << 10, erase(0, 7) + erase(0, 9), 0, []string{"270000-278000", "27a000-27c000"}},
		"8 Mbit top":               {1 << 20, erase(0, 16), 0, []string{"2f8000-2fa000"}},
		"16 Mbit top":              {2 << 20, erase(0, 34), 0, []string{"3fc000-400000"}},
		"second chip":              {4 << 20, erase(1, 32), 0, []string{"9f8000-9fa000"}},
		"a whole chip":             {5 << 19, "ld a,1\nbios 0x1C", 0, []string{"800000-880000"}},
		"no such block":            {2 << 20, erase(0, 35), 0xFF, nil},
		"no such chip":             {2 << 20, erase(1, 0), 0xFF, nil},
		"write to no such chip":    {0, write(2, 0, 1), 0xFF, nil},
		"write past the chip":      {0, write(0, 0x1FFF00, 2), 0xFF, nil},
		"a larger chip than file":  {512 << 10, write(0, 0xF9F00, 2) + erase(0, 17), 0, []string{"2f9f00-2fa000"}},
		"more than 64 KiB":         {0, write(0, 0x100000, 0x180), 0, []string{"300000-318000"}},
		"erased again is no save":  {0, write(0, 0x78000, 1) + erase(0, 8), 0, nil},
		"protected":                {512 << 10, protect8 + erase(0, 9) + erase(0, 8), 0xFF, []string{"27a000-27c000"}},
		"by command":               {1 << 20, eraseAt(0x2FB123), 0, []string{"2fa000-2fc000"}},
		"by command on 16 Mbit":    {2 << 20, eraseAt(0x2FB123), 0, []string{"2f0000-300000"}},
		"a store is not a command": {0, "ld (0x278000),0\nld (0x205555),0xA0\nld (0x278000),0", 0, nil},
	} {
		t.Run(name, func(t *testing.T) {
			cartridge := padded(test.size, test.source+"\nld (0x6000),a")
			c := start(t, cartridge, nil)
			run(t, c, 1)
			save := must(c.Battery())
			if got, status := spans(t, save), must(c.RAM())[0x2000]; !slices.Equal(got, test.want) || status != test.status {
				t.Errorf("changed %v with status %#x", got, status)
			}
			if !bytes.Equal(must(start(t, cartridge, save).Battery()), save) {
				t.Error("the save does not load as it was written")
			}
		})
	}
}

func TestFlashCommandsIdentifyAndOnlyClearBits(t *testing.T) {
	// The processor cannot run from a chip that is identifying itself, so ask the second.
	c := start(t, padded(3<<20, `
		ld (0x805555),0xAA
		ld (0x802AAA),0x55
		ld (0x805555),0x90
		ld xwa,(0x800000)
		ld (0x4000),xwa
		ld (0x800000),0xF0
		ld a,(0x800000)
		ld (0x4004),a
		ld wa,(0x6C58)
		ld (0x4005),wa
	`+flashCommand(0xA0)+"ld (0x200001),0x0F\nld a,(0x200001)\nld (0x4007),a"), nil)
	run(t, c, 1)
	if got, want := must(c.RAM())[:8], []byte{0x98, 0x2C, 0, 0x80, 0, 3, 2, 'L' & 0x0F}; !bytes.Equal(got, want) {
		t.Errorf("got % x, want % x", got, want)
	}
}

func TestAFrameWritesOnlySoMuchFlash(t *testing.T) {
	const want = 4
	for _, service := range []string{"ld bc,0x2000\nld xhl,0x200000\nld xde,0\nld w,6", "ld w,7"} {
		c := start(t, padded(3<<20, "again: ld a,1\n"+service+"\nswi 1\ncp a,0\njr nz,again\nincw 1,(0x4000)\njr again"), nil)
		if run(t, c, 3); counted(c) != 3*want {
			t.Errorf("%q filled a chip %d times in three frames, want %d in each", service, counted(c), want)
		}
	}
}

func TestScatteredSaveFitsBeetlesRecords(t *testing.T) {
	cartridge := padded(0, "ld xhl,0x300000\nld bc,300\nnext:\n"+flashCommand(0xA0)+"ld (xhl),c\nadd xhl,512\ndjnz bc,next")
	c := start(t, cartridge, nil)
	run(t, c, 1)
	save := must(c.Battery())
	if got := spans(t, save); !slices.Equal(got, []string{"300000-328000"}) || save[16] != 300&0xFF || save[16+512] != 299&0xFF {
		t.Errorf("saved %v", got)
	}
}

func TestBeetlesOddRecordsLoad(t *testing.T) {
	// Beetle records single bytes, and leaves whatever was in memory in the padding.
	save := flashFile(0x2780FF, []byte{0x12, 0x34})
	save[14], save[15] = 0xDE, 0xAD
	c := start(t, padded(0, "ld xwa,(0x2780FE)\nld (0x4000),xwa"), save)
	run(t, c, 1)
	if got := must(c.RAM())[:4]; !bytes.Equal(got, []byte{0xFF, 0x12, 0x34, 0xFF}) {
		t.Errorf("the game reads % x", got)
	}
}
