package app

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/buildbot"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/internal/home"
)

// picks are the cores and options that the player has picked, by each game's hash.
type picks = map[string]home.CorePick

// CoreChoice is what a game can be played on.
type CoreChoice struct {
	// Installed are the cores here that take the game. They have only an ID and a name.
	// Missing are the trusted ones that could be downloaded.
	Installed, Missing []buildbot.Core
	// Current is the ID of the core that would play it, and Options are that core's.
	Current string
	Options []emu.Setting
	// Problem is why that core cannot play it.
	Problem error
}

func (a *App) installedCores() []libretro.Core { return libretro.Cores(a.CoreDir) }

// coreFor returns the core that is picked for a game if that is installed, or else the best.
func coreFor(installed []libretro.Core, game emu.Game, pick home.CorePick) (libretro.Core, error) {
	if i := slices.IndexFunc(installed, func(c libretro.Core) bool { return c.ID() == pick.Core }); i >= 0 {
		return installed[i], nil
	}
	return libretro.ChooseFor(installed, game, 0)
}

// CoreChoice lists the cores for a game of the library. It starts one briefly, for its options.
func (a *App) CoreChoice(hash string) (choice CoreChoice, err error) {
	game, err := a.LoadGame(hash)
	if err != nil {
		return choice, err
	}
	if !a.choosesCore(game.File()) {
		return choice, errors.New("that game has no choice of core: it is built in, or --core has named one")
	}
	installed := a.installedCores()
	for _, core := range installed {
		if _, err := libretro.ChooseFor([]libretro.Core{core}, game.File(), 0); err == nil {
			choice.Installed = append(choice.Installed, buildbot.Core{ID: core.ID(), Name: core.Name})
		}
	}
	for _, trusted := range libretro.Trusted(game.File()) {
		if !choice.has(trusted.ID) {
			choice.Missing = append(choice.Missing, a.Buildbot.Describe(trusted))
		}
	}
	if core, err := coreFor(installed, game.File(), a.Home.Settings().Cores[hash]); err == nil {
		choice.Current = core.ID()
		choice.Options, choice.Problem = a.Play.Options(game)
	}
	return choice, nil
}

func (c CoreChoice) has(id string) bool {
	return slices.ContainsFunc(c.Installed, func(core buildbot.Core) bool { return core.ID == id })
}

func (c CoreChoice) offers(key, value string) bool {
	return slices.ContainsFunc(c.Options, func(s emu.Setting) bool { return s.Key == key && slices.Contains(s.Values, value) })
}

// PickCore remembers an installed core for a game, with its usual options. A room that this
// player hosts with the game changes to it, so calls must not overlap with [App.Choose].
func (a *App) PickCore(hash, id string) error {
	choice, err := a.CoreChoice(hash)
	if err != nil {
		return err
	}
	if !choice.has(id) {
		return fmt.Errorf("no core named %.64q is installed for that game", id)
	}
	if err := a.storePick(hash, home.CorePick{Core: id}); err != nil {
		return err
	}
	a.Scan()
	if session := a.Status().Session; session != nil && session.Status().Setup.Hash == hash && session.Room().Lobby().Host == session.Room().Self() {
		return a.Choose(func(c *Choice) { c.SetGame(hash) })
	}
	return nil
}

// PickOption remembers an option for a game, and with it the core whose option it is.
func (a *App) PickOption(hash, key, value string) error {
	choice, err := a.CoreChoice(hash)
	if err != nil {
		return err
	}
	if !choice.offers(key, value) {
		return fmt.Errorf("the core has no option %.64q with the value %.64q", key, value)
	}
	options := map[string]string{}
	maps.Copy(options, a.Home.Settings().Cores[hash].Options)
	maps.DeleteFunc(options, func(key, value string) bool { return !choice.offers(key, value) })
	options[key] = value
	return a.storePick(hash, home.CorePick{Core: choice.Current, Options: options})
}

func (a *App) storePick(hash string, pick home.CorePick) error {
	return a.Home.Update(func(settings *home.Settings) {
		if settings.Cores == nil {
			settings.Cores = picks{}
		}
		settings.Cores[hash] = pick
	})
}

// openConsole is the app's [play.Config.Open]. It applies the player's pick, unless --core
// or another machine has named the core.
func (a *App) openConsole(system emu.System, hash string, config emu.Config) (emu.Console, error) {
	cores, isCore := system.(libretro.System)
	pick := a.Home.Settings().Cores[hash]
	if isCore && cores.Core == "" && config.Emulator == "" && pick.Core != "" {
		if core, _ := coreFor(a.installedCores(), config.Game, pick); core.ID() == pick.Core {
			cores.Core = core.Path
			console, err := a.openWithOptions(cores, config, pick.Options)
			if !errors.Is(err, libretro.ErrCannotLink) {
				return console, err
			}
			cores.Core = ""
		}
	}
	console, err := system.Open(config)
	if errors.Is(err, libretro.ErrNoCore) {
		err = missingCore{err, coreToGet(config, cores.Core)}
	}
	return console, err
}

// openWithOptions lays the config's options over remembered ones. An update of a core may
// drop a remembered one, which must not make the game unplayable.
func (a *App) openWithOptions(system emu.System, config emu.Config, remembered map[string]string) (emu.Console, error) {
	if len(remembered) == 0 {
		return system.Open(config)
	}
	merged := config
	merged.Options = maps.Clone(remembered)
	maps.Copy(merged.Options, config.Options)
	console, refusal := system.Open(merged)
	if refusal == nil {
		return console, nil
	}
	console, err := system.Open(config)
	if err != nil {
		return nil, err
	}
	warning := fmt.Errorf("the options that you picked for this game are not used: %w", refusal)
	if a.Play.Report != nil {
		a.Play.Report(play.Event{Kind: play.Warning, Text: warning.Error()})
	}
	if a.Display != nil {
		a.Display.Warn(warning)
	}
	return console, nil
}

// coreToGet returns the argument of `nullmodem cores get` for a console that could not be
// opened. A name from another machine is never repeated, since the player will paste the command.
func coreToGet(config emu.Config, named string) string {
	for _, name := range []string{named, config.Emulator} {
		if core, ok := systems.TrustedCore(name); ok {
			return core.ID
		}
		if name != "" {
			return "NAME"
		}
	}
	if able := libretro.TrustedToLink(config.Game); config.Linked && len(able) > 0 {
		return able[0].ID
	}
	if trusted := libretro.Trusted(config.Game); len(trusted) > 0 {
		return trusted[0].ID
	}
	return "NAME"
}

// missingCore puts the program's own command before the other ways to get a core.
type missingCore struct {
	err error
	id  string
}

func (m missingCore) Unwrap() error { return m.err }

func (m missingCore) Error() string {
	text := m.err.Error()
	at := strings.LastIndex(text, "; get ")
	if at < 0 {
		return fmt.Sprintf("%s; run `nullmodem cores get %s`", text, m.id)
	}
	return fmt.Sprintf("%s; run `nullmodem cores get %s`, or%s", text[:at], m.id, text[at+1:])
}
