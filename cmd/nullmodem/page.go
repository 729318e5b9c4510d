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
func (p *program) presentPage(ctx context.Context, act activity) error {
	config, err := p.pageConfig(act)
	if err != nil {
		return err
	}
	config.Addr, config.Second = p.page, func(ctx context.Context, serving func(url string)) error {
		return p.secondPlayer(ctx, act.node, serving)
	}
	config.Follow = func(ctx context.Context, r *node.Room, fromPage bool) {
		if fromPage {
			p.joined(r)
		}
		p.watchRoom(ctx, r)
	}
	server, err := page.Listen(config)
	if err != nil {
		return err
	}
	if act.node != nil {
		p.ready(act.node, server.URL(), act.lobby)
	} else {
		p.out.event("ready", fields{"page": server.URL()}, "The page is at "+server.URL())
	}
	var first *page.Activity
	if act.enter != nil || act.alone != nil {
		first = &page.Activity{Enter: act.enter, Alone: act.alone, Locals: p.locals, Busy: "Looking for the room…"}
	}
	return server.Run(ctx, first, func() {
		if !p.noBrowser {
			p.openBrowser(server.OneTimeURL())
		}
	})
}

func (p *program) pageConfig(act activity) (page.Config, error) {
	config := page.Config{Node: act.node, Home: act.home}
	if act.node != nil {
		config.Home = act.node.Home()
	}
	if len(p.bootstrap)+len(p.relays) > 0 {
		config.Group = p.sameInternet()
	}
	var err error
	config.Play, err = p.playConfig(act)
	return config, err
}

// openBrowser does not wait: an opener may last as long as the browser that it
// starts, which must outlive this program.
func (p *program) openBrowser(url string) {
	browser.Stdout, browser.Stderr = nil, nil
	go func() {
		if err := openLink(url); err != nil {
			p.out.warn("cannot open a browser (" + err.Error() + "): open the page's link yourself, or use --headless")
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
func (p *program) secondPlayer(ctx context.Context, first *node.Node, serving func(url string)) error {
	guest := &program{out: &printer{stdout: io.Discard, stderr: io.Discard}}
	guest.given = func(string) bool { return false }
	guest.home, guest.noMDNS = p.home, p.noMDNS
	guest.core, guest.system, guest.games = p.core, p.system, p.games
	if first.Internet() {
		guest.internetFlags = p.internetFlags // or a group's player would be in the public DHT
	}
	for _, addr := range p.listen {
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
