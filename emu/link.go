package emu

// Linker is a system whose consoles can be joined by a link cable.
type Linker interface {
	System
	// Links reports whether the system knows how to link two consoles with a game.
	Links(Game) bool
	// OpenPair switches on two linked consoles. shown is the port of the one that is seen and
	// heard, or -1 for both.
	OpenPair(both [2]Handheld, shown int) (Pair, error)
}

// Linkable is a console of a [Linker].
type Linkable interface {
	// CanLink reports whether its emulator can run it as one of a [Pair].
	CanLink() bool
}

// Handheld is one of the two consoles of a [Pair].
type Handheld struct {
	Config
	// State, if set, is a single console's, from which this one goes on. It is ignored by a
	// pair whose sides cannot save.
	State []byte
}

// Pair is two linked consoles as one, with a port for each.
type Pair interface {
	Console
	// Side returns the console on a port. Use only its Info, RAM, Battery, BatterySum and
	// Save, which gives a state for a single console if Info says that it can.
	Side(port int) Console
	// Show chooses the console whose picture later steps give, or with -1 both.
	Show(port int)
}

// Unplugger is a [Pair] whose cable can be pulled out. Both games go on.
type Unplugger interface {
	Unplug()
}
