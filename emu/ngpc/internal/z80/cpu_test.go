package z80

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/wire"
)

// machine has 4 KiB of RAM. Its bus reads an address's high byte, and logs writes.
type machine struct {
	CPU
	mem [0x1000]byte
	log []byte
}

func (m *machine) Read(addr uint16) byte { return byte(addr >> 8) }
func (m *machine) In(port uint16) byte   { return byte(port >> 8) }
func (m *machine) Write(addr uint16, v byte) {
	m.log = append(m.log, byte(addr>>8), byte(addr), v)
}
func (m *machine) Out(port uint16, v byte) { m.Write(port, v) }
func (m *machine) run(tstates int) int     { return m.Run(m.mem[:], m, tstates) }

func (m *machine) state() []byte {
	var w wire.Writer
	m.Save(&w)
	return append(append(w, m.mem[:]...), m.log...)
}

func load(t testing.TB, code string) *machine {
	m := new(machine)
	if _, err := hex.Decode(m.mem[:], []byte(strings.ReplaceAll(code, " ", ""))); err != nil {
		t.Fatal(err)
	}
	m.sp = 0x800
	return m
}

// set applies words such as "A=12 HL=0100 (100)=FF", all in hexadecimal.
func (m *machine) set(t *testing.T, words string) {
	pairs := map[string]byte{"BC": rB, "DE": rD, "HL": rH, "IX": rIX, "IY": rIY}
	for word := range strings.FieldsSeq(words) {
		name, digits, _ := strings.Cut(word, "=")
		v, err := strconv.ParseUint(digits, 16, 16)
		if err != nil {
			t.Fatal(err)
		}
		high, isPair := pairs[name]
		var addr int
		switch r := strings.Index("BCDEHLFA", name[:1]); {
		case isPair:
			m.setPair(high, uint16(v))
		case name == "SP":
			m.sp = uint16(v)
		case name == "PC":
			m.pc = uint16(v)
		case name == "I":
			m.i = byte(v)
		case name == "IM":
			m.mode = byte(v)
		case name == "IFF":
			m.iff1, m.iff2 = v&1 != 0, v&2 != 0
		case name == "OUT":
			m.log = append(m.log, byte(v>>8), byte(v))
		case name == "V":
			m.log = append(m.log, byte(v))
		case len(name) == 1:
			m.r[r] = byte(v)
		case name[1] == '\'':
			m.shadow[r] = byte(v)
		default:
			if _, err := fmt.Sscanf(name, "(%x)", &addr); err != nil {
				t.Fatal(name, err)
			}
			m.mem[addr] = byte(v)
		}
	}
}

