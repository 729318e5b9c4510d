package main

import (
	"context"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/node"
)

// activity is what a command has been asked to do. With neither enter nor alone,
// it only keeps its node running.
type activity struct {
	node  *node.Node // nil for a game played alone
	lobby string     // the legacy lobby's URL, if it is served
	home  node.Home  // for that
	enter func(context.Context, play.Config) (*play.Session, error)
	alone func(context.Context, play.Config) error
}

// present carries out an activity.
func (p *program) present(ctx context.Context, act activity) error {
	if p.headless {
		return p.presentHeadless(ctx, act)
	}
	return p.presentPage(ctx, act)
}

func (p *program) presentHeadless(ctx context.Context, act activity) error {
	config, err := p.playConfig(act)
	if err != nil {
		return err
	}
	if act.alone != nil {
		return act.alone(ctx, config)
	}
	p.ready(act.node, "", act.lobby)
	if act.enter == nil {
		<-ctx.Done()
		return nil
	}
	return p.runSession(ctx, config, act.enter)
}
