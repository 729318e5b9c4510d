package lan

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/wake"
)

const (
	// A node that joins a network asks who is there, at doubling intervals
	// because Wi-Fi loses multicast. After that it only announces itself, so a
	// LAN's traffic grows with its nodes and not with their square.
	questions        = 5
	firstInterval    = 250 * time.Millisecond
	announceInterval = 20 * time.Second

	answerInterval = 200 * time.Millisecond // the least between announcements, however many ask
	scanInterval   = time.Second
	maxPacket      = 9000 // RFC 6762, 17
)

// MDNS announces one node on every interface and reports the others.
type MDNS struct {
	App        string
	ID         peer.ID
	Listeners  func() []ma.Multiaddr
	Interfaces func() Interfaces
	// Found is called for every announcement, repeats included, and must not block.
	Found func(node peer.AddrInfo, from netip.Addr)

	service dnsmessage.Name
	sockets []*socket
	asked   chan struct{}
	failure atomic.Pointer[error]
}

// socket is the mDNS port in one address family.
type socket struct {
	network string
	group   *net.UDPAddr
	conn    *net.UDPConn
	options interface {
		JoinGroup(*net.Interface, net.Addr) error
		LeaveGroup(*net.Interface, net.Addr) error
		SetMulticastInterface(*net.Interface) error
	}
	joined map[int]*membership // by interface index
}

// membership is a socket's presence on one interface.
type membership struct {
	iface       Interface
	questions   int // asked so far
	questionDue time.Time
	last, due   time.Time // of announcements
	denied      bool      // the system refused the last packet for want of permission
}

