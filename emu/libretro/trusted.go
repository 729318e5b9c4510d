package libretro

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
)

// TrustedCore is a core that suits netplay: it draws in software and saves its state.
type TrustedCore struct {
	// ID begins the name of its file, as "nestopia" does nestopia_libretro.so. Name is for people.
	ID, Name string

	debian   string // its package
	consoles []string
	// extensions are those that it is best known for. They decide when a game's console is not known.
	extensions string
	bios       []biosFiles
	// pads is how many it reads with no adapter, or 0 where every port that it declares works.
	pads      int
	links     bool      // it runs two linked consoles, or has a link of its own
	netpacket bool      // it is the latter
	adapters  []adapter // the smallest first
}

// Trusted lists the cores that are trusted with a game, the best first.
func Trusted(game emu.Game) []TrustedCore {
	var first, rest []TrustedCore
	for _, t := range trusted {
		if t.plays(game) && t.takes(game.Ext) {
			first = append(first, t)
		} else if t.plays(game) {
			rest = append(rest, t)
		}
	}
	return append(first, rest...)
}

func (t TrustedCore) takes(ext string) bool {
	return slices.Contains(strings.Fields(t.extensions), ext)
}

func (t TrustedCore) plays(game emu.Game) bool {
	return slices.Contains(t.consoles, game.Console) || game.Console == "" && t.takes(game.Ext)
}

// trustedAs returns the row of a core that goes by one of some names, or else an empty row.
func trustedAs(names ...string) TrustedCore {
	for _, name := range names {
		if i := slices.IndexFunc(trusted, func(t TrustedCore) bool { return alike(name, t.ID, t.Name) }); i >= 0 {
			return trusted[i]
		}
	}
	return TrustedCore{}
}

