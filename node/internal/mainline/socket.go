package mainline

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/anacrolix/dht/v2/krpc"
	"github.com/anacrolix/torrent/bencode"
)

const (
	maxPacket = 1500
	// maxTries is how many packets from a node are parsed while one query to it is open.
	maxTries = 4

	// A query is given up after timeoutTrips usual round trips, within these bounds.
	timeoutTrips           = 3
	minTimeout, maxTimeout = 600 * time.Millisecond, 3 * time.Second
)

var errNoAnswer = errors.New("the DHT node did not answer")

// A socket sends queries and matches answers to them. It drops every other packet unparsed.
//
// The library's dht.Server is not used for this. In v2.23.0 it keeps a counter for
// each method name that a stranger invents, logs bad packets to standard error, panics
// on some, and numbers its queries in order, which makes answers easy to forge.
type socket struct {
	conn net.PacketConn

	mu        sync.Mutex
	open      map[netip.AddrPort]map[string]*transaction
	roundTrip time.Duration // a moving average
}

type transaction struct {
	tries  int
	answer chan krpc.Msg
}

func newSocket(conn net.PacketConn) *socket {
	return &socket{conn: conn, open: map[netip.AddrPort]map[string]*transaction{}, roundTrip: minTimeout}
}

// timeout returns how long an answer is worth waiting for on this network.
func (s *socket) timeout() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return min(max(timeoutTrips*s.roundTrip, minTimeout), maxTimeout)
}

// exchange sends one query, once. The answer that it returns has an R.
func (s *socket) exchange(ctx context.Context, to netip.AddrPort, method string, args krpc.MsgArgs, timeout time.Duration) (krpc.Msg, error) {
	var random [4]byte
	_, _ = rand.Read(random[:]) // never fails
	id, t := string(random[:]), &transaction{answer: make(chan krpc.Msg, 1)}
	packet, err := bencode.Marshal(krpc.Msg{Y: krpc.YQuery, T: id, Q: method, A: &args, ReadOnly: true})
	if err != nil {
		return krpc.Msg{}, err
	}
	s.mu.Lock()
	if s.open[to] == nil {
		s.open[to] = map[string]*transaction{}
	}
	s.open[to][id] = t
	s.mu.Unlock()
	defer s.forget(to, id)

	sent := time.Now()
	_, _ = s.conn.WriteTo(packet, net.UDPAddrFromAddrPort(to)) // a failure is a lost packet, and takes as long
	select {
	case answer := <-t.answer:
		s.mu.Lock()
		s.roundTrip += (time.Since(sent) - s.roundTrip) / 8
		s.mu.Unlock()
		if answer.Y != krpc.YResponse || answer.R == nil {
			return krpc.Msg{}, fmt.Errorf("the DHT node refused %s", method)
		}
		return answer, nil
	case <-time.After(timeout):
		return krpc.Msg{}, errNoAnswer
	case <-ctx.Done():
		return krpc.Msg{}, ctx.Err()
	}
}

func (s *socket) forget(to netip.AddrPort, id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open[to], id)
	if len(s.open[to]) == 0 {
		delete(s.open, to)
	}
}

// read hands out answers until the connection is closed.
func (s *socket) read() {
	packet := make([]byte, maxPacket)
	for {
		size, sender, err := s.conn.ReadFrom(packet)
		if err != nil {
			return
		}
		udp, ok := sender.(*net.UDPAddr)
		if !ok {
			continue
		}
		from := addrOf(krpc.NodeAddr{IP: udp.IP, Port: udp.Port})
		if !s.awaits(from, packet[:size]) {
			continue
		}
		if message, err := parse(packet[:size]); err == nil {
			s.deliver(from, message)
		}
	}
}

// awaits reports whether a packet is worth parsing: it must come from a node that
// has been asked, and hold the query's random ID.
func (s *socket) awaits(from netip.AddrPort, packet []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, t := range s.open[from] {
		if t.tries < maxTries && bytes.Contains(packet, []byte(id)) {
			t.tries++
			return true
		}
	}
	return false
}

func (s *socket) deliver(from netip.AddrPort, message krpc.Msg) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.open[from][message.T]; t != nil {
		delete(s.open[from], message.T)
		t.answer <- message
	}
}

// parse reads a KRPC message.
//
// Workaround: by default the library allocates up to 128 MiB for a string's stated
// length, and it panics on an address of under two bytes.
func parse(packet []byte) (message krpc.Msg, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a malformed KRPC message: %v", cause)
		}
	}()
	decoder := bencode.NewDecoder(bytes.NewReader(packet))
	decoder.MaxStrLen = maxPacket
	err = decoder.Decode(&message)
	return message, err
}

// addrOf gives an invalid address for an IP of the wrong length.
func addrOf(addr krpc.NodeAddr) netip.AddrPort {
	at := addr.ToNodeAddrPort()
	return netip.AddrPortFrom(at.Addr().Unmap(), at.Port())
}
