package mainline

import (
	"net/netip"
	"slices"
	"time"
)

const (
	// The outside address is what most of the last maxReports nodes saw. So one liar changes nothing.
	maxReports = 8
	// A report is dropped when another is reportFor newer.
	reportFor = 2 * time.Minute
)

// A report says where one DHT node saw this node.
type report struct {
	by, seen netip.AddrPort
	at       time.Time
}

// reports has one from each network, the newest first.
type reports []report

func (rs reports) with(r report) reports {
	rs = slices.DeleteFunc(rs, func(old report) bool { return old.by == r.by || r.at.Sub(old.at) > reportFor })
	return slices.Insert(rs[:min(len(rs), maxReports-1)], 0, r)
}

// outside returns the address at which a socket with that port is seen, and whether
// its router is symmetric: whether most nodes see a port of their own.
func (rs reports) outside(ownPort uint16) (at netip.AddrPort, symmetric bool) {
	if len(rs) == 0 {
		return at, false
	}
	var ips []netip.Addr
	for _, r := range rs {
		ips = append(ips, r.seen.Addr())
	}
	ip, _ := commonest(ips)
	var ports []uint16
	for _, r := range rs {
		if r.seen.Addr() == ip {
			ports = append(ports, r.seen.Port())
		}
	}
	port, counts := commonest(ports)
	// A router that takes in unasked packets shows another port to whoever sent one.
	if counts[ownPort] > 1 {
		return netip.AddrPortFrom(ip, ownPort), false
	}
	return netip.AddrPortFrom(ip, port), len(counts) > 1 && 2*len(counts) > len(ports)
}

// commonest prefers the earlier in a tie.
func commonest[T comparable](values []T) (best T, counts map[T]int) {
	counts = map[T]int{}
	for _, v := range values {
		counts[v]++
	}
	return slices.MaxFunc(values, func(a, b T) int { return counts[a] - counts[b] }), counts
}

// firstRealPort is the lowest port that a record means as one. A lower one is the tag
// of a node behind a symmetric router.
const firstRealPort = 1024

// Symmetric reports whether an address from a record is behind a symmetric router, so
// that its port means nothing.
func Symmetric(record netip.AddrPort) bool { return record.Port() < firstRealPort }

func (s *session) outside() (at netip.AddrPort, symmetric bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.joined && len(s.reports) < enoughNodes {
		return at, false
	}
	return s.reports.outside(s.port)
}

// address returns this node's address as its records have it, or zero if it is not known yet.
func (s *session) address() netip.AddrPort {
	at, symmetric := s.outside()
	if !at.IsValid() {
		return at
	}
	for _, mapped := range s.config.Mapped() {
		if mapped.Addr() == at.Addr() { // else there is a second router
			at, symmetric = mapped, false
		}
	}
	if symmetric || at.Port() < firstRealPort {
		return netip.AddrPortFrom(at.Addr(), s.tag)
	}
	return at
}
