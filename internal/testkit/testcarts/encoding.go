package testcarts

import (
	"slices"
	"strings"
)

type operand struct {
	kind  byte // 'r' for a register, 'm' for memory, '#' for a value
	size  byte // of a register: 1<<size bytes
	code  byte // a register's number
	value uint32
	// mode is the bytes that address memory, as a byte source's.
	mode []byte
}

var (
	registers = [3][]string{
		strings.Fields("w a b c d e h l"),
		strings.Fields("wa bc de hl ix iy iz sp"),
		strings.Fields("xwa xbc xde xhl xix xiy xiz xsp"),
	}
	conditions = strings.Fields("f lt le ule ov mi z c t ge gt ugt nov pl nz nc")
	arithmetic = strings.Fields("add adc sub sbc and xor or cp")
	shifts     = strings.Fields("rlc rrc rl rr sla sra sll srl")
	bitwise    = strings.Fields("res set chg bit")
	bare       = map[string][]byte{
		"nop": {0x00}, "halt": {0x05}, "di": {0x06, 7}, "reti": {0x07}, "ret": {0x0E},
	}
)

func (a *assembler) operand(text string) operand {
	for size, names := range registers {
		if code := slices.Index(names, text); code >= 0 {
			return operand{kind: 'r', size: byte(size), code: byte(code)}
		}
	}
	inner, ok := strings.CutPrefix(text, "(")
	if !ok {
		return operand{kind: '#', value: a.value(text)}
	}
	inner = strings.TrimSuffix(inner, ")")
	base, offset, indexed := strings.Cut(inner, "+")
	r, o := slices.Index(registers[2], base), operand{kind: 'm'}
	switch index := slices.Index(registers[0], offset); {
	case r < 0:
		address, width := a.value(inner), 1
		for width < 3 && address>>(8*width) != 0 {
			width++
		}
		o.mode = append([]byte{0xBF + byte(width)}, little(address, width)...)
	case !indexed:
		o.mode = []byte{0x80 + byte(r)}
	case offset == "": // post-increment; source and destination add the step
		o.mode = []byte{0xC5, 0xE0 + byte(r)*4}
	case index >= 0:
		o.mode = []byte{0xC3, 0x03, 0xE0 + byte(r)*4, 0xE0 + byte(index/2*4+1-index%2)}
	default:
		o.mode = []byte{0x88 + byte(r), a.displacement(a.value(offset))}
	}
	return o
}

func (a *assembler) displacement(v uint32) byte {
	if a.final && int32(v) != int32(int8(v)) {
		a.fail("too far")
	}
	return byte(v)
}

// source opens an instruction that reads a register or memory of the given size.
func (o operand) source(size byte, rest ...byte) []byte {
	if o.kind == 'r' {
		return append([]byte{0xC8 + size<<4 + o.code}, rest...)
	}
	return o.memory(size, size, rest)
}

func (o operand) destination(size byte, rest ...byte) []byte { return o.memory(3, size, rest) }

func (o operand) memory(group, size byte, rest []byte) []byte {
	code := slices.Concat(o.mode, rest)
	if code[0] == 0xC5 {
		code[1] += size
	}
	code[0] += group << 4
	return code
}

// encode returns an instruction's bytes, or nil.
func (a *assembler) encode(mnemonic string, words []string) []byte {
	if code := a.encodeFlow(mnemonic, words); code != nil {
		return code
	}
	mnemonic, wide := strings.CutSuffix(mnemonic, "w")
	var size byte
	if wide {
		size = 1
	}
	var operands [2]operand
	var form string
	for i, word := range words[:min(len(words), 2)] {
		operands[i] = a.operand(word)
		form += string(operands[i].kind)
		size = max(size, operands[i].size)
	}
	x, y := operands[0], operands[1]
	immediate := little(y.value, 1<<size)
	if op := byte(slices.Index(arithmetic, mnemonic)); op != 0xFF {
		switch form {
		case "rr", "rm":
			return y.source(size, 0x80+op<<4+x.code)
		case "mr":
			return x.source(size, 0x88+op<<4+y.code)
		case "r#":
			return append(x.source(size, 0xC8+op), immediate...)
		case "m#":
			return append(x.source(size, 0x38+op), immediate...)
		}
	}
	if op := byte(slices.Index(shifts, mnemonic)); op != 0xFF && form == "#r" {
		return y.source(size, 0xE8+op, byte(x.value))
	}
	if op := byte(slices.Index(bitwise, mnemonic)); op != 0xFF && form == "#m" {
		return y.destination(0, 0xB0+op*8+byte(x.value))
	}
	switch mnemonic + " " + form {
	case "ld r#":
		return append([]byte{0x20 + size<<4 + x.code}, immediate...)
	case "ld rr":
		return y.source(size, 0x88+x.code)
	case "ld rm":
		return y.source(size, 0x20+x.code)
	case "ld mr":
		return x.destination(size, 0x40+size<<4+y.code)
	case "ld m#":
		return append(x.destination(size, size*2), immediate...)
	case "ldc #r":
		return y.source(size, 0x2E, byte(x.value))
	case "inc #r", "inc #m":
		return y.source(size, 0x60+byte(x.value&7))
	case "dec #r", "dec #m":
		return y.source(size, 0x68+byte(x.value&7))
	case "push r":
		return x.source(size, 0x04)
	case "pop r":
		return x.source(size, 0x05)
	case "djnz r#":
		return x.source(size, 0x1C, a.displacement(y.value-a.here()-3))
	case "ei #":
		return []byte{0x06, byte(x.value)}
	case "ldf #":
		return []byte{0x17, byte(x.value)}
	case "swi #":
		return []byte{0xF8 + byte(x.value)}
	}
	return nil
}

// encodeFlow encodes data, jumps and instructions without operands.
func (a *assembler) encodeFlow(mnemonic string, words []string) (code []byte) {
	if len(words) == 0 {
		return bare[mnemonic]
	}
	condition, target := byte(slices.Index(conditions, words[0])), words[len(words)-1]
	if condition == 0xFF {
		condition = 8
	}
	switch mnemonic {
	case "db":
		for _, word := range words {
			code = append(code, byte(a.value(word)))
		}
	case "ret":
		code = []byte{0xB0, 0xF0 + condition}
	case "jr":
		code = []byte{0x60 + condition, a.displacement(a.value(target) - a.here() - 2)}
	case "jp", "call":
		if !strings.HasPrefix(target, "(") {
			target = "(" + target + ")"
		}
		code = a.operand(target).destination(0, map[string]byte{"jp": 0xD0, "call": 0xE0}[mnemonic]+condition)
	case "bios": // calls a service through the table, as the SDK does; it uses XIX
		code = append(a.encode("ld", []string{"xix", "(0xfffe00+" + target + ")"}), a.encode("call", []string{"(xix)"})...)
	}
	return code
}
