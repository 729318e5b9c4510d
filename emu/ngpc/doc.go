// Package ngpc is a Neo Geo Pocket Color with its link port. It also plays
// monochrome cartridges, and needs no BIOS file.
//
// A [Console] is one handheld. Its serial port can be plugged into a remote
// cable with package link. A [Pair] is two handhelds and the cable between
// them as one machine, which saves, restores and rolls back like any other.
//
// Besides those of package emu, the invariants are:
//
//   - All that a console knows of the world is its [Config], its pad and its
//     cable. Its calendar advances with the frames that it runs.
//   - A step begins with the vertical blank, when games read the pad, and ends
//     with the picture's last line.
//   - A step allocates nothing.
//   - A state holds only the parts of flash that differ from the cartridge's
//     file, and fits no other cartridge.
//   - A battery save is a .flash file, which Beetle NeoPop reads and writes too.
package ngpc
