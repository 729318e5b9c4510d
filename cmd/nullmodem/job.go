package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/guests"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/page"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
	"github.com/nullmodem-net/nullmodem/node"
)

// job is what a command has been asked to do. With no activity it only keeps its node running.
type job struct {
	home     node.Home
	node     *node.Node // nil for a game played alone
	lobby    string     // the legacy lobby's URL, if it is served
	activity *app.Activity
	// needsPage says that the activity cannot begin until somebody has answered in the page.
	needsPage bool
	// greeting is what a person is told on entering the activity's room.
	greeting func(*node.Room) []string
}

// carryOut does a job, headless or with a page, and prints what happens.
func (p *program) carryOut(ctx context.Context, j job) error {
	a, err := p.newApp(ctx, j)
	if err != nil {
		return err
	}
	url, begun := "", func() {}
	if !p.headless {
		second := func(ctx context.Context, serving func(url string)) error { return p.secondPlayer(ctx, j.node, serving) }
		server, err := page.Serve(a, page.Config{Addr: p.page, Group: p.group(), Second: second})
		if err != nil {
			return err
		}
		url, begun = server.URL(), func() { p.openBrowser(server) }
		if j.node != nil {
			defer p.announcePage(j.home, server)()
		}
	}
	if j.node != nil {
		p.ready(j.node, url, j.lobby)
	} else if url != "" {
		p.out.event("ready", fields{"page": url}, "The page is at "+url)
	}
	if j.needsPage {
		begun()
		begun = func() {}
	}
	return a.Run(j.activity, begun)
}

func (p *program) newApp(ctx context.Context, j job) (*app.App, error) {
	config, err := p.playConfig(j.home)
	if err != nil {
		return nil, err
	}
	entered := func(r *node.Room, first bool) {
		if first {
			p.joined(r, j.greeting(r)...)
		} else {
			p.joined(r)
		}
	}
	var invite func(*guests.Party)
	if p.guests {
		invite = p.inviteGuests
	}
	return app.New(ctx, app.Config{
		Home: j.home, Node: j.node, GameDirs: p.games, Play: config, Entered: entered, Follow: p.watchRoom,
		Guests: guests.Config{Files: page.GuestFiles()}, Invite: invite,
		Buildbot: coreServer(), CoreDir: systems.CoreDir(mainHome(j.home)), NamedGame: p.cheatedGame, NamedCheats: p.cheatFile,
	}), nil
}

// playConfig says how the command line has this machine play.
func (p *program) playConfig(h node.Home) (play.Config, error) {
	config := play.Config{
		Save: p.save, Systems: systems.With(libretro.System{Core: p.core, SystemDir: p.system, Home: mainHome(h)}), Report: p.out.report,
		Link: play.Link(p.link), Language: p.language,
		Unattended: p.headless, StartAt: p.players, Frames: p.frames, Record: p.record, Check: p.checkDeterminism,
	}
	if p.headless && p.players == 0 {
		config.StartAt = 2
	}
	if len(p.inputs) > 0 {
		var err error
		if config.Pads, config.Actions, err = play.Scripts(p.inputs); err != nil {
			return config, err
		}
	}
	if p.given("bot") {
		config.Pads = play.Both(config.Pads, play.Bot(uint64(p.bot)))
	}
	if p.screenshot != "" || p.ram != "" {
		config.Last = p.writeLast
	}
	for _, dir := range p.games {
		if _, err := os.Stat(dir); err != nil {
			return config, fmt.Errorf("--games: %w", err)
		}
	}
	if h.Guest() > 0 && !p.json {
		p.out.event("", nil, "While another nullmodem is running, this one keeps its saves apart, in "+h.Dir())
	}
	var err error
	config.CheckGame, err = p.checkOutputs(h, slices.Concat(p.games, h.Settings().GameDirs))
	return config, err
}

func (p *program) writeLast(picture *image.RGBA, ram []byte) error {
	if p.ram != "" {
		if err := os.WriteFile(p.ram, ram, 0o644); err != nil {
			return fmt.Errorf("cannot write the RAM: %w", err)
		}
	}
	if p.screenshot == "" {
		return nil
	}
	if picture == nil {
		return errors.New("cannot write the screenshot: the game has drawn nothing")
	}
	var encoded bytes.Buffer
	if err := errors.Join(png.Encode(&encoded, picture), os.WriteFile(p.screenshot, encoded.Bytes(), 0o644)); err != nil {
		return fmt.Errorf("cannot write the screenshot: %w", err)
	}
	return nil
}

// mainHome returns the home folder itself, of which a second node on this machine has a part.
func mainHome(h node.Home) string {
	if h.Guest() > 0 {
		return filepath.Dir(filepath.Dir(h.Dir()))
	}
	return h.Dir()
}
