package mainline

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anacrolix/dht/v2/krpc"
	"github.com/anacrolix/dht/v2/traversal"
	"github.com/anacrolix/dht/v2/types"
)

const (
	lookupTimeout = 20 * time.Second
	// A lookup has queriesAtOnce open, since many nodes are dead, and sends maxQueries in all.
	queriesAtOnce, maxQueries = 6, 100
	// A record is stored at holdersPerKey nodes. Anybody can choose an ID beside a key, so
	// half of them are nodes whose IDs follow from their IP addresses, if there are any.
	holdersPerKey = 8
	// A lookup ends when it has the closest secureNodes of that kind.
	secureNodes = 6
	maxToken    = 64 // bytes. A query that holds one must stay small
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
// It passes each answer's values to heard, if that is set, one answer at a time.
func (s *session) lookUp(ctx context.Context, p priority, key krpc.ID, heard func([]netip.AddrPort)) []holder {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var starts []krpc.NodeInfo
	waitUntil(ctx, func() bool {
		for _, addr := range s.nodes.Keys() {
			node, _ := s.nodes.Peek(addr)
			starts = append(starts, krpc.NodeInfo{ID: node.id, Addr: krpc.NodeAddr{IP: addr.Addr().AsSlice(), Port: int(addr.Port())}})
		}
		return len(starts) > 0
	})

	var mu sync.Mutex
	var answered []holder
	asked := map[netip.AddrPort]bool{} // by network, since one machine can pose as many nodes
	begun := make(chan struct{})
	begin := sync.OnceFunc(func() { close(begun) })
	query := func(_ context.Context, node krpc.NodeAddr) traversal.QueryResult {
		begin()
		at := addrOf(node)
		mu.Lock()
		skip := asked[networkOf(at)] || len(asked) == maxQueries
		if !skip {
			asked[networkOf(at)] = true
		}
		mu.Unlock()
		if skip {
			return traversal.QueryResult{}
		}
		h, answer, err := s.getPeers(ctx, p, at, key)
		if err != nil {
			return traversal.QueryResult{}
		}
		mu.Lock()
		defer mu.Unlock()
		answered = append(answered, h)
		if heard != nil {
			heard(h.values)
		}
		return traversal.QueryResult{ResponseFrom: &krpc.NodeInfo{ID: h.id, Addr: node}, ClosestData: h.secure(), Nodes: s.referrals(answer)}
	}
	walk := traversal.Start(traversal.OperationInput{
		Target: key, Alpha: queriesAtOnce, K: secureNodes, DoQuery: query, DataFilter: func(secure any) bool { return secure == true },
	})
	walk.AddNodes(types.AddrMaybeIdSliceFromNodeInfoSlice(starts))
	select {
	case <-begun: // until then, the walk counts as stalled
		<-walk.Stalled()
	case <-ctx.Done():
	}
	walk.Stop()
	<-walk.Stopped()
	return chooseHolders(key, answered)
}

func chooseHolders(key krpc.ID, answered []holder) (holders []holder) {
	slices.SortFunc(answered, func(a, b holder) int {
		return a.id.Int160().Distance(key.Int160()).Cmp(b.id.Int160().Distance(key.Int160()))
	})
	reserved := 0
	for _, h := range answered {
		if h.secure() && reserved < holdersPerKey/2 {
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
