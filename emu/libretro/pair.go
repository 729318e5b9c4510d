package libretro

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
)

// CanLink is as in [emu.Linkable].
func (c *Console) CanLink() bool { return c.loaded.Links }

func (c *Console) linksSomehow() bool { return c.CanLink() || c.Protocol() != "" }

// Links is as in [emu.Linker]. The core that can need not be installed.
func (System) Links(game emu.Game) bool { return len(TrustedToLink(game)) > 0 }

// LinksByPackets reports whether a game is linked by a core's own link, as in [emu.Networked],
// and not as a pair.
func (System) LinksByPackets(game emu.Game) bool {
	able := TrustedToLink(game)
	return len(able) > 0 && able[0].netpacket
}

// TrustedToLink lists those of the [Trusted] cores that link two consoles.
func TrustedToLink(game emu.Game) []TrustedCore {
	return slices.DeleteFunc(Trusted(game), func(t TrustedCore) bool { return !t.links })
}

// openLinkable opens a game on its usual core if that can link, or else on one that can.
func openLinkable(config Config, game emu.Game) (*Console, error) {
	config.Options = withLinkPort(config.Options)
	name, able := "", TrustedToLink(game)
	usual := config
	usual.FromHost = true // the options may be the other core's
	c, err := Open(usual)
	switch {
	case err == nil && c.linksSomehow() && config.FromHost:
		return c, nil
	case err == nil:
		name = c.Info().Name
		_ = c.Close() // it has run no frame
		if c.linksSomehow() {
			config.Core = c.config.Core
			return Open(config)
		}
	case !errors.Is(err, ErrNoCore) || config.Core != "" || config.CoreName != "" || len(able) == 0:
		return nil, err
	}
	if len(able) == 0 {
		return nil, fmt.Errorf("the core %s %w, and none is known that can for this game", name, ErrCannotLink)
	}
	if config.Core != "" || config.CoreName != "" {
		return nil, fmt.Errorf("the core %s %w, and %s can: name that, or no core", name, ErrCannotLink, able[0].Name)
	}
	for _, core := range Cores(config.CoreDirs...) {
		if slices.ContainsFunc(able, func(t TrustedCore) bool { return t.ID == core.ID() }) {
			config.Core = core.Path
			return openLinkable(config, game)
		}
	}
	if name != "" {
		return nil, fmt.Errorf("%s cannot link two consoles, and %w that can is installed; %s", name, ErrNoCore, advice(able...))
	}
	return nil, fmt.Errorf("%w that links two consoles is installed; %s", ErrNoCore, advice(able...))
}

// pair is two consoles that one core runs as a subsystem. It has their two screens side by
// side, or one above the other.
type pair struct {
	*Console
	shown   int
	picture image.RGBA
}

// OpenPair is as in [emu.Linker]. Only one console can be heard: with both shown, the first.
func (s System) OpenPair(both [2]emu.Handheld, shown int) (emu.Pair, error) {
	config := s.config(both[0].Config)
	config.Battery, config.Options = nil, map[string]string{}
	config.sides, config.heard = make([]sideOrder, len(both)), max(shown, 0)
	for port, h := range both {
		// A single console shows how the pair's state is laid out.
		single, suffix := s.config(h.Config), fmt.Sprint("_", port+1)
		single.Core, single.FromHost, single.measure, single.Options = config.Core, true, true, map[string]string{}
		maps.Copy(single.Options, h.Options)
		for key, value := range h.Options {
			if stem, isOwn := strings.CutSuffix(key, suffix); isOwn {
				single.Options[stem] = value
			}
		}
		chooseModel(single.Options, h.Game.Ext)
		c, err := openLinkable(single, h.Game)
		if err != nil {
			return nil, err
		}
		_ = c.Close() // it has no files to keep
		if !c.CanLink() {
			return nil, fmt.Errorf("the core %s links only consoles in different nodes: host a room with --link cable", c.Info().Name)
		}
		config.Core = c.config.Core
		for key, value := range c.OptionValues() {
			if key == sameBoyModel || config.FromHost {
				config.Options[key+suffix] = value
			}
		}
		path, err := filepath.Abs(h.Game.Path)
		if err != nil {
			return nil, err
		}
		config.sides[port] = sideOrder{path, h.Game.Overrides, h.Battery, h.State, cmp.Or(h.Clock, time.Now()).Unix(), c.loaded.Layout}
	}
	maps.Copy(config.Options, both[0].Options)
	c, err := Open(config)
	if err != nil {
		return nil, err
	}
	c.loaded.Warnings = nil // the single consoles have said what there is to say
	return &pair{Console: c, shown: shown}, nil
}

func (p *pair) Show(port int) { p.shown = port }

func (p *pair) Step(pads []emu.Pad, want emu.Output) (emu.Frame, error) {
	frame, err := p.Console.Step(pads, want)
	if frame.Picture == nil || p.shown < 0 {
		return frame, err
	}
	size, corner := frame.Picture.Rect.Size(), image.Point{}
	if size.X > size.Y {
		size.X, frame.Aspect = max(size.X/2, 1), frame.Aspect/2
		corner.X = p.shown * size.X
	} else {
		size.Y, frame.Aspect = max(size.Y/2, 1), frame.Aspect*2
		corner.Y = p.shown * size.Y
	}
	if p.picture.Rect.Max != size {
		p.picture = *image.NewRGBA(image.Rectangle{Max: size})
	}
	draw.Draw(&p.picture, p.picture.Rect, frame.Picture, corner, draw.Src)
	frame.Picture = &p.picture
	return frame, err
}

func (p *pair) Side(port int) emu.Console { return pairSide{p.Console, port} }

// pairSide is one of a pair's consoles.
type pairSide struct {
	*Console
	port int
}

func (s pairSide) ask(buf []byte, question op) ([]byte, error) {
	answer, err := s.child.call(opSide, []byte{byte(s.port), byte(question)})
	return append(buf, answer...), err
}

func (s pairSide) Info() emu.Info {
	info := s.Console.Info()
	info.Ports, info.CanSave = 1, s.loaded.Separable
	return info
}

func (s pairSide) Save(buf []byte) ([]byte, error) { return s.ask(buf, opSave) }
func (s pairSide) RAM() ([]byte, error)            { return s.ask(nil, opRAM) }
func (s pairSide) Battery() ([]byte, error)        { return s.ask(nil, opBattery) }

func (s pairSide) BatterySum() uint64 {
	if s.child.dead != nil {
		return 0
	}
	return s.child.mem.sideSums[s.port]
}
