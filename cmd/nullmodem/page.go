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

// group returns the flag with which a friend joins this node's DHT, if that is not the public one.
func (p *program) group() string {
	if len(p.bootstrap)+len(p.relays)+len(p.mainline) == 0 {
		return ""
	}
	return p.sameInternet()
}

// openBrowser does not wait: an opener may last as long as the browser that it
// starts, which must outlive this program.
func (p *program) openBrowser(server *page.Server) {
	if p.noBrowser {
		return
	}
	go func() {
		if err := openURL(server.OneTimeURL()); err != nil {
			p.out.warn("cannot open a browser (" + err.Error() + "): open the page's link yourself, or use --headless")
		}
	}()
}

func init() { browser.Stdout, browser.Stderr = nil, nil }

// openURL keeps a URL's ticket from the machine's other users. On Linux the page
// refuses them itself, and a sandboxed browser could not read a temporary file.
func openURL(url string) error {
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
		a, err := guest.newApp(ctx, job{home: n.Home(), node: n})
		if err != nil {
			return err
		}
		server, err := page.Serve(a, page.Config{Group: guest.group(), EndsWithPage: true})
		if err != nil {
			return err
		}
		return a.Run(nil, func() { serving(server.URL()) })
	})
}
