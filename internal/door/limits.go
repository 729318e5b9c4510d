package door

import (
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
	"golang.org/x/time/rate"
)

// Only wrong guesses count. Each allowance refills faster than the one before,
// so one peer cannot use up its address's, nor one address the room's.
const (
	peerGuesses, peerGuessEvery     = 5, 20 * time.Second
	originGuesses, originGuessEvery = 15, 8 * time.Second
	roomGuesses, roomGuessEvery     = 40, 2 * time.Second
)

// Answers share an uplink with a game. The burst, in bytes, lets 64 nodes behind
// one address each ask twice for the largest details.
const (
	originBytesPerSecond = 256 << 10
	originBytes          = 2 * 64 * MaxDetails
	requestCost          = 8 << 10 // stands for the work of a key exchange
)

// maxTracked bounds each table of allowances.
const maxTracked = 2048

// A visitor can change its peer ID for nothing, but not its origin.
type visitor struct {
	peer   peer.ID
	origin netip.Prefix
}

// origin is the address, or on the IPv6 internet the block that one subscriber gets.
func origin(addr ma.Multiaddr) netip.Prefix {
	raw, _ := manet.ToIP(addr) // relays known only by name share the zero Prefix
	ip, _ := netip.AddrFromSlice(raw)
	if ip = ip.Unmap(); ip.Is6() && manet.IsPublicAddr(addr) {
		return netip.PrefixFrom(ip, 56).Masked()
	}
	return netip.PrefixFrom(ip, ip.BitLen())
}

// An account names an allowance, by the fields that its table tells apart.
type account struct {
	room   uint64
	peer   peer.ID
	origin netip.Prefix
}

type limits struct {
	mu      sync.Mutex
	bytes   allowances
	peers   allowances
	origins allowances
	rooms   allowances
	proved  *simplelru.LRU[account, struct{}]
}

type allowances struct {
	refill rate.Limit
	burst  int
	recent *simplelru.LRU[account, *rate.Limiter]
}

func newTable[V any]() *simplelru.LRU[account, V] {
	table, _ := simplelru.NewLRU[account, V](maxTracked, nil) // fails only for a size under 1
	return table
}

func newLimits() *limits {
	each := func(refill rate.Limit, burst int) allowances {
		return allowances{refill, burst, newTable[*rate.Limiter]()}
	}
	return &limits{
		bytes:   each(originBytesPerSecond, originBytes),
		peers:   each(rate.Every(peerGuessEvery), peerGuesses),
		origins: each(rate.Every(originGuessEvery), originGuesses),
		rooms:   each(rate.Every(roomGuessEvery), roomGuesses),
		proved:  newTable[struct{}](),
	}
}

func (a allowances) of(who account) *rate.Limiter {
	limiter, ok := a.recent.Get(who)
	if !ok {
		limiter = rate.NewLimiter(a.refill, a.burst)
		a.recent.Add(who, limiter)
	}
	return limiter
}

func (l *limits) spend(v visitor, bytes int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bytes.of(account{origin: v.origin}).AllowN(time.Now(), bytes)
}

// judge gives the verdict on a guess, or withholds it from a visitor that has
// none left. A peer that has been let in before answers only for itself.
func (l *limits) judge(v visitor, room uint64, right bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	self := account{room: room, peer: v.peer}
	charged := []*rate.Limiter{l.peers.of(self)}
	if !l.proved.Contains(self) {
		charged = append(charged, l.origins.of(account{room: room, origin: v.origin}), l.rooms.of(account{room: room}))
	}
	for _, allowance := range charged {
		if allowance.Tokens() < 1 {
			return ErrTooManyAttempts
		}
	}
	if right {
		l.proved.Add(self, struct{}{})
		return nil
	}
	for _, allowance := range charged {
		allowance.Allow()
	}
	return ErrWrongPassword
}
