package tlcs900

import (
	"encoding/hex"
	"strconv"
	"strings"
	"testing"
)

const codeAddress = 0x1000

// emptyBus is the memory outside the first 64 KiB: its every vector is 0x2000.
type emptyBus struct{}

func (emptyBus) Read(_ uint32, size Size) uint32 { return 0x2000 & size.mask() }
func (emptyBus) Write(uint32, Size, uint32)      {}

type machine struct {
	*CPU
	memory []byte
}

func newMachine(t testing.TB, code, settings string) machine {
	m := machine{&CPU{Bus: emptyBus{}}, make([]byte, 0x10000)}
	m.Map(0, m.memory, true, 0)
	m.PC, m.R[XSP] = codeAddress, 0x8000
	m.PC += uint32(copy(m.memory[codeAddress:], unhex(t, code)))
	m.set(t, settings)
	return m
}

func unhex(t testing.TB, text string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

var registerCodes = map[string]uint8{
	"xwa": 0xE0, "xbc": 0xE4, "xde": 0xE8, "xhl": 0xEC, "xix": 0xF0, "xiy": 0xF4, "xiz": 0xF8, "xsp": 0xFC,
	"xwa0": 0x00, "xwa1": 0x10, "xbc3": 0x34,
}

// set applies settings such as "xwa=1234 f=ZC 4000=aabb". Numbers are hexadecimal,
// and a number on the left is an address of bytes.
func (m machine) set(t testing.TB, settings string) {
	flags := func(letters string) (f uint8) {
		for _, letter := range letters {
			f |= 1 << strings.IndexRune("CNV-H-ZS", letter)
		}
		return f
	}
	for _, setting := range strings.Fields(settings) {
		name, text, _ := strings.Cut(setting, "=")
		value, _ := strconv.ParseUint(text, 16, 32)
		if code, ok := registerCodes[name]; ok {
			m.SetRegister(code, Long, uint32(value))
			continue
		}
		switch {
		case name == "f":
			m.F = flags(text)
		case name == "f'":
			m.Alternate = flags(text)
		case name == "pc":
			m.PC = uint32(value)
		case name == "mask":
			m.Mask = uint8(value)
		case name == "bank":
			m.SelectBank(uint8(value))
		case name == "halted":
			m.Halted = true
		case strings.HasPrefix(name, "cr"):
			m.Control[unhex(t, name[2:])[0]/4] = uint32(value)
		default:
			address, err := strconv.ParseUint(name, 16, 16)
			if err != nil {
				t.Fatal(err)
			}
			copy(m.memory[address:], unhex(t, text))
		}
	}
}

// expect fails unless m is as want, in every register and every byte of memory.
func (m machine) expect(t *testing.T, want machine) {
	t.Helper()
	m.SelectBank(m.Bank)
	want.SelectBank(want.Bank)
	if m.Registers != want.Registers {
		t.Errorf("registers:\n got %+v\nwant %+v", m.Registers, want.Registers)
	}
	if string(m.memory) == string(want.memory) {
		return
	}
	for address, b := range m.memory {
		if b != want.memory[address] {
			t.Errorf("byte at %04x is %02x, want %02x", address, b, want.memory[address])
		}
	}
}

// row is one instruction: what it is given, all that it changes, and its cycles.
type row struct {
	name, code, given, changes string
	cycles                     int64
}

func check(t *testing.T, rows []row) {
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			m, want := newMachine(t, r.code, r.given+" pc=1000"), newMachine(t, r.code, r.given+" "+r.changes)
			want.Clock = r.cycles
			// An unfinished block instruction stays where it is.
			for ok := true; ok && m.PC == codeAddress && m.Clock < 1000; {
				if ok = m.Run(m.Clock + 1); !ok {
					t.Fatal("undefined")
				}
			}
			m.expect(t, want)
		})
	}
}

func TestUndefinedInstructionsStopAtTheirAddress(t *testing.T) {
	for _, code := range []string{
		"01", "1f", "50", "c6", "f6", "c8 00", "c8 12", "e8 10", "e8 40", "e8 1c", "a0 04", "a0 38", "90 06",
		"80 00", "b0 01", "b0 70", "c3 0b 20", "c5 e3 20",
	} {
		m := newMachine(t, "00 "+code, "pc=1000")
		if m.Run(100) || m.PC != codeAddress+1 {
			t.Errorf("%s: ran on to %x", code, m.PC)
		}
	}
}