// Err says why no interface could be joined at the last try, or that the system keeps the
// program off the LAN, which matches [fs.ErrPermission]. Otherwise it is nil.
func (m *MDNS) Err() error {
	if err := m.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Run works until ctx ends. Whatever fails is tried again, since interfaces
// come and go.
func (m *MDNS) Run(ctx context.Context) {
	m.service = serviceName(m.App)
	m.asked = make(chan struct{}, 1)
	m.sockets = []*socket{
		{network: "udp4", group: &net.UDPAddr{IP: net.IPv4(224, 0, 0, 251), Port: 5353}},
		{network: "udp6", group: &net.UDPAddr{IP: net.ParseIP("ff02::fb"), Port: 5353}},
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	defer func() {
		for _, s := range m.sockets {
			if s.conn != nil {
				s.conn.Close()
			}
		}
	}()
	for asked := false; ; {
		var failure error
		joined, denied, next := 0, false, time.Now().Add(scanInterval)
		for _, s := range m.sockets {
			if s.conn == nil {
				if err := s.open(); err != nil {
					failure = errors.Join(failure, err)
					continue
				}
				readers.Go(func() { m.read(s.conn) })
			}
			failure = errors.Join(failure, s.follow(m.Interfaces()))
			for _, member := range s.joined {
				joined++
				due := m.speak(s, member, asked)
				denied = denied || member.denied
				if due.Before(next) {
					next = due
				}
			}
		}
		if joined > 0 {
			failure = nil
		}
		if denied {
			failure = errDenied
		}
		m.failure.Store(&failure)
		select {
		case <-ctx.Done():
			return
		case <-m.asked:
			asked = true
		case <-time.After(time.Until(next)):
			asked = false
		}
	}
}

func (s *socket) open() error {
	// Given a group's address, Go binds the port so that other programs can share it.
	conn, err := net.ListenUDP(s.network, s.group)
	if err != nil {
		return fmt.Errorf("open the mDNS port: %w", err)
	}
	// Looping back lets two nodes on one machine hear each other; 255 hops is RFC 6762, 11.
	if s.network == "udp4" {
		p := ipv4.NewPacketConn(conn)
		s.options, err = p, errors.Join(p.SetMulticastLoopback(true), p.SetMulticastTTL(255))
	} else {
		p := ipv6.NewPacketConn(conn)
		s.options, err = p, errors.Join(p.SetMulticastLoopback(true), p.SetMulticastHopLimit(255))
	}
	if err != nil {
		conn.Close()
		return fmt.Errorf("set up the mDNS port: %w", err)
	}
	s.conn, s.joined = conn, map[int]*membership{}
	return nil
}

// follow joins the group on new interfaces and leaves it on those that are gone. An
// interface whose addresses changed may be another network, and so counts as both.
func (s *socket) follow(interfaces Interfaces) (failure error) {
	for index, member := range s.joined {
		if !slices.ContainsFunc(interfaces, func(i Interface) bool {
			return i.Index == index && slices.Equal(i.Prefixes, member.iface.Prefixes)
		}) {
			_ = s.options.LeaveGroup(&member.iface.Interface, s.group) // fails if the interface is gone
			delete(s.joined, index)
		}
	}
	for _, iface := range interfaces {
		// Linux carries multicast on the loopback interface without saying so.
		if s.joined[iface.Index] != nil || iface.Flags&(net.FlagMulticast|net.FlagLoopback) == 0 ||
			!slices.ContainsFunc(iface.Prefixes, func(p netip.Prefix) bool { return p.Addr().Is4() == (s.network == "udp4") }) {
			continue
		}
		if err := s.options.JoinGroup(&iface.Interface, s.group); err != nil {
			failure = fmt.Errorf("join the mDNS group on %s: %w", iface.Name, err)
			continue
		}
		s.joined[iface.Index] = &membership{iface: iface}
	}
	return failure
}

// speak sends what is due on one interface, and returns when more will be.
func (m *MDNS) speak(s *socket, member *membership, asked bool) time.Time {
	if soonest := member.last.Add(answerInterval); asked && soonest.Before(member.due) {
		member.due = soonest
	}
	send := func(packet []byte, err error) {
		if err == nil && s.options.SetMulticastInterface(&member.iface.Interface) == nil {
			// Any other error is no worse than a packet lost on the air.
			_, err = s.conn.WriteToUDP(packet, s.group)
			member.denied = isDenial(runtime.GOOS, s.network, member.iface.Flags, err)
		}
	}
	now := time.Now()
	if member.questions < questions && !now.Before(member.questionDue) {
		send(question(m.service))
		member.questionDue, member.due = now.Add(firstInterval<<member.questions), now
		member.questions++
	}
	if !now.Before(member.due) {
		if addrs := (Interfaces{member.iface}).Addrs(m.Listeners()); len(addrs) > 0 {
			send(announcement(m.service, peer.AddrInfo{ID: m.ID, Addrs: addrs}))
		}
		member.last, member.due = now, now.Add(announceInterval)
	}
	if member.denied { // start over, so that rooms appear as soon as the player allows it
		member.questions, member.questionDue = 0, member.last.Add(scanInterval)
	}
	if member.questions < questions && member.questionDue.Before(member.due) {
		return member.questionDue
	}
	return member.due
}

func (m *MDNS) read(conn *net.UDPConn) {
	packet := make([]byte, maxPacket)
	for {
		n, from, err := conn.ReadFromUDPAddrPort(packet)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			m.hear(packet[:n], from.Addr().Unmap().WithZone(""))
		}
	}
}

// hear believes only the LAN, and only about the LAN, so that no packet makes
// this node dial the internet or its own loopback ports.
func (m *MDNS) hear(packet []byte, from netip.Addr) {
	interfaces := m.Interfaces()
	if !interfaces.own(from) && !interfaces.Near(from) {
		return
	}
	asked, node := parse(m.service, packet)
	if asked {
		wake.Poke(m.asked)
	}
	node.Addrs = slices.DeleteFunc(node.Addrs, func(addr ma.Multiaddr) bool {
		ip := p2p.IP(addr)
		return !interfaces.Near(ip) || ip.IsLoopback() && !interfaces.own(from)
	})
	if node.ID != "" && node.ID != m.ID && len(node.Addrs) > 0 {
		m.Found(node, from)
	}
}
