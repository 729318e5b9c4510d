// Package lobbycompat lets unmodified N64 frontends (RMG, simple64 and gopher64) play
// each other with no server. To each, its own node is the server: it has the lobby's
// WebSocket, and for each room a port that speaks mupen64plus's gameplay protocol.
//
// The lobby's rooms are the node's. One that is made on any node is listed and joined
// on every other that sees it, and its inputs cross once, straight between the nodes.
// Several frontends may share a node, in one room or in several.
//
// # Invariants
//
//   - Every core that keeps its seat reads the same inputs. The node makes up those
//     of a seat that is lost, which is lost for good, and says so within the ten
//     seconds that a core will wait.
//   - All players have the same input delay. It follows the longest round trip.
//   - No node is special. The room and its game outlast any, the creator's included.
//   - A password is never in an advert or a reply, and does not leave its node.
//   - Nothing that a frontend is sent, but the MOTD, can be taken for markup.
package lobbycompat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/coder/websocket"

	"github.com/nullmodem-net/nullmodem/node"
)

// DefaultAddr has the port at which frontends look for a server.
const DefaultAddr = "127.0.0.1:45000"

const (
	maxFrontends = 64
	defaultMOTD  = "This is nullmodem: you play straight with the others, through no server."
)

// Config says how to serve a lobby. Its zero value serves this machine's frontends.
type Config struct {
	// Addr is the lobby's host and port; the default is [DefaultAddr]. Any host but
	// loopback also serves other machines. Rooms take the ports above it. Frontends'
	// broadcasts are answered unless the port is 0, which picks a free one.
	Addr string
	// MOTD greets each frontend that enters a room. It may hold HTML.
	MOTD string
	// Auth has a secret for each emulator's name, in any letter case. If there are
	// any, a frontend must prove that it knows its emulator's.
	Auth map[string]string
	// Warn, if set, is told of trouble that the lobby lives with. It may be called from
	// any goroutine, and must not call Close.
	Warn func(error)
}

// Server is the lobby of one node.
type Server struct {
	node      *node.Node
	config    Config
	addr      netip.AddrPort
	names     []string // by which a frontend may call this machine
	http      http.Server
	directory *directory
	ctx       context.Context
	cancel    context.CancelFunc
	group     sync.WaitGroup

	mu        sync.Mutex
	frontends int
}

// Start serves a node's rooms to frontends. Close the server before the node.
func Start(n *node.Node, config Config) (*Server, error) {
	config.Addr, config.MOTD = cmp.Or(config.Addr, DefaultAddr), cmp.Or(strings.TrimSpace(config.MOTD), defaultMOTD)
	host, port, err := net.SplitHostPort(config.Addr)
	if err != nil {
		return nil, fmt.Errorf("the lobby's address should look like %s: %w", DefaultAddr, err)
	}
	listener, err := net.Listen("tcp", config.Addr)
	if err != nil {
		return nil, fmt.Errorf("the lobby cannot listen: %w", err)
	}
	machine, _ := os.Hostname() // without one, the machine still has its addresses
	s := &Server{
		node: n, config: config, addr: unmapped(listener.Addr().(*net.TCPAddr).AddrPort()),
		names: []string{"localhost", host, machine, machine + ".local"},
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.directory = newDirectory(n, s.addr, &s.group)
	s.http = http.Server{
		Handler: http.HandlerFunc(s.serve), ErrorLog: log.New(io.Discard, "", 0),
		ReadHeaderTimeout: writeFor, IdleTimeout: writeFor,
	}
	s.group.Go(func() { _ = s.http.Serve(listener) }) // it ends only by Close
	if port != "0" {
		if err := s.answerProbes(); err != nil && config.Warn != nil {
			config.Warn(fmt.Errorf("frontends will not find the lobby by themselves, so give them %s or http://%s/servers.json: %w",
				s.URL(), s.localAddr(), err))
		}
	}
	return s, nil
}

// URL is where a frontend on this machine reaches the lobby.
func (s *Server) URL() string { return "ws://" + s.localAddr().String() }

func (s *Server) localAddr() netip.AddrPort {
	if s.addr.Addr().IsUnspecified() {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), s.addr.Port())
	}
	return s.addr
}

// Close hangs up on the frontends and leaves their rooms politely.
func (s *Server) Close() error {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	err := s.http.Close()
	s.group.Wait()
	return err
}

func unmapped(addr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	switch {
	case !s.isOwnHost(r.Host):
		http.Error(w, "the lobby does not go by that name: use its address", http.StatusForbidden)
	case r.URL.Path == "/servers.json":
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(s.serverList(r.Host)) // nobody is left to tell
	default:
		if err := s.admit(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		defer s.dismiss()
		// Accept refuses any Origin but the Host itself, and answers for itself.
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			from, _ := netip.ParseAddrPort(r.RemoteAddr) // net/http wrote it
			s.serveFrontend(conn, from.Addr().Unmap())
		}
	}
}

// isOwnHost keeps out a web page that has pointed a name of its own at this machine.
func (s *Server) isOwnHost(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	_, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil || slices.ContainsFunc(s.names, func(name string) bool { return strings.EqualFold(name, host) })
}

func (s *Server) admit() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return errors.New("the lobby is closing")
	}
	if s.frontends == maxFrontends {
		return fmt.Errorf("the lobby has %d frontends already", maxFrontends)
	}
	s.frontends++
	s.group.Add(1)
	return nil
}

func (s *Server) dismiss() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.frontends--
	s.group.Done()
}

// serverList is what frontends expect of a list of servers, and of an answer to a probe.
func (s *Server) serverList(hostAndPort string) []byte {
	name := "nullmodem"
	if !s.addr.Addr().IsLoopback() {
		name += " (" + plain(s.node.Name()) + ")"
	}
	list, _ := json.Marshal(map[string]string{name: "ws://" + hostAndPort}) // strings always can be
	return list
}
