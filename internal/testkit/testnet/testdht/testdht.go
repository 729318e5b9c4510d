// Package testdht is a Mainline DHT for tests. Its nodes all know each other, and
// nobody else. They store addresses (BEP 5) and signed items (BEP 44) as libtorrent does.
package testdht

import (
	"crypto/sha1"
	"fmt"
	"hash/crc32"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anacrolix/dht/v2/bep44"
	"github.com/anacrolix/dht/v2/krpc"
	"github.com/anacrolix/torrent/bencode"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

const (
	// KeepFor is how long a node keeps an address.
	KeepFor = 30 * time.Minute
	// maxValues are in one answer.
	maxValues = 100
)

// A DHT is a set of nodes, which serve until the test ends.
type DHT struct {
	Nodes []*Node

	mu sync.Mutex // guards all the nodes
}

// A Node is one server of a DHT.
type Node struct {
	Addr netip.AddrPort
	ID   krpc.ID

	dht     *DHT
	conn    net.PacketConn
	records map[krpc.ID]map[netip.AddrPort]time.Time
	items   map[krpc.ID]*bep44.Item
	tamper  func(query krpc.Msg, answer *krpc.Msg) bool
}

// OnLoopback starts a DHT of so many nodes on 127.0.0.1.
func OnLoopback(t testing.TB, count int) *DHT {
	t.Helper()
	var conns []net.PacketConn
	for range count {
		conn, err := net.ListenPacket("udp4", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		conns = append(conns, conn)
	}
	return Serve(t, conns)
}

// On starts a DHT of so many nodes, each on a new server of a test internet.
func On(t testing.TB, in *testnet.Internet, count int) *DHT {
	t.Helper()
	var conns []net.PacketConn
	for range count {
		var conn net.PacketConn
		var err error
		h := in.Server()
		h.Do(func() { conn, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(h.Addr(), 6881))) })
		if err != nil {
			t.Fatal(err)
		}
		conns = append(conns, conn)
	}
	return Serve(t, conns)
}

// Serve starts a DHT with a node on each connection. The IDs follow from the addresses.
func Serve(t testing.TB, conns []net.PacketConn) *DHT {
	d := new(DHT)
	for _, conn := range conns {
		at := netip.MustParseAddrPort(conn.LocalAddr().String())
		d.Nodes = append(d.Nodes, &Node{
			Addr: at, ID: secureID(at), dht: d, conn: conn,
			records: map[krpc.ID]map[netip.AddrPort]time.Time{}, items: map[krpc.ID]*bep44.Item{},
		})
	}
	var serving sync.WaitGroup
	for _, n := range d.Nodes {
		serving.Go(n.serve)
	}
	t.Cleanup(func() {
		for _, n := range d.Nodes {
			n.Stop()
		}
		serving.Wait()
	})
	return d
}

// secureID returns an ID that BEP 42 allows at an address.
func secureID(at netip.AddrPort) krpc.ID {
	id, ip := sha1.Sum([]byte(at.String())), at.Addr().As4()
	if !at.Addr().IsLoopback() {
		sum := crc32.Checksum([]byte{ip[0]&3 | id[19]<<5, ip[1] & 0xf, ip[2] & 0x3f, ip[3]}, crc32.MakeTable(crc32.Castagnoli))
		id[0], id[1], id[2] = byte(sum>>24), byte(sum>>16), byte(sum>>8)
	}
	return id
}

// Routers returns the first node's address, as a node's config takes it.
func (d *DHT) Routers() []string { return []string{d.Nodes[0].Addr.String()} }

// Stop kills the node. The others still refer to it.
func (n *Node) Stop() { n.conn.Close() }

// Tamper has a function see each query, and change the answer. If it returns false, none is sent.
func (n *Node) Tamper(tamper func(query krpc.Msg, answer *krpc.Msg) bool) {
	n.dht.mu.Lock()
	defer n.dht.mu.Unlock()
	n.tamper = tamper
}

// Plant stores an address under a key at every node, as if somebody there had announced it.
func (d *DHT) Plant(key krpc.ID, at netip.AddrPort) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, n := range d.Nodes {
		n.add(key, at)
	}
}

func (n *Node) add(key krpc.ID, at netip.AddrPort) {
	if n.records[key] == nil {
		n.records[key] = map[netip.AddrPort]time.Time{}
	}
	n.records[key][at] = time.Now()
}

// Compact converts an address to the form that messages have.
func Compact(at netip.AddrPort) krpc.NodeAddr {
	return krpc.NodeAddr{IP: at.Addr().AsSlice(), Port: int(at.Port())}
}

func (n *Node) serve() {
	packet := make([]byte, 1500)
	for {
		size, sender, err := n.conn.ReadFrom(packet)
		if err != nil {
			return
		}
		var query krpc.Msg
		if bencode.Unmarshal(packet[:size], &query) != nil || query.A == nil {
			continue
		}
		n.dht.mu.Lock()
		answer := n.answer(query, netip.MustParseAddrPort(sender.String()))
		send := n.tamper == nil || n.tamper(query, &answer)
		n.dht.mu.Unlock()
		if send {
			_, _ = n.conn.WriteTo(bencode.MustMarshal(answer), sender) // as good as lost
		}
	}
}

func (n *Node) answer(query krpc.Msg, from netip.AddrPort) krpc.Msg {
	args, r := query.A, &krpc.Return{ID: n.ID}
	refusal := krpc.Msg{T: query.T, Y: krpc.YError, E: &krpc.Error{Code: krpc.ErrorCodeProtocolError, Msg: "refused"}}
	token := func(key krpc.ID) *string {
		sum := sha1.Sum(fmt.Append(nil, n.ID, key, from.Addr()))
		return new(string(sum[:4]))
	}
	switch query.Q {
	case "find_node":
		r.Nodes = n.closest(args.Target)
	case "get_peers":
		r.Nodes, r.Token = n.closest(args.InfoHash), token(args.InfoHash)
		for at, stored := range n.records[args.InfoHash] {
			if time.Since(stored) < KeepFor && len(r.Values) < maxValues {
				r.Values = append(r.Values, Compact(at))
			}
		}
	case "announce_peer":
		if args.Token != *token(args.InfoHash) || args.Port == nil {
			return refusal
		}
		n.add(args.InfoHash, netip.AddrPortFrom(from.Addr(), uint16(*args.Port)))
	case "get":
		r.Nodes, r.Token = n.closest(args.Target), token(args.Target)
		if item := n.items[args.Target]; item != nil {
			r.V, r.K, r.Sig, r.Seq = bencode.MustMarshal(item.V), item.K, item.Sig, &item.Seq
		}
	case "put":
		item := &bep44.Item{V: args.V, K: args.K, Sig: args.Sig, Seq: *args.Seq}
		old := n.items[item.Target()]
		if args.Token != *token(item.Target()) || bep44.Check(item) != nil || old != nil && bep44.CheckIncoming(old, item) != nil {
			return refusal
		}
		n.items[item.Target()] = item
	}
	return krpc.Msg{T: query.T, Y: krpc.YResponse, R: r, IP: Compact(from)}
}

func (n *Node) closest(key krpc.ID) (nodes []krpc.NodeInfo) {
	for _, other := range n.dht.Nodes {
		if other != n {
			nodes = append(nodes, krpc.NodeInfo{ID: other.ID, Addr: Compact(other.Addr)})
		}
	}
	slices.SortFunc(nodes, func(a, b krpc.NodeInfo) int {
		return a.ID.Int160().Distance(key.Int160()).Cmp(b.ID.Int160().Distance(key.Int160()))
	})
	return nodes[:min(len(nodes), 8)]
}
