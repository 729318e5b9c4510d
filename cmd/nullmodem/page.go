package main

import (
	"context"
	"html"
	"io"
	"regexp"
	"runtime"
	"strings"

	"github.com/pkg/browser"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/page"
	"github.com/nullmodem-net/nullmodem/node"
)

// presentPage carries out an activity on the page, and serves that until the player quits.
func (a *app) presentPage(ctx context.Context, act activity) error {
	config, err := a.pageConfig(act)
	if err != nil {
		return err
	}
	config.Addr, config.Second = a.page, func(ctx context.Context, serving func(url string)) error {
		return a.secondPlayer(ctx, act.node, serving)
	}
	config.Follow = func(ctx context.Context, r *node.Room, fromPage bool) {
		if fromPage {
			a.joined(r)
		}
		a.watchRoom(ctx, r)
	}
	server, err := page.Listen(config)
	if err != nil {
		return err
	}
	if act.node != nil {
		a.ready(act.node, server.URL(), act.lobby)
	} else {
		a.out.event("ready", fields{"page": server.URL()}, "The page is at "+server.URL())
	}
	var first *page.Activity
	if act.enter != nil || act.alone != nil {
		first = &page.Activity{Enter: act.enter, Alone: act.alone, Locals: a.locals, Busy: "Looking for the room…"}
	}
	return server.Run(ctx, first, func() {
		if !a.noBrowser {
			a.openBrowser(server.OneTimeURL())
		}
	})
}

func (a *app) pageConfig(act activity) (page.Config, error) {
	config := page.Config{Node: act.node, Home: act.home}
	if act.node != nil {
		config.Home = act.node.Home()
	}
	if len(a.bootstrap)+len(a.relays) > 0 {
		config.Group = a.sameInternet()
	}
	var err error
	config.Play, err = a.playConfig(act)
	return config, err
}

// openBrowser does not wait: an opener may last as long as the browser that it
// starts, which must outlive this program.
func (a *app) openBrowser(url string) {
	browser.Stdout, browser.Stderr = nil, nil
	go func() {
		if err := openLink(url); err != nil {
			a.out.warn("cannot open a browser (" + err.Error() + "): open the page's link yourself, or use --headless")
		}
	}()
}

// openLink keeps a link's ticket from the machine's other users. On Linux the page
// refuses them itself, and a sandboxed browser could not read a temporary file.
func openLink(url string) error {
	if runtime.GOOS == "linux" {
		return browser.OpenURL(url)
	}
	return browser.OpenReader(strings.NewReader(`<meta http-equiv="refresh" content="0; url=` + html.EscapeString(url) + `">`))
}

// fixedPort matches the port of a multiaddr.
var fixedPort = regexp.MustCompile(`/(tcp|udp)/\d+`)

// secondPlayer runs a guest of this node's home folder, with a page of its own.
func (a *app) secondPlayer(ctx context.Context, first *node.Node, serving func(url string)) error {
	guest := &app{out: &printer{stdout: io.Discard, stderr: io.Discard}}
	guest.given = func(string) bool { return false }
	guest.home, guest.noMDNS = a.home, a.noMDNS
	guest.core, guest.system, guest.games = a.core, a.system, a.games
	if first.Internet() {
		guest.internetFlags = a.internetFlags // or a group's player would be in the public DHT
	}
	for _, addr := range a.listen {
		guest.listen = append(guest.listen, fixedPort.ReplaceAllString(addr, "/$1/0"))
	}
	return guest.withNode(func(n *node.Node) error {
		config, err := guest.pageConfig(activity{node: n})
		if err != nil {
			return err
		}
		config.Fleeting = true
		server, err := page.Listen(config)
		if err != nil {
			return err
		}
		return server.Run(ctx, nil, func() { serving(server.URL()) })
	})
}
