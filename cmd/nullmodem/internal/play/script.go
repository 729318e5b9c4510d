package play

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nullmodem-net/nullmodem/emu"
)

// MaxScriptLines is how many lines a file of inputs may have.
const MaxScriptLines = 1 << 20

const buttonNames = "up down left right a b x y l r start select"

var buttons = map[string]emu.Buttons{
	"up": emu.Up, "down": emu.Down, "left": emu.Left, "right": emu.Right, "a": emu.A, "b": emu.B,
	"x": emu.X, "y": emu.Y, "l": emu.L, "r": emu.R, "start": emu.Start, "select": emu.Select,
}

// script is the frames at which the held buttons change, in order.
type script []change

type change struct {
	frame int
	held  emu.Buttons
}

// Scripts reads one file of inputs for each of this machine's players. A line is
// FIRST LAST BUTTON…, and holds those buttons over those frames, inclusive.
func Scripts(paths []string) (Pads, error) {
	scripts := make([]script, len(paths))
	for i, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the inputs: %w", err)
		}
		scripts[i], err = parseScript(file)
		if file.Close(); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return func(frame, local int) emu.Pad {
		if local >= len(scripts) {
			return emu.Pad{}
		}
		return emu.Pad{Buttons: scripts[local].at(frame)}
	}, nil
}

func (s script) at(frame int) emu.Buttons {
	if i, _ := slices.BinarySearchFunc(s, frame+1, func(c change, frame int) int { return cmp.Compare(c.frame, frame) }); i > 0 {
		return s[i-1].held
	}
	return 0
}

// edge is where a line's hold begins (+1) or ends (-1).
type edge struct {
	change
	by int
}

func parseScript(from io.Reader) (script, error) {
	var edges []edge
	lines := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	for n := 1; lines.Scan(); n++ {
		if strings.Contains(strings.TrimSpace(lines.Text()), "\r") {
			return nil, errors.New("its lines end in carriage returns alone: save it with ordinary line ends")
		}
		if n > MaxScriptLines {
			return nil, fmt.Errorf("there are more than %d lines", MaxScriptLines)
		}
		text, _, _ := strings.Cut(lines.Text(), "#")
		if words := strings.Fields(text); len(words) > 0 {
			first, last, held, err := parseHold(words)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", n, err)
			}
			edges = append(edges, edge{change{first, held}, 1}, edge{change{last + 1, held}, -1})
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("not lines of FIRST LAST BUTTON…: %w", err)
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.frame, b.frame) })
	var s script
	var holds [16]int // lines may overlap
	for _, e := range edges {
		var held emu.Buttons
		for bit := range holds {
			if holds[bit] += e.by * int(e.held>>bit&1); holds[bit] > 0 {
				held |= 1 << bit
			}
		}
		s = append(s, change{e.frame, held})
	}
	return s, nil
}

func parseHold(words []string) (first, last int, held emu.Buttons, err error) {
	if len(words) < 3 {
		return 0, 0, 0, fmt.Errorf("%.60q is not FIRST LAST BUTTON…, such as \"60 65 start\"", strings.Join(words, " "))
	}
	var frames [2]int
	for i := range frames {
		n, err := strconv.ParseUint(words[i], 10, 30)
		if frames[i] = int(n); err != nil {
			return 0, 0, 0, fmt.Errorf("%.60q is not a frame's number", words[i])
		}
	}
	if frames[0] > frames[1] {
		return 0, 0, 0, fmt.Errorf("the first frame, %d, is after the last, %d", frames[0], frames[1])
	}
	for _, name := range words[2:] {
		button, ok := buttons[strings.ToLower(name)]
		if held |= button; !ok {
			return 0, 0, 0, fmt.Errorf("%.60q is not a button: use %s", name, buttonNames)
		}
	}
	return frames[0], frames[1], held, nil
}
