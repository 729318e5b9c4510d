// Package page serves the player's page: rooms, the library, the game and its controls.
//
// The node runs the game and owns the clock. A page only shows what it is sent and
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
	"fmt"
	"io/fs"
	"mime"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/node"
)

//go:embed web
var web embed.FS

// Config says what a Server shows.
type Config struct {
	// Addr is where it listens. The default is a free port on 127.0.0.1.
	Addr string
	Home node.Home
	// Node is nil for a page that shows one offline game, and ends with it.
	Node *node.Node
	// Play is how the first activity is played. Those that the page starts leave out
	// what was meant for one game: Frames, Record, StartAt and Last.
	Play play.Config
	// Group, if the node has a DHT other than the public one, is the flag with which
	// a friend joins it.
	Group string

	// Follow, if set, runs beside each room until ctx ends. fromPage is false for
	// the room of the first activity.
	Follow func(ctx context.Context, room *node.Room, fromPage bool)
	// Second, if set, runs another node and its page until ctx ends, and passes
	// on that page's URL once it is served.
	Second func(ctx context.Context, serving func(url string)) error
	// Fleeting ends the server once its page has been closed.
	Fleeting bool
}

// Server is one node's page.
type Server struct {
	config   Config
	listener net.Listener
	guard    guard
	tabs     tabs
	library  library
	stale    chan struct{}                 // asks for a refresh
	slow     chan struct{}                 // holds one for each slow command under way
	turn     atomic.Pointer[chan struct{}] // closed once the last change of the settings is done
	// befriending ends the last search for a friend.
	befriending atomic.Pointer[context.CancelFunc]

	// Set by Run.
	ctx   context.Context
	stop  context.CancelCauseFunc
	group sync.WaitGroup

	refreshing sync.Mutex // keeps an older state from replacing a newer
	rollbacks  int        // at the last meter; belongs to keepFresh
	apartSince time.Time  // when the node, with the internet on, was first seen to have no DHT

	mu         sync.Mutex
	closed     bool
	current    *activity
	activities int
}

// Listen takes the page's address. [Server.Run] must follow.
func Listen(config Config) (*Server, error) {
	// Windows lets any installed program redefine these, and browsers insist on them.
	for ext, kind := range map[string]string{".js": "text/javascript", ".css": "text/css"} {
		if err := mime.AddExtensionType(ext, kind); err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("tcp", cmp.Or(config.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("cannot serve the page: %w; name another address with --page, such as 127.0.0.1:8080", err)
	}
	return &Server{
		config: config, listener: listener, guard: guard{token: rand.Text()},
		stale: make(chan struct{}, 1), slow: make(chan struct{}, maxSlowCommands),
	}, nil
}

// URL opens the page, any number of times. Whoever has it can drive the node.
func (s *Server) URL() string { return s.link(s.guard.token) }

// OneTimeURL is like URL, for a place where other users could read it.
func (s *Server) OneTimeURL() string { return s.link(s.guard.ticket()) }

func (s *Server) link(secret string) string {
	addr := *s.listener.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + addr.String() + "/#" + secret
}

// Run serves the page until ctx ends or the player quits. first, if not nil, is what
// the command line asked for; if it cannot begin, Run fails. Otherwise Run calls begun.
func (s *Server) Run(ctx context.Context, first *Activity, begun func()) error {
	s.ctx, s.stop = context.WithCancelCause(ctx)
	server := &http.Server{Handler: s.handler(), ReadHeaderTimeout: 10 * time.Second}
	s.publishControls()
	s.scan()
	s.spawn(s.keepFresh)
	s.spawn(func() { s.stop(fmt.Errorf("serving the page: %w", server.Serve(s.listener))) })
	if first != nil {
		if err := s.begin(*first, true); err != nil {
			s.stop(err)
		}
	}
	if s.ctx.Err() == nil {
		begun()
	}
	<-s.ctx.Done()
	s.mu.Lock()
	s.closed = true
	last := s.current
	s.mu.Unlock()
	server.Close()
	s.group.Wait()
	if err := context.Cause(s.ctx); ctx.Err() == nil && err != context.Canceled { //nolint:errorlint // only a plain stop is meant
		return err
	}
	if last != nil && last.begun {
		return last.err // such as a save that could not be written on the way out
	}
	return nil
}

// spawn runs f on a goroutine that Run waits for, unless Run is ending.
func (s *Server) spawn(f func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.group.Go(f)
	}
	return !s.closed
}

func (s *Server) handler() http.Handler {
	files, _ := fs.Sub(web, "web") // it fails only on a malformed name
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.HandleFunc("POST /token", s.guard.serveToken)
	mux.HandleFunc("GET /socket/1", s.serveSocket)
	return ownPageOnly(mux)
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
	served := s.spawn(func() {
		defer hangUp()
		s.refresh()
		s.tabs.serve(s.ctx, conn, s.obey)
	})
	if !served {
		hangUp()
	}
}