// Each row is one instruction. Whatever its "after" does not name must stay, but
// for PC, which moves past the code.
func TestInstructions(t *testing.T) {
	for _, c := range []struct {
		name, code, before, after string
		tstates                   int
	}{
		{"NOP", "00", "", "", 4},
		{"LD B,E", "43", "E=5", "B=5", 4},
		{"LD D,n", "16 7F", "", "D=7F", 7},
		{"LD H,(HL)", "66", "HL=100 (100)=9", "H=9", 7},
		{"LD (HL),n", "36 44", "HL=100", "(100)=44", 10},
		{"LD (DE),A", "12", "DE=100 A=3", "(100)=3", 7},
		{"LD A,(BC)", "0A", "BC=8000", "A=80", 7},
		{"LD (nn),A", "32 01 40", "A=3", "OUT=4001 V=3", 13},
		{"LD SP,nn", "31 34 12", "", "SP=1234", 10},
		{"LD HL,(nn)", "2A 00 01", "(100)=34 (101)=12", "HL=1234", 16},
		{"LD (nn),DE", "ED 53 00 01", "DE=1234", "(100)=34 (101)=12", 20},
		{"PUSH AF", "F5", "A=12 F=34", "SP=7FE (7FE)=34 (7FF)=12", 11},
		{"POP DE", "D1", "(800)=34 (801)=12", "SP=802 DE=1234", 10},
		{"EX AF,AF'", "08", "A=1 F'=2 B=3", "A=0 A'=1 F=2 F'=0", 4},
		{"EXX", "D9", "A=1 B=2 L'=3", "B=0 B'=2 L=3 L'=0", 4},
		{"EX (SP),HL", "E3", "HL=1234 (800)=78 (801)=56", "HL=5678 (800)=34 (801)=12", 19},

		{"ADD overflows", "80", "A=7F B=1 F=1", "A=80 F=94", 4},
		{"ADC carries", "CE FF", "A=0 F=1", "F=51", 7},
		{"SUB borrows", "96", "HL=100 (100)=1", "A=FF F=BB", 7},
		{"SBC overflows", "98", "A=80 F=1", "A=7F F=3E", 4},
		{"AND", "E6 0F", "A=33 F=1", "A=3 F=14", 7},
		{"XOR", "AF", "A=55", "A=0 F=44", 4},
		{"OR", "B1", "A=80 C=3", "A=83 F=80", 4},
		{"CP leaks its operand", "FE 28", "A=28 F=1", "F=6A", 7},
		{"INC keeps carry", "3C", "A=7F F=1", "A=80 F=95", 4},
		{"DEC (HL)", "35", "HL=100 (100)=80", "(100)=7F F=3E", 11},
		{"DAA after adding", "27", "A=9A", "A=0 F=55", 4},
		{"DAA after subtracting", "27", "A=0F F=12", "A=9 F=0E", 4},
		{"NEG", "ED 44", "A=80", "F=87", 8},
		{"CPL", "2F", "A=0F", "A=F0 F=32", 4},
		{"SCF", "37", "F=D2", "F=C1", 4},
		{"CCF", "3F", "F=1", "F=10", 4},
		{"ADD HL", "09", "HL=8FFF BC=8001 F=C6", "HL=1000 F=D5", 11},
		{"ADC HL", "ED 5A", "HL=7FFF F=1", "HL=8000 F=94", 15},
		{"SBC HL to zero", "ED 72", "HL=801 F=1", "HL=0 F=42", 15},
		{"SBC HL borrows", "ED 42", "BC=1", "HL=FFFF F=BB", 15},
		{"DEC DE", "1B", "", "DE=FFFF", 6},

		{"RLCA", "07", "A=81 F=C4", "A=3 F=C5", 4},
		{"RRA", "1F", "A=1", "A=0 F=1", 4},
		{"RRC", "CB 08", "B=1", "B=80 F=81", 8},
		{"RL (HL)", "CB 16", "HL=100 (100)=80 F=1", "(100)=1", 15},
		{"SLA", "CB 21", "C=80", "C=0 F=45", 8},
		{"SRA", "CB 2A", "D=81", "D=C0 F=85", 8},
		{"SLL", "CB 33", "E=1", "E=3 F=4", 8},
		{"SRL", "CB 3F", "A=81", "A=40 F=1", 8},
		{"RLD", "ED 6F", "A=12 HL=100 (100)=34", "A=13 (100)=42", 18},
		{"RRD", "ED 67", "A=12 HL=100 (100)=34", "A=14 (100)=23 F=4", 18},
		{"BIT 7", "CB 78", "B=80 F=1", "F=91", 8},
		{"BIT (HL)", "CB 46", "HL=100", "F=54", 12},
		{"RES", "CB 87", "A=FF", "A=FE", 8},
		{"SET (HL)", "CB FE", "HL=100", "(100)=80", 15},

		{"JP", "C3 00 01", "", "PC=100", 10},
		{"JP PE not taken", "EA 00 01", "F=FB", "", 10},
		{"JP M", "FA 00 01", "F=80", "PC=100", 10},
		{"JR NC backwards", "30 FC", "", "PC=FFFE", 12},
		{"JR Z not taken", "28 10", "", "", 7},
		{"DJNZ", "10 10", "B=2", "B=1 PC=12", 13},
		{"DJNZ ends", "10 10", "B=1", "B=0", 8},
		{"CALL", "CD 00 01", "", "PC=100 SP=7FE (7FE)=3", 17},
		{"CALL C not taken", "DC 00 01", "", "", 10},
		{"RET", "C9", "(800)=40", "PC=40 SP=802", 10},
		{"RET NZ", "C0", "(800)=40", "PC=40 SP=802", 11},
		{"RET NZ not taken", "C0", "F=40", "", 5},
		{"RETN", "ED 45", "IFF=2", "IFF=3 PC=0 SP=802", 14},
		{"RST", "EF", "", "PC=28 SP=7FE (7FE)=1", 11},

		{"LD IXH,IXL", "DD 65", "IX=1234 HL=5678", "IX=3434", 8},
		{"LD H,(IY-1)", "FD 66 FF", "IY=101 (100)=7", "H=7", 19},
		{"LD (IX+1),L", "DD 75 01", "IX=100 L=7", "(101)=7", 19},
		{"LD (IX+2),n", "DD 36 02 55", "IX=100", "(102)=55", 19},
		{"INC (IX+0)", "DD 34 00", "IX=100", "(100)=1", 23},
		{"ADD IY,IY", "FD 29", "IY=101 HL=7", "IY=202", 15},
		{"JP (IX)", "DD E9", "IX=100", "PC=100", 8},
		{"EX DE,HL ignores a prefix", "DD EB", "DE=1 IX=2 HL=3", "DE=3 HL=1", 8},
		{"SET (IX+1) copies to B", "DD CB 01 C0", "IX=100", "(101)=1 B=1", 23},
		{"BIT (IY+0) leaks its address", "FD CB 00 5E", "IY=2800", "F=38", 20},

		{"LDI", "ED A0", "HL=100 DE=200 BC=1 (100)=A", "HL=101 DE=201 BC=0 (200)=A F=28", 16},
		{"LDDR repeats", "ED B8", "HL=100 DE=200 BC=2 (100)=1", "HL=FF DE=1FF BC=1 (200)=1 F=4 PC=0", 21},
		{"CPIR finds", "ED B1", "HL=100 BC=5 A=1 (100)=1 F=1", "HL=101 BC=4 F=47", 16},
		{"INIR repeats", "ED B2", "HL=100 BC=0200", "HL=101 B=1 (100)=2 PC=0", 21},
		{"OUTD", "ED AB", "HL=100 BC=0107 (100)=81", "HL=FF B=0 OUT=0007 V=81 F=57", 16},
		{"OUT (n)", "D3 FF", "A=12", "OUT=12FF V=12", 11},
		{"OUT (C),0", "ED 71", "BC=1234 F=FF", "OUT=1234 V=0", 12},
		{"IN D,(C)", "ED 50", "BC=8100 F=1", "D=81 F=85", 12},
		{"IN (C)", "ED 70", "", "F=44", 12},

		{"DI", "F3", "IFF=3", "IFF=0", 4},
		{"EI", "FB", "", "IFF=3", 4},
		{"IM 2", "ED 5E", "", "IM=2", 8},
		{"IM 1", "ED 56", "", "IM=1", 8},
		{"LD I,A", "ED 47", "A=4", "I=4", 9},
		{"LD A,I", "ED 57", "I=80 IFF=2", "A=80 F=84", 9},
		{"LD A,R", "ED 5F", "", "A=2", 9},
		{"a gap after ED", "ED 00", "", "", 8},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := load(t, c.code)
			got.set(t, c.before)
			want := *got
			want.pc = uint16(len(strings.Fields(c.code)))
			want.set(t, c.after)
			tstates := got.run(1)
			want.wz = got.wz
			if tstates != c.tstates || got.registers != want.registers {
				t.Errorf("got %d T-states and %+v\nwant %d T-states and %+v", tstates, got.registers, c.tstates, want.registers)
			}
			if got.mem != want.mem || !bytes.Equal(got.log, want.log) {
				t.Errorf("wrong writes: RAM is right: %v; the bus saw %x", got.mem == want.mem, got.log)
			}
		})
	}
}

