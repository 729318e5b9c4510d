package emu

import "errors"

// This file has what only some consoles can do.

// BatterySummer is a console that can say cheaply whether its battery has changed.
type BatterySummer interface {
	// BatterySum digests the battery memory. It is quick enough to call after every step.
	BatterySum() uint64
}

// StateBuffers is a console that can keep states itself, in buffers numbered from 0, at
// less cost than Save and Restore. After Restore, their contents may be gone.
type StateBuffers interface {
	// SaveBuffer saves the state in a buffer, and RestoreBuffer puts that state back.
	// A failure to save may be reported by the console's next call instead.
	SaveBuffer(buffer int) error
	RestoreBuffer(buffer int) error
	// ReadBuffer returns a copy of a buffer's state, as Save would have given it.
	ReadBuffer(buffer int) ([]byte, error)
}

// Flash is a console whose games erase their save before they write it anew.
type Flash interface {
	// Saving reports whether the game is in between, so that its battery is no save now.
	Saving() bool
}

// ErrStopped is wrapped by the error of a step after which the game has stopped for
// good, though its console and its save are whole.
var ErrStopped = errors.New("the console has stopped")

// Stopper is a console whose game can switch it off, or crash it.
type Stopper interface {
	// Stopped returns an error that wraps [ErrStopped], or nil while the game runs.
	Stopped() error
}

// Configurable is a console with settings.
type Configurable interface {
	Settings() []Setting
}

// Setting is an emulator's option, or the choice of controller in one port.
type Setting struct {
	// Key is an option's name in [Config.Options], and Port a controller's in
	// [Config.Devices], counted from 1. Only one is set.
	Key  string
	Port int
	// Title and Help are for people. Help may be empty.
	Title, Help string
	// Values are those that it can take, and Value is the one in force. An empty one
	// is the usual pad.
	Values []string
	Value  string
	// Adapter says that it can plug in an adapter for more pads. Unless it is given, it
	// follows [Config.Seats].
	Adapter bool
}

// Warner is a console that knows of things which may spoil a game.
type Warner interface {
	// Warnings are sentences for the player.
	Warnings() []string
}

// BIOSUser is a console that reads BIOS files.
type BIOSUser interface {
	// BIOS returns the SHA-256, in hexadecimal, of each that it may use and that this
	// machine has, by its name.
	BIOS() map[string]string
}

// BIOSRunner is a [BIOSUser] that knows which of those files its game runs on.
type BIOSRunner interface {
	BIOSUser
	// BIOSInUse returns their names. There may be one for each region.
	BIOSInUse() []string
}
