// Package page serves the player's page. It turns the page's commands into calls of an
// [app.App], and that app's state into the page's.
//
// The app runs the game and owns the clock. A page only shows what it is sent and
// sends pads, over one WebSocket, so nothing here ever waits for one: a slow page
// misses pictures, and a hidden or closed one holds nobody up.
//
// Only a page that has the server's token, and that was loaded from the server's own
// address, gets the socket.
package page

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/semaphore"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
)

//go:embed web
var web embed.FS

// Config says how a page is served.
type Config struct {
	// Addr is where it listens. The default is a free port on 127.0.0.1.
	Addr string
	// Group, if the node has a DHT other than the public one, is the flag with which
	// a friend joins it.
	Group string
	// Second, if set, runs another node and its page until ctx ends, and passes
	// on that page's URL once it is served.
	Second func(ctx context.Context, serving func(url string)) error
	// EndsWithPage stops the app once its page has been closed.
	EndsWithPage bool
}

// Server is one app's page.
type Server struct {
	app    *app.App
	config Config
	addr   net.TCPAddr
	guard  guard
	tabs   tabs
	stale  chan struct{}       // asks for a refresh
	slow   *semaphore.Weighted // counts the slow and queued commands under way
	queue  chan func()         // the queued commands, which always fit

	rollbacks int // at the last meter; belongs to keepFresh

	refreshing sync.Mutex   // keeps an older state from replacing a newer, and guards these
	library    *app.Library // as last published
	stopsFor   string       // the occasion on which the stops were last published
	noDHTSince time.Time    // when the node, with the internet on, was first seen to have no DHT

	mu       sync.Mutex        // guards what noteMembers remembers of a room
	activity int               // the room's, by its number
	names    map[string]string // of all who have been in it
	host     string
}

// Serve becomes an app's display, and serves its page until the app stops.
func Serve(a *app.App, config Config) (*Server, error) {
	// Windows lets any installed program redefine these, and browsers insist on them.
	for ext, kind := range map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"} {
		if err := mime.AddExtensionType(ext, kind); err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("tcp", cmp.Or(config.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("cannot serve the page: %w; name another address with --page, such as 127.0.0.1:8080", err)
	}
	s := &Server{
		app: a, config: config, addr: *listener.Addr().(*net.TCPAddr), guard: guard{token: rand.Text(), key: rand.Text()}, tabs: tabs{onWatch: a.SetWatched},
		stale: make(chan struct{}, 1), slow: semaphore.NewWeighted(maxSlowCommands), queue: make(chan func(), maxSlowCommands),
	}
	if s.addr.IP.IsUnspecified() {
		s.addr.IP = net.IPv4(127, 0, 0, 1)
	}
	a.Display = display{s}
	a.Scan()
	a.Go(s.keepFresh)
	a.Go(s.runQueue)
	a.Go(func(ctx context.Context) {
		server := &http.Server{Handler: s.handler(), ReadHeaderTimeout: 10 * time.Second}
		context.AfterFunc(ctx, func() { server.Close() })
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			a.Stop(fmt.Errorf("serving the page: %w", err))
		}
	})
	return s, nil
}

// URL opens the page, any number of times. Whoever has it can drive the node.
func (s *Server) URL() string { return s.url(s.guard.token) }

// OneTimeURL is like URL, for where other users could read it, as on a command line.
func (s *Server) OneTimeURL() string { return s.url(s.guard.ticket()) }

func (s *Server) url(secret string) string { return "http://" + s.addr.String() + "/#" + secret }

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	s.route(mux)
	return ownPageOnly(mux)
}

// router is an [http.ServeMux], or a test's list of the routes.
type router interface {
	Handle(pattern string, handler http.Handler)
	HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request))
}

func (s *Server) route(mux router) {
	files, _ := fs.Sub(web, "web") // it fails only on a malformed name
	mux.Handle("GET /", http.FileServerFS(files))
	mux.HandleFunc("POST /token", s.guard.serveToken)
	mux.HandleFunc("POST /ticket", s.guard.serveTicket)
	mux.HandleFunc("GET /socket/1", s.serveSocket)
	s.handleFiles(mux)
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if !same(r.URL.Query().Get("token"), s.guard.token) {
		refuseToken(w)
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	hangUp := func() { _ = conn.CloseNow() } // the page may have done so already
	served := s.app.Go(func(ctx context.Context) {
		defer hangUp()
		s.refresh()
		s.tabs.serve(ctx, conn, s.dispatch)
	})
	if !served {
		hangUp()
	}
}