func TestEveryConditionOnEveryFlag(t *testing.T) {
	// After CP a,b each code must say what its name says of a and b.
	for _, a := range []uint8{0, 1, 0x7F, 0x80, 0x81, 0xFF} {
		for _, b := range []uint8{0, 1, 0x7F, 0x80, 0x81, 0xFF} {
			var c CPU
			c.combine(opCp, Byte, uint32(a), uint32(b))
			overflows := int(int8(a))-int(int8(b)) != int(int8(a-b))
			for code, want := range []bool{false, int8(a) < int8(b), int8(a) <= int8(b), a <= b, overflows, int8(a-b) < 0, a == b, a < b} {
				if c.holds(uint8(code)) != want || c.holds(uint8(code+8)) == want {
					t.Errorf("cp %02x,%02x: code %d is not %v", a, b, code, want)
				}
			}
		}
	}
}

func TestDecimalAdjustOfEverySumAndDifference(t *testing.T) {
	bcd := func(n int) uint32 { return uint32(n/10<<4 | n%10) }
	var c CPU
	for a := range 100 {
		for b := range 100 {
			if got := c.decimalAdjust(c.add(Byte, bcd(a), bcd(b), 0)); got != bcd((a+b)%100) || c.F&flagC != 0 != (a+b > 99) {
				t.Fatalf("%d+%d = %x, flags %x", a, b, got, c.F)
			}
			if got := c.decimalAdjust(c.subtract(Byte, bcd(a), bcd(b), 0)); got != bcd((a+100-b)%100) || c.F&flagC != 0 != (a < b) {
				t.Fatalf("%d-%d = %x, flags %x", a, b, got, c.F)
			}
		}
	}
}

func TestFetchWaitsForEachByteAndGearSlowsAll(t *testing.T) {
	m := newMachine(t, "40 01 02 03 04 68 00", "pc=1000")
	m.Map(0, m.memory, true, 3)
	m.Gear = 2
	if m.Run(1); m.Clock != (5+5*3)*4 {
		t.Errorf("took %d cycles", m.Clock)
	}
	m.Clock, m.Gear = 0, 0
	if m.Run(1); m.Clock != 5+2*3+1 {
		t.Errorf("a jump took %d cycles", m.Clock)
	}
}

func TestBlockCopyHidesTheNextFetch(t *testing.T) {
	m := newMachine(t, "93 11 05", "pc=1000 xhl=4000 xde=5000 xbc=a")
	m.Map(0, m.memory, true, 3)
	if m.Run(1000); m.Clock != 10*14+1+6+(3-4)*3 {
		t.Errorf("took %d cycles", m.Clock)
	}
}

func TestInterruptEntersAndReturns(t *testing.T) {
	const given = "2000=07 f=ZC mask=2 bank=1"
	m := newMachine(t, "", given+" halted")
	m.Interrupt(11, 4)
	want := newMachine(t, "", given+" pc=2000 mask=5 xsp=7ffa 7ffa=41a900100000 cr3c=1")
	want.Clock = 18
	m.expect(t, want)
	m.Run(19)
	want.set(t, "pc=1000 mask=2 xsp=8000 cr3c=0")
	want.Clock = 30
	m.expect(t, want)
}

func TestMicroDMAModes(t *testing.T) {
	for _, r := range []row{
		{"to rising bytes", "00", "", "5000=11 cr14=5001", 8},
		{"to falling words", "05", "", "5000=1122 cr14=4ffe", 8},
		{"from rising longs", "0a", "", "5000=11223344 cr04=4004", 12},
		{"from falling bytes", "0c", "", "5000=11 cr04=3fff", 8},
		{"fixed", "11", "", "5000=1122", 8},
		{"counter", "14", "", "cr04=4001", 5},
	} {
		t.Run(r.name, func(t *testing.T) {
			given := "4000=11223344 cr04=4000 cr14=5000 cr24=" + r.code + "0002 "
			m, want := newMachine(t, "", given), newMachine(t, "", given+r.changes+" cr24="+r.code+"0001")
			want.Clock = r.cycles
			if m.Transfer(1) {
				t.Error("done after one of two")
			}
			m.expect(t, want)
			if !m.Transfer(1) {
				t.Error("not done after two")
			}
		})
	}
}

func FuzzRun(f *testing.F) {
	f.Add([]byte{0x83, 0x11, 0xE3, 0x07, 0xD0, 0x4F, 0x20, 0xD8, 0x5B, 0xD8, 0x38, 0xFF, 0xFF})
	f.Fuzz(func(t *testing.T, code []byte) {
		m := newMachine(t, "", "")
		copy(m.memory[codeAddress:], code)
		for before := int64(-1); m.Clock < 2000; {
			if m.Clock <= before {
				t.Fatal("time stands still")
			}
			if before = m.Clock; !m.Run(2000) {
				m.PC++
				m.Clock++
			}
		}
	})
}
