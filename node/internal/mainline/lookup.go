package mainline

import (
	"cmp"
	"context"
	"encoding/binary"
	"hash/crc32"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anacrolix/dht/v2/krpc"
)

const (
	lookupTimeout = 20 * time.Second
	// A lookup has queriesAtOnce open, since many nodes are dead, and sends maxQueries in all.
	queriesAtOnce, maxQueries = 6, 100
	// A record is stored at holdersPerKey nodes. Anybody can choose an ID beside a key, so
	// secureHolders of them have IDs that follow from their IP addresses, if there are such.
	holdersPerKey, secureHolders = 8, 4
	maxToken                     = 64 // bytes. A query that holds one must stay small
)

// A holder is a node close to a key, as it answered.
type holder struct {
	addr   netip.AddrPort
	id     krpc.ID
	token  string // lets this node add to the key
	values []netip.AddrPort
	seen   netip.AddrPort // where it saw this node
}

// getPeers asks one node for a key's values, and for nodes that are closer to it.
func (s *session) getPeers(ctx context.Context, p priority, at netip.AddrPort, key krpc.ID) (h holder, answer krpc.Msg, err error) {
	if answer, err = s.ask(ctx, p, at, "get_peers", krpc.MsgArgs{InfoHash: key}); err != nil {
		return h, answer, err
	}
	h = holder{addr: at, id: answer.R.ID, token: tokenOf(answer), seen: addrOf(answer.IP)}
	for _, value := range answer.R.Values {
		if addr := addrOf(value); s.usable(addr) && !slices.Contains(h.values, addr) {
			h.values = append(h.values, addr)
		}
	}
	return h, answer, nil
}

func tokenOf(answer krpc.Msg) string {
	if token := answer.R.Token; token != nil && len(*token) <= maxToken {
		return *token
	}
	return ""
}

// store adds this node's IP address, with a port, to a key at one holder.
func (s *session) store(ctx context.Context, p priority, h holder, key krpc.ID, port uint16) bool {
	if h.token == "" {
		return false
	}
	_, err := s.ask(ctx, p, h.addr, "announce_peer", krpc.MsgArgs{InfoHash: key, Token: h.token, Port: new(int(port))})
	return err == nil
}

// atEach calls do for all holders at once, and counts the successes.
func atEach(holders []holder, do func(holder) bool) int {
	var group sync.WaitGroup
	var count atomic.Int32
	for _, h := range holders {
		group.Go(func() {
			if do(h) {
				count.Add(1)
			}
		})
	}
	group.Wait()
	return int(count.Load())
}

// lookUp walks the DHT towards a key, and returns the key's holders, the closest first.
// It passes each answer's values to heard, if that is set.
//
// The library's package traversal cannot be shipped: it imports anacrolix/sync v0.4.0, which has no licence.
func (s *session) lookUp(ctx context.Context, p priority, key krpc.ID, heard func([]netip.AddrPort)) []holder {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	w := walk{key: key, asked: map[netip.AddrPort]bool{}}
	waitUntil(ctx, func() bool {
		for _, addr := range s.nodes.Keys() {
			node, _ := s.nodes.Peek(addr)
			w.unasked = w.insert(w.unasked, holder{addr: addr, id: node.id})
		}
		return len(w.unasked) > 0
	})
	type outcome struct {
		holder
		answer krpc.Msg
		err    error
	}
	outcomes := make(chan outcome)
	for open := 0; ; open-- {
		for ; open < queriesAtOnce && ctx.Err() == nil; open++ {
			at, ok := w.next()
			if !ok {
				break
			}
			go func() {
				h, answer, err := s.getPeers(ctx, p, at, key)
				outcomes <- outcome{h, answer, err}
			}()
		}
		if open == 0 {
			return chooseHolders(w.answered)
		}
		o := <-outcomes
		if o.err != nil {
			continue
		}
		w.answered = w.insert(w.answered, o.holder)
		for _, node := range s.referrals(o.answer) {
			w.unasked = w.insert(w.unasked, holder{addr: addrOf(node.Addr), id: node.ID})
		}
		if heard != nil {
			heard(o.values)
		}
	}
}

// A walk is the state of one lookup. Its lists have the closest node first.
type walk struct {
	key               krpc.ID
	unasked, answered []holder
	asked             map[netip.AddrPort]bool // by network, since one machine can pose as many nodes
}

func (w *walk) byDistance(a, b holder) int {
	for i, k := range w.key {
		if a.id[i] != b.id[i] {
			return cmp.Compare(a.id[i]^k, b.id[i]^k)
		}
	}
	return 0
}

func (w *walk) insert(list []holder, h holder) []holder {
	i, _ := slices.BinarySearchFunc(list, h, w.byDistance)
	return slices.Insert(list, i, h)
}

// next takes the closest node that has not been asked, unless enough closer ones have answered.
func (w *walk) next() (_ netip.AddrPort, ok bool) {
	for len(w.unasked) > 0 && w.asked[networkOf(w.unasked[0].addr)] {
		w.unasked = w.unasked[1:]
	}
	if len(w.unasked) == 0 || len(w.asked) == maxQueries {
		return netip.AddrPort{}, false
	}
	closest, closer, secure := w.unasked[0], 0, 0
	for ; closer < len(w.answered) && w.byDistance(w.answered[closer], closest) < 0; closer++ {
		if w.answered[closer].secure() {
			secure++
		}
	}
	if closer >= holdersPerKey && secure >= secureHolders {
		return netip.AddrPort{}, false
	}
	w.asked[networkOf(closest.addr)] = true
	return closest.addr, true
}

// chooseHolders takes nodes in order of distance, but keeps places for secure ones.
func chooseHolders(answered []holder) (holders []holder) {
	reserved := 0
	for _, h := range answered {
		if h.secure() && reserved < secureHolders {
			reserved++
		}
	}
	for _, h := range answered {
		switch {
		case h.secure() && reserved > 0:
			reserved--
		case len(holders)+reserved == holdersPerKey:
			continue
		}
		holders = append(holders, h)
	}
	return holders
}

// secure reports whether the holder's ID begins with 21 bits of a checksum of its IP
// address, as BEP 42 asks of a node on the internet.
func (h holder) secure() bool {
	ip := h.addr.Addr().As4()
	masked := binary.BigEndian.Uint32(ip[:])&0x030f3fff | uint32(h.id[19])<<29
	sum := crc32.Checksum(binary.BigEndian.AppendUint32(nil, masked), crc32.MakeTable(crc32.Castagnoli))
	return sum>>11 == binary.BigEndian.Uint32(h.id[:])>>11 || !isPublic(h.addr.Addr())
}
