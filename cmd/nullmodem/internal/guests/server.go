package guests

import (
	"context"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/netip"
	"path"
	"time"

	"github.com/coder/websocket"
)

const (
	// usualPort is short to type, and lets a browser remember its guest's name. If it is
	// taken, any other serves.
	usualPort = 4490
	// requestFor is how long a request, its answer, or a socket's first message may take.
	requestFor = 5 * time.Second
	maxHeader  = 8 << 10
)

// contentTypes does not ask the system, where on Windows any program may redefine them.
var contentTypes = map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

type connKey struct{}

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }

// listen serves guests at an address, unless it does so already. Its caller holds p.mu.
func (p *Party) listen(addr netip.Addr) error {
	if p.listening[addr].IsValid() {
		return nil
	}
	listener, err := net.Listen("tcp4", netip.AddrPortFrom(addr, usualPort).String())
	if err != nil {
		listener, err = net.Listen("tcp4", netip.AddrPortFrom(addr, 0).String())
	}
	if err != nil {
		return err
	}
	if p.server == nil {
		p.server = &http.Server{
			Handler: p.handler(), ReadTimeout: requestFor, WriteTimeout: requestFor, MaxHeaderBytes: maxHeader,
			ConnContext: func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
			ErrorLog:    log.New(io.Discard, "", 0), // strangers do not write in the terminal
		}
	}
	p.listening[addr] = netip.AddrPortFrom(addr, uint16(listener.Addr().(*net.TCPAddr).Port))
	p.group.Go(func() {
		_ = p.server.Serve(gatedListener{listener, p.gate}) // it ends when the party does
	})
	return nil
}

func (p *Party) handler() http.Handler {
	mux := http.NewServeMux()
	// The page is the same for a wrong code, so that every guess must go through admit.
	page := func(w http.ResponseWriter, r *http.Request) { p.serveFile(w, r, "guest/index.html") }
	mux.HandleFunc("GET /{$}", page)
	mux.HandleFunc("GET /{code}", page)
	mux.HandleFunc("GET /files/{name...}", func(w http.ResponseWriter, r *http.Request) { p.serveFile(w, r, r.PathValue("name")) })
	mux.HandleFunc("GET /guest/1", p.serveSocket)
	return guarded(mux)
}

// guarded refuses what comes from another site, or names this server as DNS could: any
// site can point a name of its own at an address on the LAN.
func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, origin, header := connOf(r), r.Header.Get("Origin"), w.Header()
		allowed := c.allowance.requests.Allow()
		switch {
		case !allowed:
			header.Set("Connection", "close")
			http.Error(w, "too many requests: try again in a minute", http.StatusTooManyRequests)
		case r.Host != c.LocalAddr().String():
			http.Error(w, "wrong host: open the address that nullmodem shows", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "other sites may not use this page", http.StatusForbidden)
		default:
			header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
			header.Set("X-Content-Type-Options", "nosniff")
			header.Set("Referrer-Policy", "no-referrer")
			header.Set("Cache-Control", "no-store")
			next.ServeHTTP(w, r)
		}
	})
}

func (p *Party) serveFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := fs.ReadFile(p.config.Files, name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	_, _ = w.Write(content) // a browser that has gone needs none
}

func (p *Party) serveSocket(w http.ResponseWriter, r *http.Request) {
	ws, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() == nil { // otherwise Close has the gate hang up
		s := newSocket(p, ws, connOf(r))
		p.group.Go(s.serve)
	}
}
