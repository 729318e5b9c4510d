package gamefile

import "strings"

// The consoles that a game may be for, by the names that players know.
const (
	NES            = "NES"
	SNES           = "SNES"
	N64            = "Nintendo 64"
	GameCube       = "GameCube"
	Wii            = "Wii"
	GameBoy        = "Game Boy"
	GameBoyAdvance = "Game Boy Advance"
	DS             = "Nintendo DS"
	VirtualBoy     = "Virtual Boy"
	PokemonMini    = "Pokémon Mini"
	SG1000         = "SG-1000"
	MasterSystem   = "Master System"
	GameGear       = "Game Gear"
	MegaDrive      = "Mega Drive"
	MegaCD         = "Mega CD"
	Sega32X        = "32X"
	Saturn         = "Saturn"
	Dreamcast      = "Dreamcast"
	PCEngine       = "PC Engine"
	PCEngineCD     = "PC Engine CD"
	SuperGrafx     = "SuperGrafx"
	PCFX           = "PC-FX"
	PlayStation    = "PlayStation"
	PlayStation2   = "PlayStation 2"
	PSP            = "PSP"
	NeoGeo         = "Neo Geo"
	NeoGeoCD       = "Neo Geo CD"
	NeoGeoPocket   = "Neo Geo Pocket"
	WonderSwan     = "WonderSwan"
	Atari2600      = "Atari 2600"
	Atari5200      = "Atari 5200"
	Atari7800      = "Atari 7800"
	Lynx           = "Lynx"
	Jaguar         = "Jaguar"
	ColecoVision   = "ColecoVision"
	Intellivision  = "Intellivision"
	Vectrex        = "Vectrex"
	ThreeDO        = "3DO"
	CDi            = "CD-i"
	Arcade         = "Arcade"
)

// cartridgeConsoles has the console of each extension that is a cartridge's.
var cartridgeConsoles = byExtension(map[string]string{
	NES: "nes fds unf unif", SNES: "sfc smc swc fig bs", N64: "n64 v64 z64", GameBoy: "gb gbc dmg sgb",
	GameBoyAdvance: "gba", DS: "nds", VirtualBoy: "vb", PokemonMini: "min",
	SG1000: "sg", MasterSystem: "sms", GameGear: "gg", MegaDrive: "md smd gen", Sega32X: "32x",
	PCEngine: "pce", SuperGrafx: "sgx", NeoGeo: "neo", NeoGeoPocket: "ngp ngc ngpc npc", WonderSwan: "ws wsc",
	Atari2600: "a26", Atari5200: "a52", Atari7800: "a78", Lynx: "lnx lyx", Jaguar: "j64",
	ColecoVision: "col", Intellivision: "int", Vectrex: "vec",
})

func byExtension(extensions map[string]string) map[string]string {
	consoles := map[string]string{}
	for console, list := range extensions {
		for ext := range strings.FieldsSeq(list) {
			consoles[ext] = console
		}
	}
	return consoles
}

// Console returns the console that the game is for, or "" if that cannot be told. A
// disc's is read from its header. It may be called after Close.
func (c *Content) Console() string { return c.console }
