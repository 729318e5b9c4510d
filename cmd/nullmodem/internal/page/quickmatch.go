package page

import (
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/node"
)

type opponentView struct {
	ID       string `json:"id"`
	Game     string `json:"game"`
	Ping     int    `json:"ping"`
	Seconds  int    `json:"seconds"`
	Accepted bool   `json:"accepted"`
}

func (s *Server) describeQuickMatch(sections map[string]any, now app.Status) {
	sections["blocked"] = viewAll(s.app.Home.Settings().Blocked, func(p home.Person) personView { return personView(p) })
	sections["opponent"] = nil
	if p, ok := now.Matchmaking.Proposal(); ok && now.Session == nil {
		sections["opponent"] = opponentView{p.Person, p.Title, millis(p.RoundTrip), max(0, int(time.Until(p.Until).Seconds())), p.Accepted}
	}
}

func quickMatch(a *app.App, c command) error {
	game, err := a.LoadGame(c.Game)
	if err != nil {
		return err
	}
	return a.Begin(app.QuickMatch(a.Node, game, false, func(node.Opponent, bool) {}))
}
