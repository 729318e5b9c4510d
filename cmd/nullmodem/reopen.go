package main

import (
	"context"
	"fmt"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/page"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node"
)

// pageWait is how long a second start waits for the first one's page. That may still
// be starting, or have none.
const pageWait = 5 * time.Second

// announcePage lets a second start open this page, until withdraw is called.
func (p *program) announcePage(h node.Home, server *page.Server) (withdraw func()) {
	if h.Guest() > 0 {
		return func() {}
	}
	withdraw, err := home.AnnouncePage(h.Dir(), server.KeyURL())
	if err != nil {
		p.out.warn("starting nullmodem again will not open this page: " + err.Error())
		return func() {}
	}
	return withdraw
}

// runningPage returns a one-time link to the page of the node that holds the home
// folder. It is empty if there is no such page.
func (p *program) runningPage(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, pageWait)
	defer cancel()
	for range retry.Every(ctx, 100*time.Millisecond) {
		// The first node may also be stopping, and then this one takes its place.
		keyURL, held := home.RunningPage(p.home)
		if !held {
			break
		}
		if keyURL == "" {
			continue
		}
		if link, err := page.OneTimeURL(ctx, keyURL); err == nil {
			return link
		}
	}
	return ""
}

func (p *program) reopen(link string) error {
	p.out.event("", nil, "nullmodem is running already, so this opens its page.")
	if err := openURL(link); err != nil {
		return fmt.Errorf("cannot open a browser (%w): open %s yourself", err, link)
	}
	return nil
}
