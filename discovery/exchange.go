package discovery

import (
	"bufio"
	"bytes"
	"context"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/multiformats/go-multistream"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/wire"
)

// On every connection between two of an app's nodes, each opens one stream and
// writes frames to it: a varint length, a kind and fields. Unknown kinds, and
// bytes after the known fields, are skipped.
const (
	frameKeepalive = iota
	frameHello     // a hello, after the first adverts and whenever it changes
	frameAdvert    // milliseconds left to live, then a sealed notice
)

const (
	maxFrameBytes = maxAdvertBytes + 16
	catchUpRooms  = 256 // of other nodes, told to a newcomer; gossip brings the rest
	frameBurst    = catchUpRooms + 4*maxRoomsPerPeer
	frameRate     = 50 // a second, read from one stream
	streamTimeout = 20 * time.Second
)

// hello is what a node says of itself, and of how it stands to the listener.
type hello struct {
	name    string
	shares  bool   // it shows the listener the rooms that are not public
	friend  bool   // it counts the listener as a friend
	secret  uint64 // from the listener's contact, until that is answered
	refused uint64 // the last wrong secret that the listener presented
	addrs   []ma.Multiaddr
}

func (h hello) frame() []byte {
	w := wire.Writer{frameHello}
	w.Text(h.name)
	w.Bool(h.shares)
	w.Bool(h.friend)
	w.Uint(h.secret)
	w.Uint(h.refused)
	writeAddrs(&w, h.addrs, maxEndpoints)
	return w
}

func readHello(r *wire.Reader) hello {
	return hello{
		name: plain(r.Text(maxTextBytes)), shares: r.Bool(), friend: r.Bool(),
		secret: r.Uint(), refused: r.Uint(), addrs: readAddrs(r),
	}
}

// exchange is both directions on one connection. Going by connection and not by
// peer, a restarted node is served while its dead connection lingers, and a
// peer is judged to be on the LAN by the path that the adverts take.
type exchange struct {
	conn    network.Conn
	version int // the other end's
	stop    context.CancelFunc
	outbox  chan []byte // nil asks the writer to finish
	done    chan struct{}
	limiter *rate.Limiter

	// Guarded by Service.mu.
	shared  bool
	said    []byte // the last hello sent
	heard   *hello
	heardAt time.Time
	refused uint64
	reading network.Stream

	ungossiped bool // the peer would miss what is published
}

// send never waits. A repeat makes up for what is dropped.
func (x *exchange) send(frame []byte) bool { return wake.Offer(x.outbox, frame) }

func (x *exchange) sendAdvert(sealed []byte, remaining time.Duration) {
	w := wire.Writer{frameAdvert}
	w.Count(int(remaining.Milliseconds()))
	x.send(append(w, sealed...))
}

// sendOwn cuts the lifetime short for a peer that will get every repeat.
func (x *exchange) sendOwn(sealed []byte) {
	if x.shared {
		x.sendAdvert(sealed, lifetimeFor(repeatInterval))
	} else {
		x.sendAdvert(sealed, maxLifetime)
	}
}

// near reports whether the other end of conn is no stranger.
func (s *Service) near(conn network.Conn) bool {
	return s.chosen(conn.RemotePeer()) || s.onLAN(conn)
}

func (s *Service) onLAN(conn network.Conn) bool {
	return s.lan().Near(p2p.IP(conn.RemoteMultiaddr()))
}

// shares reports whether the other end may see rooms that are not public. A
// friendship counts only while both hold to it, so that either can end it.
func (s *Service) shares(x *exchange) bool {
	id := x.conn.RemotePeer()
	return s.onLAN(x.conn) || s.asked(id) || s.friends.byID[id] != nil && x.heard != nil && x.heard.friend
}

func (s *Service) asked(id peer.ID) bool { return s.kept[id] != nil && s.kept[id].asked }

// chosen reports whether the user asked for a peer, as a friend or by address.
func (s *Service) chosen(id peer.ID) bool {
	return s.friends.byID[id] != nil || s.asked(id)
}

// meet returns the exchange on conn, which it starts if need be; nil in closing.
func (s *Service) meet(conn network.Conn, version int) *exchange {
	if x := s.exchanges[conn]; x != nil && (x.version == ourVersion || version != ourVersion) {
		return x
	}
	if s.closed {
		return nil
	}
	ctx, stop := context.WithCancel(s.ctx)
	x := &exchange{conn: conn, version: version, stop: stop}
	s.exchanges[conn] = x
	s.changed.Fire()
	if version != ourVersion {
		return x
	}
	x.outbox, x.done = make(chan []byte, frameBurst), make(chan struct{})
	x.limiter = rate.NewLimiter(frameRate, frameBurst)
	now := time.Now()
	if s.near(conn) || s.catchUps.Allow() {
		for _, e := range s.listing.public(catchUpRooms) {
			x.sendAdvert(e.sealed, max(0, e.expires.Sub(now)))
		}
	}
	s.greet(x)
	s.workers.Go(func() {
		s.write(ctx, x)
		close(x.done)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.part(x)
	})
	return x
}

