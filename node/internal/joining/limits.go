package joining

import (
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// Only wrong guesses count. Each allowance refills faster than the one before,
// so one peer cannot use up its origin's, nor one origin its relay's, nor one machine,
// even as a relay that makes origins up, the room's.
const (
	peerGuesses, peerGuessEvery     = 5, 20 * time.Second
	originGuesses, originGuessEvery = 15, 8 * time.Second
	relayGuesses, relayGuessEvery   = 20, 4 * time.Second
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

type visitor struct {
	peer   peer.ID
	origin Origin
	friend bool
}

// relay is the origin that a visitor shares with all who come through its relay.
func (v visitor) relay() Origin { return Origin{block: v.origin.block, relayed: true} }

// An account names an allowance, by the fields that its table tells apart.
type account struct {
	room   uint64
	peer   peer.ID
	origin Origin
}

type limits struct {
	mu      sync.Mutex
	bytes   allowances
	peers   allowances
	origins allowances
	relays  allowances
	relayed allowances // bytes
	rooms   allowances
	proved  *simplelru.LRU[account, struct{}]
}

type allowances func(account) *rate.Limiter

func newLimits() *limits {
	each := func(refill rate.Limit, burst int) allowances {
		return p2p.Allowances[account](maxTracked, func() *rate.Limiter { return rate.NewLimiter(refill, burst) })
	}
	proved, _ := simplelru.NewLRU[account, struct{}](maxTracked, nil) // fails only for a size under 1
	return &limits{
		bytes:   each(originBytesPerSecond, originBytes),
		peers:   each(rate.Every(peerGuessEvery), peerGuesses),
		origins: each(rate.Every(originGuessEvery), originGuesses),
		relays:  each(rate.Every(relayGuessEvery), relayGuesses),
		relayed: each(2*originBytesPerSecond, 2*originBytes),
		rooms:   each(rate.Every(roomGuessEvery), roomGuesses),
		proved:  proved,
	}
}

func (l *limits) spend(v visitor, bytes int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if v.friend {
		return l.bytes(account{peer: v.peer}).AllowN(now, bytes)
	}
	return l.bytes(account{origin: v.origin}).AllowN(now, bytes) &&
		(!v.origin.relayed || l.relayed(account{origin: v.relay()}).AllowN(now, bytes))
}

// charged returns the allowances that a visitor's guesses come out of. A friend, or
// a peer that has been let in before, answers only for itself.
func (l *limits) charged(v visitor, room uint64) []*rate.Limiter {
	self := account{room: room, peer: v.peer}
	charged := []*rate.Limiter{l.peers(self)}
	if v.friend || l.proved.Contains(self) {
		return charged
	}
	if v.origin.relayed {
		charged = append(charged, l.relays(account{room: room, origin: v.relay()}))
	}
	return append(charged, l.origins(account{room: room, origin: v.origin}), l.rooms(account{room: room}))
}

func spent(allowance *rate.Limiter) bool { return allowance.Tokens() < 1 }

func (l *limits) mayGuess(v visitor, room uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !slices.ContainsFunc(l.charged(v, room), spent)
}

// judge gives the verdict on a guess, or withholds it from a visitor that has none left.
func (l *limits) judge(v visitor, room uint64, right bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	charged := l.charged(v, room)
	if slices.ContainsFunc(charged, spent) {
		return ErrTooManyAttempts
	}
	if right {
		l.proved.Add(account{room: room, peer: v.peer}, struct{}{})
		return nil
	}
	for _, allowance := range charged {
		allowance.Allow()
	}
	return ErrWrongPassword
}
