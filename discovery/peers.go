package discovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/sec"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/wake"
)

// ourVersion is that of the protocol by which nodes tell each other of rooms.
const ourVersion = 1

// otherAppVersion stands for the protocol's version in a node whose app differs after the @.
const otherAppVersion = -1

// ErrVersion is the error of a node that has another version of the protocol, or of the app.
var ErrVersion = p2p.ErrVersion

// versionError is an [ErrVersion] that holds the other node's version.
type versionError int

func (versionError) Unwrap() error { return ErrVersion }

func (theirs versionError) Error() string {
	older := "theirs"
	if ourVersion < theirs {
		older = "this one"
	}
	return fmt.Sprintf("the other node speaks protocol version %d and this one version %d; update %s", int(theirs), ourVersion, older)
}

// Peer is a friend, or a connected node of the same app.
type Peer struct {
	ID        peer.ID
	Name      string // as it last gave it; empty for a stranger
	Friend    bool
	Connected bool
	// Shares says that it shows this node all its rooms, not only public ones.
	Shares bool
	// Err is an [ErrVersion] if its rooms cannot be listed. The user should be told.
	Err error
}

// Peers returns the friends, connected or not, and the other connected nodes,
// in order of name.
func (s *Service) Peers() []Peer {
	s.mu.Lock()
	defer s.mu.Unlock()
	ids := map[peer.ID]bool{}
	for id := range s.friends.byID {
		ids[id] = true
	}
	for conn := range s.exchanges {
		ids[conn.RemotePeer()] = true
	}
	peers := make([]Peer, 0, len(ids))
	for id := range ids {
		peers = append(peers, s.describe(id))
	}
	slices.SortFunc(peers, func(a, b Peer) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return peers
}

func (s *Service) describe(id peer.ID) Peer {
	p := Peer{ID: id}
	if f := s.friends.byID[id]; f != nil {
		p.Friend, p.Name = true, f.Name
	}
	if x := s.newest(id); x != nil {
		p.Connected = true
		if x.version != ourVersion {
			p.Err = s.mismatch(id, x.version)
		}
		if x.heard != nil {
			p.Name, p.Shares = cmp.Or(x.heard.name, p.Name), x.heard.shares
		}
	}
	return p
}

// newest returns the exchange on which a peer last said hello, or nil.
func (s *Service) newest(id peer.ID) (newest *exchange) {
	for _, conn := range s.host.Network().ConnsToPeer(id) {
		if x := s.exchanges[conn]; x != nil && (newest == nil || x.heardAt.After(newest.heardAt)) {
			newest = x
		}
	}
	return newest
}

func protocolPrefix(app, part string) string {
	return "/nullmodem/" + url.PathEscape(app) + "/" + part + "/"
}

func protocolID(app, part string, version int) protocol.ID {
	return protocol.ID(protocolPrefix(app, part) + strconv.Itoa(version))
}

// versionOf returns ourVersion if a peer speaks it, else the highest that it
// speaks, else otherAppVersion, or zero if it is no node of this app. The caller holds Service.mu.
func (s *Service) versionOf(id peer.ID) (highest int) {
	if k := s.kept[id]; k != nil && k.unidentified {
		return ourVersion // opening the stream will tell
	}
	protocols, _ := s.host.Peerstore().GetProtocols(id) // none, for an unknown peer
	for _, p := range protocols {
		if p == s.protocol {
			return ourVersion
		}
		if text, ok := strings.CutPrefix(string(p), protocolPrefix(s.app, "discovery")); ok {
			version, _ := strconv.Atoi(text)
			highest = max(highest, version)
		}
	}
	if highest == 0 && s.otherApp(id) != "" {
		return otherAppVersion
	}
	return highest
}

// otherApp returns a peer's app if that is the same as this node's before the @, or else "".
func (s *Service) otherApp(id peer.ID) string {
	ours, _, _ := strings.Cut(s.app, "@")
	protocols, _ := s.host.Peerstore().GetProtocols(id) // none, for an unknown peer
	for _, p := range protocols {
		escaped, _, _ := strings.Cut(strings.TrimPrefix(string(p), "/nullmodem/"), "/")
		app, _ := url.PathUnescape(escaped) // empty if malformed
		if theirs, _, _ := strings.Cut(app, "@"); theirs == ours && strings.HasPrefix(string(p), protocolPrefix(app, "discovery")) {
			return app
		}
	}
	return ""
}

// mismatch returns the [ErrVersion] of a peer, given what versionOf said of it.
func (s *Service) mismatch(id peer.ID, version int) error {
	if version == otherAppVersion {
		return fmt.Errorf("%w: the other node runs %.64q and this one %q; update the older", ErrVersion, s.otherApp(id), s.app)
	}
	return versionError(version)
}

// meetAll starts an exchange on each connection that should have one and does not.
func (s *Service) meetAll(conns []network.Conn) {
	for _, conn := range conns {
		if version := s.versionOf(conn.RemotePeer()); version != 0 && !conn.IsClosed() {
			s.meet(conn, version)
		}
	}
}

// identified notes whether libp2p has learnt what a peer speaks.
//
// Workaround: identify asks once on each connection, and gives a busy machine five
// seconds to answer.
func (s *Service) identified(id peer.ID, ok bool) {
	if k := s.kept[id]; k != nil {
		k.unidentified = !ok
	}
	s.review(id)
}

// review matches a peer's exchanges to its connections.
func (s *Service) review(id peer.ID) {
	for conn, x := range s.exchanges {
		if conn.RemotePeer() == id && conn.IsClosed() {
			s.part(x)
		}
	}
	s.meetAll(s.host.Network().ConnsToPeer(id))
	if k := s.kept[id]; k != nil {
		wake.Poke(k.wake)
	}
}

var errSelf = errors.New("that is this node itself; give the other player's contact or address")

func (s *Service) checkPeer(id peer.ID) error {
	if id == s.host.ID() {
		return errSelf
	}
	return id.Validate()
}

// connect shares this node's rooms with a peer, and keeps it connected until
// Close, even if ctx ends first. When it succeeds, the rooms that the
// peer shows to this node are in [Service.Rooms].
func (s *Service) connect(ctx context.Context, p peer.AddrInfo) error {
	if err := s.checkPeer(p.ID); err != nil {
		return err
	}
	s.mu.Lock()
	s.keep(p, 0).asked = true
	s.greetAll()
	s.mu.Unlock()
	return s.await(ctx, p.ID, func(h *hello) (bool, error) {
		// A friend shares once it has heard that it is still one.
		return h.shares || !h.friend || s.friends.byID[p.ID] == nil, nil
	})
}

// await waits until settled, which it calls with Service.mu held, is content
// with a peer's hello.
func (s *Service) await(ctx context.Context, id peer.ID, settled func(*hello) (bool, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	k := cmp.Or(s.kept[id], &keptPeer{}) // it may have been forgotten already
	k.waiters++
	defer func() { k.waiters-- }()
	for {
		switch x := s.newest(id); {
		case x != nil && x.version != ourVersion:
			return s.mismatch(id, x.version)
		case x != nil && x.heard != nil:
			done, err := settled(x.heard)
			if done {
				return err
			}
		}
		switch {
		case s.ctx.Err() != nil:
			return errClosed
		case ctx.Err() != nil && p2p.Connected(s.host.Network(), id):
			return fmt.Errorf("the other node answers, but not as %s; check that both run the same program: %w", s.app, ctx.Err())
		case ctx.Err() != nil:
			return &dialError{errors.Join(ctx.Err(), k.failure)}
		}
		changed := s.changed.Wait()
		s.mu.Unlock()
		select {
		case <-changed: // as it also is by Close
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
}

// dialError puts in one line what libp2p says in one for each address.
type dialError struct{ cause error }

func (e *dialError) Unwrap() error { return e.cause }

func (e *dialError) Error() string {
	if errors.As(e.cause, new(sec.ErrPeerIDMismatch)) {
		return "another node now has that address; ask for a new contact or address"
	}
	return "no node answers there; check that it is running, and that no firewall or router is in the way"
}

// Near reports whether an address is on the LAN, or else its peer is a friend or
// was named by the user.
func (s *Service) Near(id peer.ID, addr ma.Multiaddr) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.chosen(id) || s.lan().Near(p2p.IP(addr))
}

// HeardOf reports whether mDNS, an advert or a meeting has told of a peer. A call to
// any other comes from the user, as when a bare address is probed.
func (s *Service) HeardOf(id peer.ID) bool {
	protocols, _ := s.host.Peerstore().GetProtocols(id) // none, for an unknown peer
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(protocols) > 0 || s.kept[id] != nil || len(s.listing.byAuthor[id]) > 0
}
