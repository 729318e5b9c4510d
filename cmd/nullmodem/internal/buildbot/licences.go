package buildbot

import "github.com/nullmodem-net/nullmodem/emu/libretro"

// licences are those that the trusted cores' info files state. They are repeated here so
// that the server is not contacted before the player agrees.
var licences = map[string]string{
	"nestopia": "GPLv2", "fceumm": "GPLv2", "mesen": "GPLv3", "gambatte": "GPLv2", "mgba": "MPLv2.0", "gpsp": "GPLv2", "sameboy": "MIT",
	"snes9x": "Non-commercial", "bsnes_mercury_performance": "GPLv3", "bsnes_mercury_balanced": "GPLv3",
	"genesis_plus_gx": "Non-commercial", "picodrive": "MAME (non-commercial)", "fbneo": "Non-commercial",
	"mednafen_pce_fast": "GPLv2", "mednafen_psx": "GPLv2", "mednafen_vb": "GPLv2", "mednafen_wswan": "GPLv2", "mednafen_ngp": "GPLv2",
	"pcsx_rearmed": "GPLv2", "stella": "GPLv2", "prosystem": "GPLv2", "handy": "Zlib",
}

// Describe says what getting a trusted core would download. It does not contact the server.
func (s Server) Describe(core libretro.TrustedCore) Core {
	return Core{core.ID, core.Name, licences[core.ID], s.zipOf(core.ID)}
}
