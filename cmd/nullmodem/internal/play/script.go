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

// script is one player's file of inputs.
type script struct {
	changes []change       // of the held buttons, in order
	actions map[int]Action // by frame
}

type change struct {
	frame int
	held  emu.Buttons
}

// Scripts reads one file of inputs for each of this machine's players. A line is
// FIRST LAST BUTTON…, and holds those buttons over those frames, inclusive; or it is
// FRAME reset, or FRAME disc NUMBER.
func Scripts(paths []string) (Pads, Actions, error) {
	scripts := make([]script, len(paths))
	for i, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot read the inputs: %w", err)
		}
		scripts[i], err = parseScript(file)
		if file.Close(); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	pads := func(frame, local int) emu.Pad {
		if local >= len(scripts) {
			return emu.Pad{}
		}
		return emu.Pad{Buttons: scripts[local].at(frame)}
	}
	actions := func(frame, local int) Action {
		if local >= len(scripts) {
			return NoAction
		}
		return scripts[local].actions[frame]
	}
	return pads, actions, nil
}

func (s script) at(frame int) emu.Buttons {
	if i, _ := slices.BinarySearchFunc(s.changes, frame+1, func(c change, frame int) int { return cmp.Compare(c.frame, frame) }); i > 0 {
		return s.changes[i-1].held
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
	s := script{actions: map[int]Action{}}
	lines := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	for n := 1; lines.Scan(); n++ {
		if strings.Contains(strings.TrimSpace(lines.Text()), "\r") {
			return s, errors.New("its lines end in carriage returns alone: save it with ordinary line ends")
		}
		if n > MaxScriptLines {
			return s, fmt.Errorf("there are more than %d lines", MaxScriptLines)
		}
		text, _, _ := strings.Cut(lines.Text(), "#")
		switch words := strings.Fields(text); {
		case len(words) > 1 && slices.Contains([]string{"reset", "disc", "disk"}, strings.ToLower(words[1])):
			if err := s.addAction(words); err != nil {
				return s, fmt.Errorf("line %d: %w", n, err)
			}
		case len(words) > 0:
			first, last, held, err := parseHold(words)
			if err != nil {
				return s, fmt.Errorf("line %d: %w", n, err)
			}
			edges = append(edges, edge{change{first, held}, 1}, edge{change{last + 1, held}, -1})
		}
	}
	if err := lines.Err(); err != nil {
		return s, fmt.Errorf("not lines of FIRST LAST BUTTON…: %w", err)
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.frame, b.frame) })
	var holds [16]int // lines may overlap
	for _, e := range edges {
		var held emu.Buttons
		for bit := range holds {
			if holds[bit] += e.by * int(e.held>>bit&1); holds[bit] > 0 {
				held |= 1 << bit
			}
		}
		s.changes = append(s.changes, change{e.frame, held})
	}
	return s, nil
}

func parseFrame(word string) (int, error) {
	n, err := strconv.ParseUint(word, 10, 30)
	if err != nil {
		return 0, fmt.Errorf("%.60q is not a frame's number", word)
	}
	return int(n), nil
}

func (s script) addAction(words []string) error {
	frame, err := parseFrame(words[0])
	switch resets := strings.EqualFold(words[1], "reset"); {
	case err != nil:
		return err
	case s.actions[frame] != NoAction:
		return fmt.Errorf("frame %d already has a reset or a change of disc", frame)
	case resets && len(words) == 2:
		s.actions[frame] = Reset
	case resets || len(words) != 3:
		return fmt.Errorf("%.60q is neither FRAME reset nor FRAME disc NUMBER", strings.Join(words, " "))
	default:
		disc, _ := strconv.Atoi(words[2]) // what is no number is zero
		if disc < 1 || disc > emu.MaxDiscs {
			return fmt.Errorf("%.60q is not a disc's number, from 1 to %d", words[2], emu.MaxDiscs)
		}
		s.actions[frame] = InsertDisc(disc - 1)
	}
	return nil
}

func parseHold(words []string) (first, last int, held emu.Buttons, err error) {
	if len(words) < 3 {
		return 0, 0, 0, fmt.Errorf("%.60q is not FIRST LAST BUTTON…, such as \"60 65 start\"", strings.Join(words, " "))
	}
	var frames [2]int
	for i := range frames {
		if frames[i], err = parseFrame(words[i]); err != nil {
			return 0, 0, 0, err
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
