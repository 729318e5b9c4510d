package cableport

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// guard keeps out web pages that the user did not name, including those that
// point a name of their own at this machine.
type guard struct {
	hosts   []string
	origins []origin
}

// origin has no scheme if any will do, and no port if that is the scheme's own.
type origin struct{ scheme, host, port string }

func parseOrigin(text string) (origin, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "null" || strings.HasPrefix(text, "file://") {
		return origin{scheme: "file"}, true
	}
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || strings.Contains(u.Host, "*") {
		return origin{}, false
	}
	o := origin{u.Scheme, u.Hostname(), u.Port()}
	if o.scheme == "http" && o.port == "80" || o.scheme == "https" && o.port == "443" {
		o.port = ""
	}
	return o, true
}

func (o origin) covers(page origin) bool {
	return o.host == page.host && o.port == page.port && (o.scheme == "" || o.scheme == page.scheme)
}

func newGuard(listenHost string, origins []string) (guard, error) {
	g := guard{hosts: []string{"localhost", strings.ToLower(listenHost)}}
	for _, text := range origins {
		o, ok := parseOrigin(text)
		if !ok {
			return guard{}, fmt.Errorf("%q names no web page; try --origin https://example.com", text)
		}
		g.origins, g.hosts = append(g.origins, o), append(g.hosts, o.host)
	}
	return g, nil
}

func (g guard) check(req *http.Request) error {
	self, ok := parseOrigin("http://" + req.Host)
	ip := net.ParseIP(self.host)
	local, _ := req.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if ours := ip.IsLoopback() || local != nil && local.IP.Equal(ip); !ok || !ours && !slices.Contains(g.hosts, self.host) {
		return fmt.Errorf("the host %.100q is not this port; connect to its address, or allow the name with --origin", req.Host)
	}
	header := req.Header.Get("Origin")
	if header == "" { // not a browser
		return nil
	}
	page, ok := parseOrigin(header)
	if !ok || page != self && !slices.ContainsFunc(g.origins, func(o origin) bool { return o.covers(page) }) {
		return fmt.Errorf("the web page %.100q may not use this port; allow it with --origin", header)
	}
	return nil
}
