package emu

import (
	"io/fs"
	"time"
)

// System is a kind of console: it knows its games, and switches them on.
type System interface {
	// Name is the [Info.Name] of its consoles. It is empty for a system of many
	// emulators, which chooses one by [Config.Emulator].
	Name() string
	// Takes reports whether a game is for this system.
	Takes(Game) bool
	// Open switches on a console. A system ignores what it has no use for, but refuses
	// options and devices that it does not know.
	Open(Config) (Console, error)
	// SaveFormat describes the file that holds [Console.Battery] for a game.
	SaveFormat(Game) SaveFormat
}

// Game is a game's file, which may be a zip or 7z archive. One of several games there is
// named as "pack.zip#Pong.nes". The zero Game is the built-in one.
type Game struct {
	Path string
	// Ext is the extension of the content, in lower case and without the dot.
	Ext string
	// Console names the console that the game is for, as "NES" or "PC Engine CD". It is
	// empty if that cannot be told, and Ext then decides.
	Console string
	// Overrides make of this machine's file the game that another machine plays.
	Overrides Overrides
}

// Overrides change how a game's file is read. With none it has its own header, and the
// patches beside it are applied.
type Overrides struct {
	// ReplaceHeader puts Header, which may be empty, in place of the header that describes
	// a cartridge, such as iNES. Dumps of one game differ there.
	ReplaceHeader bool
	Header        string
	NoPatches     bool
}

// Config is what a console is switched on with.
type Config struct {
	Game Game
	// Emulator, if set, is the Info.Name of another machine's console, which this one must
	// follow. Options and Devices are then that machine's.
	Emulator string
	// Options has values for the console's [Setting]s by key, and Devices by port.
	Options map[string]string
	Devices map[int]string

	// Seats is how many will play, and Seed is for the game's random numbers.
	Seats int
	Seed  uint64
	// Alone says that no frame will be run twice, as one is in a match.
	Alone bool
	// Linked says that the console is to be linked to another. A system of many emulators
	// chooses one that can, or refuses.
	Linked bool
	// Clock is what the console's calendar is set to.
	Clock time.Time
	// Language is the console's own setting, as "japanese". Empty means English.
	Language string

	// Battery is the save, and Files are those that the emulator keeps by itself.
	Battery []byte
	Files   fs.FS
	// KeepFiles, if set, is given those files when they change. RescueDir is where they go
	// if the program is killed.
	KeepFiles func(fs.FS) error
	RescueDir string
}

// SaveFormat describes a save file.
type SaveFormat struct {
	// Ext ends the file's name, as ".srm". It is empty for a game that keeps nothing.
	Ext string
	// Grows says that the file's size follows what has been saved.
	Grows bool
	// Check, if set, says what is wrong with such a file.
	Check func(battery []byte) error
}