func TestInterrupts(t *testing.T) {
	for _, c := range []struct {
		name, code, before string
		first              int // steps before the request
		nmi                bool
		steps, tstates     int
		pc, pushed         uint16
		iff2               bool
	}{
		{"masked", "00", "", 0, false, 1, 4, 1, 0, false},
		{"mode 0", "00", "IFF=3", 1, false, 1, 13, 0x38, 1, false},
		{"mode 1 ends a halt", "76", "IFF=3 IM=1", 3, false, 1, 13, 0x38, 1, false},
		{"mode 2", "00", "IFF=3 IM=2 I=1 (1FF)=34 (200)=2", 1, false, 1, 19, 0x234, 1, false},
		{"EI lets one more instruction run", "FB 00", "", 0, false, 3, 21, 0x38, 2, false},
		{"NMI keeps IFF2", "FB", "", 1, true, 1, 11, 0x66, 1, true},
		{"NMI is taken once", "00", "", 1, true, 2, 15, 0x67, 1, false},
		{"not between prefixes", "DD FD 23", "", 1, true, 2, 21, 0x66, 3, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := load(t, c.code)
			m.set(t, c.before)
			for range c.first {
				m.run(1)
			}
			m.INT, m.NMI = true, c.nmi
			tstates := 0
			for range c.steps {
				tstates += m.run(1)
			}
			if tstates != c.tstates || m.pc != c.pc || uint16(m.mem[0x7FE]) != c.pushed || m.iff1 || m.iff2 != c.iff2 {
				t.Errorf("%d T-states, pushed %x, %+v", tstates, m.mem[0x7FE], m.registers)
			}
		})
	}
}

