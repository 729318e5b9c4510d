package emu

import (
	"errors"
	"fmt"
	"regexp"
)

// Limits on cheats, which may come from a peer.
const (
	// MaxCheats is how many may be on at once.
	MaxCheats = 100
	// MaxCheatName and MaxCheatCode are in bytes. Cores copy a code into 256 bytes, unchecked.
	MaxCheatName = 200
	MaxCheatCode = 255
	// MaxCheatRepeats is how many values one [Poke] may write in a frame.
	MaxCheatRepeats = 1024
)

// Cheater is a console that takes cheats.
type Cheater interface {
	// SetCheats switches exactly these on. They are no part of the state, so consoles
	// that are to agree must be given the same ones before their first step.
	SetCheats([]Cheat) error
}

// Cheat is either a code or a poke.
type Cheat struct {
	Name string `json:"name"`
	// Code is for the emulator to read, such as a Game Genie's.
	Code string `json:"code,omitempty"`
	Poke Poke   `json:"poke,omitzero"`
}

// Poke changes or tests a value in work memory after every frame, as RetroArch's own cheats do.
type Poke struct {
	Op PokeOp `json:"op"`
	// Address counts from the start of work memory.
	Address uint32 `json:"address"`
	Value   uint32 `json:"value"`
	// Bits is the value's size: 1, 2, 4, 8, 16 or 32. Under 8, Mask says which bits of the byte change.
	Bits      int  `json:"bits"`
	Mask      byte `json:"mask,omitempty"`
	BigEndian bool `json:"big_endian,omitempty"`
	// Repeats is how many values are written. Each lies AddressStep values past the last,
	// and is greater by ValueStep.
	Repeats     uint32 `json:"repeats"`
	AddressStep uint32 `json:"address_step,omitempty"`
	ValueStep   uint32 `json:"value_step,omitempty"`
}

// PokeOp is what a [Poke] does.
type PokeOp uint32

// The operations, numbered as RetroArch numbers them. The last four compare what is in
// memory with the poke's value, and skip the next poke unless that holds.
const (
	PokeSet PokeOp = iota + 1
	PokeAdd
	PokeSubtract
	PokeIfEqual
	PokeIfUnequal
	PokeIfGreater
	PokeIfLess
)

var cheatCode = regexp.MustCompile(`^[0-9A-Za-z +,;._:?=/$-]*$`)

// Check says what keeps a cheat from being used, if anything does.
func (c Cheat) Check() error {
	switch p := c.Poke; {
	case len(c.Name) > MaxCheatName:
		return fmt.Errorf("its name is over %d bytes", MaxCheatName)
	case len(c.Code) > MaxCheatCode:
		return fmt.Errorf("its code is over %d characters; split it into several cheats", MaxCheatCode)
	case !cheatCode.MatchString(c.Code):
		return errors.New("its code has characters that no code has")
	case (c.Code == "") == (p == Poke{}):
		return errors.New("it needs either a code or an address")
	case c.Code != "":
		return nil
	case p.Op < PokeSet || p.Op > PokeIfLess:
		return fmt.Errorf("its type, %d, neither changes nor tests memory", p.Op)
	case p.Bits < 1 || p.Bits > 32 || p.Bits&(p.Bits-1) != 0:
		return errors.New("its size is not 1, 2, 4, 8, 16 or 32 bits")
	case p.Repeats > MaxCheatRepeats:
		return fmt.Errorf("it repeats over %d times", MaxCheatRepeats)
	}
	return nil
}

// CheckCheats names the first of some cheats that cannot be used.
func CheckCheats(cheats []Cheat) error {
	if len(cheats) > MaxCheats {
		return fmt.Errorf("%d cheats are on, and the most is %d", len(cheats), MaxCheats)
	}
	for _, cheat := range cheats {
		if err := cheat.Check(); err != nil {
			return fmt.Errorf("the cheat %.60q cannot be used: %w", cheat.Name, err)
		}
	}
	return nil
}
