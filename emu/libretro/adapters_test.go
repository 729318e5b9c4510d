package libretro_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

func warned(c *libretro.Console) error { return errors.New(strings.Join(c.Warnings(), "\n")) }

func TestTheFourScoreIsPluggedInForMoreThanTwoSeats(t *testing.T) {
	config := libretro.Config{Core: testgames.Core(t, "nestopia"), Game: testgames.FourPads(t), Seats: 4}
	pads := []emu.Pad{{Buttons: emu.A}, {Buttons: emu.B}, {Buttons: emu.Select}, {Buttons: emu.Start}}
	reads := func(c *libretro.Console) bool {
		play(c, [][]emu.Pad{pads, pads, pads}, 0)
		return bytes.HasPrefix(must(c.RAM()), []byte{0x80, 0x40, 0x20, 0x10})
	}
	host := open(t, config)
	if !reads(host) || host.Warnings() != nil {
		t.Errorf("four pads read % x, with the warnings %q", must(host.RAM())[:4], host.Warnings())
	}

	// A guest or a recording has only what the host plugged in, and an earlier release plugged in nothing.
	config.FromHost = true
	if bare := open(t, config); reads(bare) {
		t.Error("a guest plugged in an adapter that the host lacks")
	} else {
		says(t, warned(bare), "no adapter", "from player 3 on")
	}
	config.Devices = map[int]string{}
	for _, setting := range host.Settings() {
		if setting.Port != 0 && setting.Value != "" {
			config.Devices[setting.Port] = setting.Value
		}
	}
	guest := open(t, config)
	for frame, guess := range mash(1, 40) {
		state := must(host.Save(nil))
		play(guest, [][]emu.Pad{guess}, 0)
		check(t, guest.Restore(state))
		pads[2+frame%2].Buttons ^= emu.A
		agree(t, play(guest, [][]emu.Pad{pads}, 0), play(host, [][]emu.Pad{pads}, 0))
	}
}

func TestAnAdapterIsPluggedInByAnOption(t *testing.T) {
	const port1, port2 = "beetle_psx_enable_multitap_port1", "beetle_psx_enable_multitap_port2"
	core := compile(t, `-DNAME="Beetle PSX"`, `-DOPTIONS={"`+port1+`", "1; disabled|enabled"}, {"`+port2+`", "2; disabled|enabled"},`)
	for _, c := range []struct {
		seats       int
		given, want string
	}{
		{2, "", "disabled disabled"}, {3, "", "enabled disabled"}, {5, "", "enabled disabled"}, {6, "", "enabled enabled"}, {6, "disabled", "disabled enabled"},
	} {
		config := libretro.Config{Core: core, Game: file(t, "game.prb", "plain"), Seats: c.seats}
		if c.given != "" {
			config.Options = map[string]string{port1: c.given}
		}
		if values := open(t, config).OptionValues(); values[port1]+" "+values[port2] != c.want {
			t.Errorf("%+v: got %v", c, values)
		}
	}
	// A version of the core that lacks the option still plays.
	open(t, libretro.Config{Core: compile(t, `-DNAME="Beetle PSX"`), Game: file(t, "game.prb", "plain"), Seats: 4})
}

func TestACoreThatReadsTooFewPadsSaysSo(t *testing.T) {
	config := libretro.Config{Core: testgames.Core(t, "bsnes_mercury_performance"), Game: testgames.SNES(t), Seats: 3, Devices: map[int]string{2: "Multitap"}}
	says(t, warned(open(t, config)), "only 2 pads", "play on the core Snes9x")
	config.Seats = 2
	if warnings := open(t, config).Warnings(); warnings != nil {
		t.Errorf("with two seats: %q", warnings)
	}
}

func TestAnUnknownCoreIsSaidToGetNoAdapter(t *testing.T) {
	config := libretro.Config{Core: compile(t, `-DPORTS={types, 1},`, `-DEXTENSIONS="nes"`), Game: testgames.FourPads(t), Seats: 3}
	says(t, warned(open(t, config)), "not plugged in automatically", "play on the core Nestopia")
	config.Devices = map[int]string{2: "Multitap"}
	if warnings := open(t, config).Warnings(); warnings != nil {
		t.Errorf("with the player's own adapter: %q", warnings)
	}
}

func TestACoreIsChosenByConsoleAndSeats(t *testing.T) {
	core := func(id, extensions, database string) libretro.Core {
		return libretro.Core{Path: id + "_libretro", Name: id}.Described("supported_extensions = " + extensions + "\ndatabase = " + database)
	}
	cores := []libretro.Core{
		core("mednafen_psx", "cue", "Sony - PlayStation"), core("mednafen_pce_fast", "pce|cue", ""), core("fbneo", "zip|cue", ""),
		core("opera", "cue", "The 3DO Company - 3DO"), core("yabause", "cue", "Sega - Saturn"), core("stella", "a26|bin", ""),
		core("picodrive", "md|bin", ""), core("bsnes_mercury_balanced", "sfc", ""), core("snes9x", "sfc", ""),
	}
	for _, c := range []struct {
		ext, console string
		want         string // a core, or words of the error
	}{
		{"cue", gamefile.PlayStation, "mednafen_psx"}, {"cue", gamefile.PCEngineCD, "mednafen_pce_fast"}, {"cue", gamefile.Saturn, "yabause"},
		{"cue", "", "mednafen_psx"}, {"bin", gamefile.MegaDrive, "picodrive"}, {"sfc", gamefile.SNES, "snes9x"},
		{"cue", gamefile.MegaCD, "Mega CD discs; get Genesis Plus GX"}, {"sgb", gamefile.GameBoy, "get mGBA"},
	} {
		got, err := libretro.ChooseFor(cores, emu.Game{Ext: c.ext, Console: c.console}, 2)
		if got.Name != c.want && (!errors.Is(err, libretro.ErrNoCore) || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v: got %q, %v", c, got.Name, err)
		}
	}
	// Only PicoDrive is best known for this extension, but its adapter has four pads.
	cores = []libretro.Core{core("picodrive", "32x", ""), core("genesis_plus_gx", "32x", "")}
	for seats, want := range map[int]string{4: "picodrive", 5: "genesis_plus_gx"} {
		if got := must(libretro.ChooseFor(cores, emu.Game{Ext: "32x", Console: gamefile.MegaDrive}, seats)).Name; got != want {
			t.Errorf("for %d seats: got %s, want %s", seats, got, want)
		}
	}
}