const poll = "3A 00 01 B7 28 FA" // LD A,(100); OR A; JR Z,0

// Run skips nothing when it is given one T-state at a time.
func TestSkippingIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var machines []*machine
	for _, code := range []string{
		"76", "18 FE", poll,
		"CD 05 00 18 FB C9",       // a call in the loop
		"06 03 10 FE 18 FA",       // a loop in the loop
		"21 00 01 34 AF 18 F9",    // counts in memory
		"32 00 40 18 FB",          // writes to the bus
		"ED 5F B7 3E 00 20 F9 76", // waits for R
		"ED 4F 18 FC",             // sets R
	} {
		machines = append(machines, load(t, code))
	}
	for range 500 {
		m := new(machine)
		for i := range 12 {
			m.mem[i] = byte(random.Uint32())
		}
		m.mem[16], m.sp = 0xC3, 0x800 // JP 0
		machines = append(machines, m)
	}
	for _, fast := range machines {
		code, slow := [16]byte(fast.mem[:]), *fast
		for range 3 {
			budget := 1 + random.IntN(5000)
			fast.INT = random.IntN(2) == 0
			slow.INT = fast.INT
			left := budget
			for left > 0 {
				left -= slow.run(1)
			}
			if fast.run(budget) != budget-left || !bytes.Equal(fast.state(), slow.state()) {
				t.Fatalf("%x ran differently in one go", code)
			}
		}
	}
}

type countingBus struct {
	machine
	reads int
}

func (b *countingBus) Read(uint16) byte {
	b.reads++
	return 0
}

func TestAPollingLoopIsSkipped(t *testing.T) {
	m, bus := load(t, poll), new(countingBus)
	m.Run(m.mem[:0x100], bus, 1_000_000)
	if bus.reads < 1 || bus.reads > 3 {
		t.Errorf("the loop ran %d times", bus.reads)
	}
}

func FuzzSavedCPUCarriesOn(f *testing.F) {
	f.Add([]byte{0xFB, 0xDD, 0xDD, 0x34, 0x20, 0xED, 0x5E, 0xD9, 0x08, 0x76}, uint8(4))
	f.Add(bytes.Repeat([]byte{0xDD}, 0x1000), uint8(9))
	f.Fuzz(func(t *testing.T, code []byte, tstates uint8) {
		var a, b machine
		copy(a.mem[:], code)
		a.INT = true
		a.run(int(tstates))
		var w wire.Writer
		a.Save(&w)
		r := wire.NewReader(w)
		b.Load(r)
		b.mem, a.log = a.mem, nil
		if r.End() != nil || a.run(1000) != b.run(1000) || !bytes.Equal(a.state(), b.state()) {
			t.Fatal("the restored CPU ran differently")
		}
	})
}
