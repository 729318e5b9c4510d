package app

import (
	"context"
	"errors"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/buildbot"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
)

// Download is a core that is being fetched. Done and Total are in bytes, and 0 until they are known.
type Download struct {
	ID    string `json:"id"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`

	cancel func()
}

// Download returns the download that is under way, or nil.
func (a *App) Download() *Download { return a.download.Load() }

// CancelDownload ends the download that is under way, if any.
func (a *App) CancelDownload() {
	if download := a.Download(); download != nil {
		download.cancel()
	}
}

// GetCore downloads and installs a core to which the player has agreed. A room that was
// waiting for it goes on.
func (a *App) GetCore(id string) error {
	ctx, cancel := context.WithCancel(a.ctx)
	defer cancel()
	if !a.download.CompareAndSwap(nil, &Download{ID: id, cancel: cancel}) {
		return errors.New("a core is being downloaded already: wait for that one")
	}
	defer a.download.Store(nil)
	_, err := a.Buildbot.Install(ctx, id, a.CoreDir, func(done, total int64) { a.download.Store(&Download{id, done, total, cancel}) })
	if err != nil {
		return err
	}
	if session := a.Status().Session; session != nil {
		_ = session.Retry(nil) // it fails only once the room is over
	}
	a.Scan()
	return nil
}

// DescribeCore says what getting the core with a name would download. For a core that is
// not trusted it has only the name, and [App.FindCore] must ask the server.
func (a *App) DescribeCore(name string) buildbot.Core {
	if trusted, ok := systems.TrustedCore(name); ok {
		return a.Buildbot.Describe(trusted)
	}
	return buildbot.Core{Name: name}
}

// FindCore looks for a core in the download server's list.
func (a *App) FindCore(name string) (buildbot.Core, error) { return a.Buildbot.Find(a.ctx, name) }

// choosesCore reports whether a game runs on a core, and --core has not named that.
func (a *App) choosesCore(game emu.Game) bool {
	cores, ok := a.Play.System(game, "").(libretro.System)
	return ok && cores.Core == ""
}

// coreNotes fills in what a library says about how its games are played.
type coreNotes struct {
	app       *App
	installed func() []libretro.Core
	picks     picks
	// missing are the cores that titles need, by ID.
	missing map[string]buildbot.Core
}

func (n coreNotes) add(title *Title, game emu.Game) {
	n.addLink(title, game)
	if !n.app.choosesCore(game) {
		return
	}
	core, err := coreFor(n.installed(), game, n.picks[title.Hash])
	if err == nil {
		title.Core = core.Name
	} else if trusted := libretro.Trusted(game); len(trusted) > 0 {
		title.Needs, n.missing[trusted[0].ID] = trusted[0].ID, n.app.Buildbot.Describe(trusted[0])
	} else {
		title.Problem = err.Error()
	}
}
