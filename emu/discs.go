package emu

// MaxDiscs is how many discs of one game can be chosen among.
const MaxDiscs = 100

// DiscChanger is a console whose game may have several discs, or disks with two sides.
// Which one is in the drive is part of its state.
type DiscChanger interface {
	// Discs names them for people. It is empty if there is no choice.
	Discs() []string
	// Disc returns the index of the one that is in the drive or going in, or -1 for none.
	Disc() (int, error)
	// Insert takes the disc out. Some frames later, once the game has had time to notice,
	// the one with this index goes in.
	Insert(disc int) error
}
