package emu

// Pad is the state of one controller during one frame.
type Pad struct {
	Buttons     Buttons
	Left, Right Stick
	// Vacant says that nobody holds this pad. A game that can play a seat by
	// itself does so; any other sees nothing pressed.
	Vacant bool
}

// Stick is the position of an analog stick. Right and down are positive.
type Stick struct{ X, Y int16 }

// Buttons is a set of held buttons.
type Buttons uint16

// The buttons, numbered as libretro numbers them.
const (
	B Buttons = 1 << iota
	Y
	Select
	Start
	Up
	Down
	Left
	Right
	A
	X
	L
	R
	L2
	R2
	L3
	R3
)
