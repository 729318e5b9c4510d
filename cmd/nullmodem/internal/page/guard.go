package page

import (
	"crypto/rand"
	"crypto/subtle"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
)

const maxSecret = 256

// guard keeps other web sites, and other users of the machine, from driving the node.
type guard struct {
	token string
	key   string // buys tickets, for a later start of the program

	mu      sync.Mutex
	tickets []string
}

// ticket returns a secret that buys the token once, for this user alone. A browser's
// command line shows in every user's process list, so the token itself never goes there.
func (g *guard) ticket() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	ticket := rand.Text()
	g.tickets = append(g.tickets, ticket)
	return ticket
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (g *guard) spend(ticket string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	before := len(g.tickets)
	g.tickets = slices.DeleteFunc(g.tickets, func(t string) bool { return same(t, ticket) })
	return len(g.tickets) < before
}

// serveToken answers a ticket, or the token, with the token.
func (g *guard) serveToken(w http.ResponseWriter, r *http.Request) {
	secret, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxSecret))
	if err != nil || !same(string(secret), g.token) && (!sameUser(r) || !g.spend(string(secret))) {
		refuseToken(w)
		return
	}
	_, _ = io.WriteString(w, g.token) // a page that has gone needs none
}

// serveTicket answers the key with a new ticket.
func (g *guard) serveTicket(w http.ResponseWriter, r *http.Request) {
	key, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxSecret))
	if err != nil || !same(string(key), g.key) || !sameUser(r) {
		refuseToken(w)
		return
	}
	_, _ = io.WriteString(w, g.ticket()) // a program that has gone needs none
}

func refuseToken(w http.ResponseWriter) {
	http.Error(w, "wrong token: open the link that nullmodem printed", http.StatusForbidden)
}

// ownPageOnly refuses a request that another site made, or that names this server as
// DNS could: any site can point a name of its own at 127.0.0.1.
func ownPageOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !ownHost(r) {
			http.Error(w, "wrong host: open the link that nullmodem printed", http.StatusForbidden)
			return
		}
		if origin := r.Header.Get("Origin"); origin != "" && !strings.EqualFold(origin, "http://"+r.Host) {
			http.Error(w, "other sites may not use this page", http.StatusForbidden)
			return
		}
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func ownHost(r *http.Request) bool {
	host, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		host = strings.Trim(r.Host, "[]")
	}
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return strings.EqualFold(host, "localhost")
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ip.IsLoopback() || local != nil && local.AddrPort().Addr().Unmap() == ip
}
