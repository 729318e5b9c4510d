package testcarts

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	origin     = 0x200000
	headerSize = 0x40
)

// Assemble makes a colour cartridge that starts at the first line of source. It
// panics on a line that it cannot encode, as sources are tests' own constants.
//
// The syntax is Toshiba's, for the instructions that tests need. A line holds a
// "label:", an instruction, both, "name = value" or "db values"; a semicolon
// starts a comment. A value is a sum of numbers and names. A mnemonic ends in w
// when it works on a word and names no register. The names in prelude are defined.
func Assemble(title, source string) []byte {
	a := assembler{symbols: map[string]uint32{}}
	// The first pass finds the labels.
	for _, a.final = range []bool{false, true} {
		a.code = header(title)
		for line := range strings.Lines(prelude + source) {
			a.line(line)
		}
	}
	return a.code
}

func header(title string) []byte {
	h := make([]byte, headerSize)
	copy(h, " LICENSED BY SNK CORPORATION")
	copy(h[0x1C:], little(origin+headerSize, 4))
	h[0x23] = 0x10
	copy(h[0x24:0x30], fmt.Sprintf("%-12s", title))
	return h
}

type assembler struct {
	symbols map[string]uint32
	code    []byte
	final   bool
	current string
}

func (a *assembler) fail(why string) {
	panic(fmt.Sprintf("testcarts: %s: %q", why, a.current))
}

func (a *assembler) here() uint32 { return origin + uint32(len(a.code)) }

func (a *assembler) line(text string) {
	text, _, _ = strings.Cut(strings.ToLower(text), ";")
	a.current = strings.TrimSpace(text)
	if name, value, ok := strings.Cut(text, "="); ok {
		a.symbols[strings.TrimSpace(name)] = a.value(value)
		return
	}
	if label, rest, ok := strings.Cut(text, ":"); ok {
		label = strings.TrimSpace(label)
		if _, taken := a.symbols[label]; taken && !a.final {
			a.fail("name defined twice")
		}
		a.symbols[label], text = a.here(), rest
	}
	words := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if len(words) == 0 {
		return
	}
	code := a.encode(words[0], words[1:])
	if code == nil {
		a.fail("no such instruction")
	}
	a.code = append(a.code, code...)
}

func (a *assembler) value(text string) (sum uint32) {
	for term := range strings.SplitSeq(text, "+") {
		term = strings.TrimSpace(term)
		if n, err := strconv.ParseInt(term, 0, 64); err == nil {
			sum += uint32(n)
		} else if v, ok := a.symbols[term]; ok {
			sum += v
		} else if a.final {
			a.fail("unknown name " + term)
		} else {
			sum += origin // a later label, which is as wide as this
		}
	}
	return sum
}

func little(v uint32, bytes int) []byte {
	return []byte{byte(v), byte(v >> 8), byte(v >> 16), byte(v >> 24)}[:bytes]
}