// trusted is in order of preference.
var trusted = []TrustedCore{
	{
		ID: "nestopia", Name: "Nestopia", debian: "libretro-nestopia", consoles: []string{gamefile.NES}, extensions: "nes fds unf unif",
		bios: famicomDisk, pads: 2, adapters: fourScore("Gamepad"),
	},
	{ID: "fceumm", Name: "FCEUmm", consoles: []string{gamefile.NES}, extensions: "nes fds unf unif", bios: famicomDisk, pads: 2, adapters: fourScore("Gamepad")},
	{ID: "mesen", Name: "Mesen", consoles: []string{gamefile.NES}, extensions: "nes fds unf unif", bios: famicomDisk, pads: 2, adapters: fourScore("Standard Controller")},
	{
		ID: "gambatte", Name: "Gambatte", debian: "libretro-gambatte", consoles: []string{gamefile.GameBoy}, extensions: "gb gbc dmg",
		bios: bootROMs(optionIs("gambatte_gb_bootloader", "enabled", ""), "gb", "gbc"),
	},
	{
		ID: "mgba", Name: "mGBA", debian: "libretro-mgba", consoles: []string{gamefile.GameBoyAdvance, gamefile.GameBoy}, extensions: "gba sgb gb gbc",
		bios: bootROMs(optionIs("mgba_use_bios", "ON", ""), "gba", "gb", "gbc", "sgb"),
	},
	{
		// It links by netpacket, and its usual gpsp_serial=auto knows which games have a cable or a wireless adapter.
		ID: "gpsp", Name: "gpSP", consoles: []string{gamefile.GameBoyAdvance}, extensions: "gba", links: true, netpacket: true,
		bios: bootROMs(func(options map[string]string) bool { return options["gpsp_bios"] != "builtin" }, "gba"),
	},
	{ID: "sameboy", Name: "SameBoy", consoles: []string{gamefile.GameBoy}, extensions: "gb gbc", links: true},
	{
		ID: "snes9x", Name: "Snes9x", consoles: []string{gamefile.SNES}, extensions: "sfc smc swc fig bs", pads: 2,
		adapters: []adapter{{Pads: 5, Devices: map[int]string{2: "Multitap"}}, {Pads: 8, Devices: map[int]string{1: "Multitap", 2: "Multitap"}}},
	},
	// bsnes-mercury offers a Multitap, but answers for all but its first pad with zero, and never asks the frontend.
	{ID: "bsnes_mercury_performance", Name: "bsnes-mercury Performance", debian: "libretro-bsnes-mercury-performance", consoles: []string{gamefile.SNES}, extensions: "sfc smc", pads: 2},
	{ID: "bsnes_mercury_balanced", Name: "bsnes-mercury Balanced", debian: "libretro-bsnes-mercury-balanced", consoles: []string{gamefile.SNES}, extensions: "sfc smc", pads: 2},
	{
		ID: "genesis_plus_gx", Name: "Genesis Plus GX", extensions: "md smd gen sms gg sg", bios: megaCD, pads: 2,
		consoles: []string{gamefile.MegaDrive, gamefile.MegaCD, gamefile.MasterSystem, gamefile.GameGear, gamefile.SG1000},
		adapters: []adapter{
			{consoles: megaDrives, Pads: 5, Devices: map[int]string{1: teamPlayer}},
			{consoles: megaDrives, Pads: 8, Devices: map[int]string{1: teamPlayer, 2: teamPlayer}},
		},
	},
	{
		ID: "picodrive", Name: "PicoDrive", extensions: "32x md smd gen sms gg", bios: megaCD, pads: 2,
		consoles: []string{gamefile.Sega32X, gamefile.MegaDrive, gamefile.MegaCD, gamefile.MasterSystem, gamefile.GameGear, gamefile.SG1000},
		adapters: []adapter{{consoles: megaDrives, Pads: 4, Options: map[string]string{"picodrive_input1": "team player"}}},
	},
	{
		// Its tap for five pads is always plugged in.
		ID: "mednafen_pce_fast", Name: "Beetle PCE Fast", debian: "libretro-beetle-pce-fast", consoles: []string{gamefile.PCEngine, gamefile.PCEngineCD}, extensions: "pce",
		bios: []biosFiles{
			systemCard("System Card 3", "syscard3.pce"), systemCard("System Card 2", "syscard2.pce"), systemCard("System Card 1", "syscard1.pce"),
			systemCard("System Card 3 US", "syscard3u.pce"), systemCard("System Card 2 US", "syscard2u.pce"), systemCard("Games Express", "gexpress.pce"),
		},
	},
	{
		ID: "mednafen_psx", Name: "Beetle PSX", debian: "libretro-beetle-psx", consoles: []string{gamefile.PlayStation}, extensions: "cue chd pbp m3u",
		bios: []biosFiles{{use: needed, names: []string{"scph5501.bin", "scph5502.bin", "scph5500.bin"}}}, pads: 2,
		adapters: []adapter{
			{Pads: 5, Options: map[string]string{"beetle_psx_enable_multitap_port1": "enabled"}},
			{Pads: 8, Options: map[string]string{"beetle_psx_enable_multitap_port1": "enabled", "beetle_psx_enable_multitap_port2": "enabled"}},
		},
	},
	{
		// Its state holds the BIOS, so players need not have the same.
		ID: "pcsx_rearmed", Name: "PCSX ReARMed", consoles: []string{gamefile.PlayStation}, extensions: "cue chd pbp m3u",
		bios: []biosFiles{{use: harmless, names: []string{"scph5501.bin", "scph5502.bin", "scph5500.bin", "scph1001.bin", "scph7001.bin", "scph101.bin", "psxonpsp660.bin"}}}, pads: 2,
		adapters: []adapter{
			{Pads: 5, Options: map[string]string{"pcsx_rearmed_multitap": "port 1"}},
			{Pads: 8, Options: map[string]string{"pcsx_rearmed_multitap": "ports 1 and 2"}},
		},
	},
	{ID: "mednafen_vb", Name: "Beetle VB", debian: "libretro-beetle-vb", consoles: []string{gamefile.VirtualBoy}, extensions: "vb"},
	{ID: "mednafen_wswan", Name: "Beetle WonderSwan", debian: "libretro-beetle-wswan", consoles: []string{gamefile.WonderSwan}, extensions: "ws wsc"},
	{ID: "mednafen_ngp", Name: "Beetle NeoPop", consoles: []string{gamefile.NeoGeoPocket}, extensions: "ngp ngc"},
	{ID: "stella", Name: "Stella", consoles: []string{gamefile.Atari2600}, extensions: "a26"},
	{ID: "prosystem", Name: "ProSystem", consoles: []string{gamefile.Atari7800}, extensions: "a78", bios: []biosFiles{{use: optional, names: []string{"7800 BIOS (U).rom"}}}},
	{ID: "handy", Name: "Handy", consoles: []string{gamefile.Lynx}, extensions: "lnx", bios: []biosFiles{{use: optional, names: []string{"lynxboot.img"}}}},
	{
		// It turns high scores off in a match.
		ID: "fbneo", Name: "FinalBurn Neo", consoles: []string{gamefile.Arcade}, extensions: "zip",
		bios: []biosFiles{{use: harmless, names: []string{"fbneo/hiscore.dat"}}},
	},
}

const teamPlayer = "MD Joypad 3 Button + Teamplayer"

var (
	megaDrives  = []string{gamefile.MegaDrive, gamefile.MegaCD, gamefile.Sega32X}
	famicomDisk = []biosFiles{{use: needed, ext: "fds", names: []string{"disksys.rom"}}}
	megaCD      = []biosFiles{{use: needed, disc: true, names: []string{"bios_CD_U.bin", "bios_CD_E.bin", "bios_CD_J.bin"}}}
)

// fourScore is plugged in by putting a pad in the third and fourth ports.
func fourScore(pad string) []adapter {
	return []adapter{{Pads: 4, Devices: map[int]string{3: pad, 4: pad}}}
}

// bootROMs returns the Game Boys' files, which are named after the extensions of their games.
func bootROMs(when func(map[string]string) bool, exts ...string) (files []biosFiles) {
	for _, ext := range exts {
		files = append(files, biosFiles{use: optional, ext: ext, when: when, names: []string{ext + "_bios.bin"}})
	}
	return files
}

func systemCard(card, name string) biosFiles {
	return biosFiles{use: needed, disc: true, when: optionIs("pce_fast_cdbios", card, "System Card 3"), names: []string{name}}
}

// optionIs tests an option, which counts as ifAbsent in a version of the core that lacks it.
func optionIs(key, value, ifAbsent string) func(map[string]string) bool {
	return func(options map[string]string) bool { return strings.EqualFold(cmp.Or(options[key], ifAbsent), value) }
}
