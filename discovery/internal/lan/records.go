package lan

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

const (
	serviceType = "_nullmodem._udp.local."
	recordTTL   = 120 // seconds, as RFC 6762 advises for records that hold addresses

	// maxAddrs keeps an announcement within one packet of a 1,280-byte MTU.
	maxAddrs = 6
)

// serviceName is the DNS-SD subtype (RFC 6763, 7.1) of one app's nodes. It has
// no version, so that nodes of different versions meet and can say so.
func serviceName(app string) dnsmessage.Name {
	unversioned, _, _ := strings.Cut(app, "@")
	sum := sha256.Sum256([]byte(unversioned))
	return dnsmessage.MustNewName(fmt.Sprintf("_%x._sub.%s", sum[:8], serviceType))
}

func question(service dnsmessage.Name) ([]byte, error) {
	return (&dnsmessage.Message{
		Questions: []dnsmessage.Question{{Name: service, Type: dnsmessage.TypePTR, Class: dnsmessage.ClassINET}},
	}).Pack()
}

// announcement says where a node listens. Nodes read only the TXT record; the
// SRV and address records are for access points that drop a service without them.
func announcement(service dnsmessage.Name, node peer.AddrInfo) ([]byte, error) {
	sum := sha256.Sum256([]byte(node.ID))
	instance := dnsmessage.MustNewName(fmt.Sprintf("%x.%s", sum[:8], serviceType))
	machine := dnsmessage.MustNewName(fmt.Sprintf("%x.local.", sum[:8]))
	record := func(name dnsmessage.Name, body dnsmessage.ResourceBody) dnsmessage.Resource {
		header := dnsmessage.ResourceHeader{Name: name, Class: dnsmessage.ClassINET, TTL: recordTTL}
		return dnsmessage.Resource{Header: header, Body: body}
	}
	text := []string{"txtvers=1", "id=" + node.ID.String()}
	for i, addr := range node.Addrs[:min(len(node.Addrs), maxAddrs)] {
		text = append(text, fmt.Sprintf("addr%d=%s", i, addr))
	}
	first := node.Addrs[0]
	var port uint64
	if len(first) > 1 {
		port, _ = strconv.ParseUint(first[1].Value(), 10, 16)
	}
	var address dnsmessage.ResourceBody = &dnsmessage.AAAAResource{AAAA: p2p.IP(first).As16()}
	if ip := p2p.IP(first); ip.Is4() {
		address = &dnsmessage.AResource{A: ip.As4()}
	}
	return (&dnsmessage.Message{
		Header: dnsmessage.Header{Response: true, Authoritative: true},
		Answers: []dnsmessage.Resource{
			record(service, &dnsmessage.PTRResource{PTR: instance}),
			record(instance, &dnsmessage.TXTResource{TXT: text}),
			record(instance, &dnsmessage.SRVResource{Target: machine, Port: uint16(port)}),
			record(machine, address),
		},
	}).Pack()
}

// parse reports whether packet asks for the service, and the node that it
// announces, if any. Most packets on the port are printers' and televisions'.
func parse(service dnsmessage.Name, packet []byte) (asked bool, node peer.AddrInfo) {
	var p dnsmessage.Parser
	header, err := p.Start(packet)
	if err != nil {
		return false, node
	}
	for q, err := p.Question(); err == nil; q, err = p.Question() {
		if !header.Response && strings.EqualFold(q.Name.String(), service.String()) {
			return true, node
		}
	}
	var instance string
	for r, err := p.Answer(); err == nil && header.Response; r, err = p.Answer() {
		switch body := r.Body.(type) {
		case *dnsmessage.PTRResource:
			if r.Header.TTL > 0 && strings.EqualFold(r.Header.Name.String(), service.String()) {
				instance = body.PTR.String()
			}
		case *dnsmessage.TXTResource:
			if strings.EqualFold(r.Header.Name.String(), instance) {
				return false, parseText(body.TXT)
			}
		}
	}
	return false, node
}

func parseText(text []string) (node peer.AddrInfo) {
	for _, pair := range text {
		key, value, _ := strings.Cut(pair, "=")
		if key == "id" {
			node.ID, _ = peer.Decode(value)
		} else if strings.HasPrefix(key, "addr") && len(node.Addrs) < maxAddrs {
			if addr, err := ma.NewMultiaddr(value); err == nil {
				node.Addrs = append(node.Addrs, addr)
			}
		}
	}
	return node
}
