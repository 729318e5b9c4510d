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
func (a *app) present(ctx context.Context, act activity) error {
	if a.headless {
		return a.presentHeadless(ctx, act)
	}
	return a.presentPage(ctx, act)
}

func (a *app) presentHeadless(ctx context.Context, act activity) error {
	config, err := a.playConfig(act)
	if err != nil {
		return err
	}
	if act.alone != nil {
		return act.alone(ctx, config)
	}
	a.ready(act.node, "", act.lobby)
	if act.enter == nil {
		<-ctx.Done()
		return nil
	}
	return a.runSession(ctx, config, act.enter)
}
