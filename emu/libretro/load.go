package libretro

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
)

type gameInfo struct{ path, data, size, _ uintptr }

// workDir holds all that is made in a core's scratch folder.
func workDir(scratch string) string { return filepath.Join(scratch, "nullmodem-work") }

func (c *core) load(order loadOrder) (loaded, error) {
	var result loaded
	if err := c.prepareFolders(order); err != nil {
		return result, err
	}
	game, err := gamefile.OpenWith(order.Game, order.Overrides)
	if err != nil {
		return result, err
	}
	defer game.Close()
	discs := game.DiscNames()
	game = c.id.partOf(game)
	// Some cores run any bytes at all. An extension that nobody claims is left to the core.
	if c.takesOthers(game.Ext) && len(Trusted(emu.Game{Ext: game.Ext})) > 0 {
		return result, c.whyNot(game, order)
	}
	content, err := c.present(game)
	if err != nil {
		return result, err
	}
	c.setClock(order.Clock, 0)
	if err := divertClock(c.path, c.api.run); err != nil {
		result.Warnings = append(result.Warnings, fmt.Sprintf("the core %s reads this machine's clock (%v), so a game with a clock may desync", c.id.Name, err))
	}
	c.options.given, c.options.preferred, c.alone = order.Options, order.Adapter.Options, order.Alone
	c.setFormat(format0RGB1555)
	if bridge.outputs = allOutputs; c.quirks.restoringResets {
		bridge.outputs |= fastStates // or else its sound would click at each restore
	}

	c.call(c.api.setEnvironment, stubs.environment)
	c.call(c.api.init)
	c.call(c.api.setVideo, stubs.video)
	c.call(c.api.setSample, stubs.sample)
	c.call(c.api.setSamples, stubs.samples)
	c.call(c.api.setPoll, stubs.poll)
	c.call(c.api.setInput, stubs.input)
	taken, err := c.loadGame(game, content, order)
	if err != nil {
		return result, err
	}
	if !taken || c.quirks.drawsErrors && c.call(c.api.stateSize) == 0 {
		return result, refusal{c.whyNot(game, order)}
	}
	c.running, c.filesDir, c.rescueDir = true, order.SaveDir, order.RescueDir

	av := cNew[avInfo]()
	c.call(c.api.avInfo, addressOf(av))
	if c.av = *av; !av.plausible() {
		return result, fmt.Errorf("the core %s reports %g frames and %g samples a second, which cannot be played", c.id.Name, av.frameRate, av.sampleRate)
	}
	width, height := min(max(av.width, 1), maxSide), min(max(av.height, 1), maxSide)
	c.mem.view = view{width: width, height: height} // black until the core draws
	c.info = emu.Info{Name: c.id.Name, Version: c.id.Version, FrameRate: av.frameRate, SampleRate: av.sampleRate}

	mistakes := slices.Concat(c.options.check(c.id.Name), c.plugIn(withAdapter(order.Devices, order.Adapter, c.deviceNames())))
	if len(mistakes) > 0 && !order.FromHost {
		return result, errors.New(mistakes[0])
	}
	for _, m := range mistakes {
		result.Warnings = append(result.Warnings, "a setting of the host's is ignored: "+m)
	}
	c.buttons = c.quirks.buttons(game.Ext, &c.options)
	c.loadBatteries(order)
	if err := c.prepareStates(); err != nil {
		return result, err
	}
	c.findDiscs(game, discs, &result)
	if err := c.finishLoad(game.Ext, order, &result); err != nil {
		return result, err
	}
	battery, _ := c.batteryMemory()
	result.WritesOnClose = len(battery) == 0 && (c.quirks.writesOnClose || game.Ext == "fds")
	c.info.Ports, c.info.HidesMemory = c.ports(), len(c.workMemory()) == 0
	result.Info, result.Options, result.Devices = c.info, c.options.list, c.deviceNames()
	result.Protocol = c.protocol()
	return result, nil
}

// plausible allows a silent core, and is false for NaN.
func (av avInfo) plausible() bool {
	return av.frameRate >= 1 && av.frameRate <= 1000 && av.sampleRate >= 0 && av.sampleRate <= av.frameRate*maxSamples
}

func (c *core) prepareFolders(order loadOrder) error {
	c.systemDir, c.saveDir, c.corePath = cPath(order.SystemDir), cPath(order.SaveDir), cPath(c.path)
	return errors.Join(os.MkdirAll(order.SaveDir, 0o700), os.Chdir(workDir(c.scratch)))
}

// partOf returns the game, or its first disc for a core that reads no playlists.
func (id identity) partOf(game *gamefile.Content) *gamefile.Content {
	if len(id.Extensions) > 0 && !slices.Contains(id.Extensions, "m3u") {
		return game.FirstDisc()
	}
	return game
}

// takesZip reports whether the core is given a game's archive as it is.
func (id identity) takesZip(game *gamefile.Content) bool {
	return game.Ext == "zip" || game.Zipped() && id.BlockExtract && slices.Contains(id.Extensions, strings.ToLower(strings.TrimPrefix(filepath.Ext(game.Path), ".")))
}

// nameOf returns the name, without its extension, of the file that the core is given.
func (id identity) nameOf(game *gamefile.Content) string {
	name := id.partOf(game).MainName()
	if id.takesZip(game) {
		name = filepath.Base(game.Path)
	}
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// present puts the game in the form that the core asks for.
func (c *core) present(game *gamefile.Content) (*gameInfo, error) {
	path, read := game.Path, func() ([]byte, error) { return readLimited(game.Path) }
	if !c.id.takesZip(game) {
		var err error
		if path, err = game.Place(filepath.Join(workDir(c.scratch), "game")); err != nil {
			return nil, err
		}
		read = game.Bytes
	}
	content := cNew[gameInfo]()
	content.path = cString(path)
	if !c.system.needFullpath {
		data, err := read()
		if err != nil {
			return nil, err
		}
		content.data, content.size = cBytes(data), uintptr(len(data))
	}
	return content, nil
}

func readLimited(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > gamefile.MaxSize {
		return nil, fmt.Errorf("%s is over %d MiB, too large to hold in memory", path, gamefile.MaxSize>>20)
	}
	return os.ReadFile(path)
}

func (c *core) takesOthers(ext string) bool {
	return len(c.id.Extensions) > 0 && !slices.Contains(c.id.Extensions, ext)
}

// whyNot explains a failure to load, of which a core says only "false".
func (c *core) whyNot(game *gamefile.Content, order loadOrder) error {
	failure := fmt.Sprintf("the core %s cannot load %s%s", c.id.Name, game.Path, c.said())
	if c.takesOthers(game.Ext) {
		return fmt.Errorf("%s: it takes .%s files, not .%s; use another core", failure, strings.Join(c.id.Extensions, ", ."), game.Ext)
	}
	advice := "check that the file is a whole game for this console"
	if c.quirks.drawsErrors {
		advice = "the zip must have the set's own name and be made for this version of the core, with any parent set and BIOS set (such as neogeo.zip) beside it"
	} else if order.BIOSAdvice != "" {
		advice = order.BIOSAdvice
	}
	return fmt.Errorf("%s; %s", failure, advice)
}

// some lists the first few of a long list.
func some(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
