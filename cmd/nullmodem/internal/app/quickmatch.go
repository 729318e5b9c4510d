package app

import (
	"context"
	"errors"
	"sync"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/node"
)

// A Proposal is an opponent that the player has been offered.
type Proposal struct {
	node.Opponent
	Title    string // of the game
	Accepted bool

	answer chan bool
}

// Matchmaking is a quick match's search. Nil is none.
type Matchmaking struct {
	tell func(who node.Opponent, offered bool)

	mu       sync.Mutex
	proposal *Proposal
}

// Proposal returns the offer that stands, if any.
func (m *Matchmaking) Proposal() (_ Proposal, ok bool) {
	if m == nil {
		return Proposal{}, false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.proposal == nil {
		return Proposal{}, false
	}
	return *m.proposal, true
}

// Answer accepts or declines a person, whose offer may have been replaced since it was shown.
func (m *Matchmaking) Answer(person string, accept bool) error {
	p, ok := m.Proposal()
	if !ok || p.Person != person || p.Accepted {
		return errors.New("that offer is over")
	}
	wake.Offer(p.answer, accept)
	return nil
}

// ask shows an offer until ctx ends, and returns the player's answer.
func (m *Matchmaking) ask(ctx context.Context, p *Proposal) (accepted bool) {
	m.mu.Lock()
	m.proposal = p
	m.mu.Unlock()
	m.tell(p.Opponent, true)
	select {
	case accepted = <-p.answer:
	case <-ctx.Done():
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	p.Accepted = accepted
	context.AfterFunc(ctx, func() { m.withdraw(p) })
	return accepted
}

func (m *Matchmaking) withdraw(p *Proposal) {
	m.mu.Lock()
	if m.proposal == p {
		m.proposal = nil
	}
	m.mu.Unlock()
	m.tell(p.Opponent, false)
}

// QuickMatch looks for an opponent at a game, and plays. An unattended machine accepts every
// offer. tell is told when each offer begins and ends.
func QuickMatch(n *node.Node, game *play.Game, playOn bool, tell func(who node.Opponent, offered bool)) Activity {
	m, entrance := &Matchmaking{tell: tell}, node.Entrance{PlayOn: playOn}
	enter := func(ctx context.Context, config play.Config) (session *play.Session, err error) {
		if config, err = config.ForQuickMatch(game); err != nil {
			return nil, err
		}
		err = n.FindOpponent(ctx, node.QuickMatch{
			Game: *config.QuickMatch,
			Offer: func(ctx context.Context, who node.Opponent) bool {
				p := &Proposal{Opponent: who, Title: game.Title, answer: make(chan bool, 1)}
				if config.Unattended {
					p.answer <- true
				}
				return m.ask(ctx, p)
			},
			Host: func(room node.RoomConfig) (_ *node.Room, err error) {
				if session, err = play.Host(n, config, game, play.Rules{}, room, entrance); err != nil {
					return nil, err
				}
				return session.Room(), nil
			},
			Join: func(ctx context.Context, listing node.Listing) (err error) {
				session, err = play.Join(ctx, n, config, game, listing, entrance)
				return err
			},
		})
		return session, err
	}
	return Activity{busy: "Looking for an opponent at " + game.Title + "…", matchmaking: m, Enter: enter}
}

// Block shuts a person out for good. A quick match with them ends.
func (a *App) Block(person, name string) error {
	now := a.Status()
	opponent := false
	if now.Session != nil && now.Matchmaking != nil {
		state := now.Session.Room().Lobby()
		_, opponent = state.Member(person)
	}
	err := a.Node.Block(person, name)
	if err == nil && opponent {
		a.Leave()
	}
	return err
}