func (s *Service) part(x *exchange) {
	x.stop()
	if x.reading != nil {
		_ = x.reading.Reset()
	}
	if s.exchanges[x.conn] == x {
		delete(s.exchanges, x.conn)
		s.changed.Fire()
	}
}

// greet brings the other end up to date with what it may see and how it stands.
func (s *Service) greet(x *exchange) {
	if x.version != ourVersion {
		return
	}
	h := hello{name: s.name, shares: s.shares(x), refused: x.refused}
	wasShared := x.shared
	x.shared = h.shares
	for _, o := range s.offers {
		if x.shared && !wasShared || o.Public && x.said == nil {
			x.sendOwn(o.sealed)
		}
	}
	if f := s.friends.byID[x.conn.RemotePeer()]; f != nil {
		h.friend, h.secret, h.addrs = true, f.Secret, s.addrs
	}
	if !h.shares && !h.friend {
		h.name = "" // it is often the login name
	}
	frame := h.frame()
	if bytes.Equal(frame, x.said) {
		return
	}
	sent := x.send(frame)
	if sent {
		x.said = frame
	}
}

func (s *Service) greetAll() {
	for _, x := range s.exchanges {
		s.greet(x)
	}
}

func (s *Service) write(ctx context.Context, x *exchange) {
	opening, cancel := context.WithTimeout(network.WithAllowLimitedConn(ctx, "adverts are small"), streamTimeout)
	stream, err := x.conn.NewStream(opening)
	cancel()
	if err != nil {
		return
	}
	reset := func() { _ = stream.Reset() }
	defer reset()
	defer context.AfterFunc(ctx, reset)()
	if stream.SetProtocol(s.protocol) != nil {
		return
	}
	// Sending without waiting for the protocol to be agreed saves a round trip.
	w := multistream.NewMSSelect(stream, s.protocol)
	ended := make(chan struct{})
	s.workers.Go(func() {
		defer close(ended)
		_, _ = w.Read(make([]byte, 1)) // the reader never writes, and closes once it has read all
	})
	for {
		select {
		case <-ended:
			return
		case frame := <-x.outbox:
			if frame == nil {
				_ = stream.CloseWrite()
				<-ended
				return
			}
			var framed wire.Writer
			framed.Bytes(frame)
			if _, err := w.Write(framed); err != nil {
				return
			}
		}
	}
}

// serve reads the other end's stream.
func (s *Service) serve(stream network.Stream) {
	defer func() { _ = stream.Reset() }()
	s.mu.Lock()
	x := s.meet(stream.Conn(), ourVersion)
	if x == nil || s.closed || x.reading != nil {
		s.mu.Unlock()
		return
	}
	x.reading = stream
	s.workers.Add(1)
	s.mu.Unlock()
	defer s.workers.Done()
	r := bufio.NewReaderSize(stream, maxFrameBytes)
	for x.limiter.Wait(s.ctx) == nil {
		frame, err := p2p.ReadFrame(r, maxFrameBytes)
		if err != nil || s.handle(x, frame) != nil {
			return
		}
	}
}

func (s *Service) handle(x *exchange, frame []byte) error {
	r := wire.NewReader(frame)
	switch r.Byte() {
	case frameHello:
		h := readHello(r)
		if r.Err() == nil {
			s.hearHello(x, h)
		}
	case frameAdvert:
		remaining := time.Duration(r.Count(int(maxLifetime.Milliseconds()))) * time.Millisecond
		return s.hearAdvert(x, r.Rest(), remaining)
	}
	return r.Err()
}

func (s *Service) hearAdvert(x *exchange, sealed []byte, remaining time.Duration) error {
	n, err := parseNotice(sealed)
	if err != nil {
		return err
	}
	via := x.conn.RemotePeer()
	s.mu.Lock()
	near := s.near(x.conn)
	s.mu.Unlock()
	if !near {
		if err := s.strangers.Wait(s.ctx); err != nil {
			return err
		}
	}
	if !n.Public && n.author != via || !n.genuine(s.app) {
		return wire.ErrMalformed
	}
	if n.author != s.host.ID() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.listing.hear(n, arrival{via: via, near: near && n.author == via, remaining: remaining}, time.Now())
	}
	return nil
}

func (s *Service) hearHello(x *exchange, h hello) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if x.heard != nil && x.heard.shares && !h.shares {
		s.listing.dropFrom(x.conn.RemotePeer(), func(e *entry) bool { return !e.Public })
	}
	x.heard, x.heardAt = &h, time.Now()
	s.hearOfFriendship(x, h)
	s.changed.Fire()
}
