package mainline

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/anacrolix/dht/v2/krpc"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

const (
	// One of the inbox's holders is asked at each poll, in turn. So each is asked
	// every 12 s while a player expects calls, and otherwise every 32 s.
	pollUrgentEvery, pollEvery = 1500 * time.Millisecond, 4 * time.Second
	// A holder is dropped after maxMisses polls in a row that it did not answer.
	maxMisses = 2
	// The holders are looked up again after refreshEvery, or once half are dropped.
	refreshEvery = 10 * time.Minute
	// surveyEvery is the shortest time between checks of a report that the address has changed.
	surveyEvery = 5 * time.Second

	// Calls that are answered at once, in all and from one IP address, and that one poll may begin.
	maxAnswers, maxAnswersToOne, answersPerPoll = 6, 2, 2
	// maxRings are remembered as dealt with.
	maxRings = 4096
)

// An inbox is polled for rings. A ring is a caller's IP address, with a number for the call as its port.
type inbox struct {
	*session
	at        netip.AddrPort
	holders   []holder // the next to be polled is first
	misses    map[netip.AddrPort]int
	refreshed time.Time
	enough    int // holders, below which they are looked up again
	surveyed  time.Time
	card      string // as last stored
	cardPause retry.Backoff

	rings     *lru.Cache[netip.AddrPort, bool]
	answering map[netip.AddrPort]bool // rings. Client.mu guards it
}

// keepInbox polls the inbox of this node's present address, and answers its callers.
func (s *session) keepInbox() {
	in := &inbox{session: s, answering: map[netip.AddrPort]bool{}}
	in.rings, _ = lru.New[netip.AddrPort, bool](maxRings) // fails only for a size under 1
	var polled time.Time
	var lookups retry.Backoff
	for range retry.Every(s.ctx, tick) {
		at := s.address()
		stale := at != in.at || len(in.holders) < in.enough || time.Since(in.refreshed) > refreshEvery
		switch {
		case at.IsValid() && stale && lookups.Ready() && s.nodes.Len() > 0:
			if time.Since(lookups.Due) > time.Minute {
				lookups.Reset()
			}
			lookups.Next(time.Minute)
			in.open(at)
		case len(in.holders) > 0 && time.Since(polled) >= in.pollPause():
			polled = time.Now()
			in.poll()
			in.keepCard()
		}
	}
}

func (in *inbox) pollPause() time.Duration {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.urgent {
		return pollUrgentEvery
	}
	return pollEvery
}

// open finds the holders of an address's inbox.
func (in *inbox) open(at netip.AddrPort) {
	holders := in.lookUp(in.ctx, foreground, in.inboxKey(at), nil)
	if len(holders) == 0 {
		return
	}
	if at != in.at {
		// These are from before this node announced the address, so their callers have given up.
		for _, h := range holders {
			for _, ring := range h.values {
				in.rings.Add(ring, true)
			}
		}
	}
	in.at, in.holders, in.enough, in.refreshed = at, holders, len(holders)/2+1, time.Now()
	in.misses, in.card = map[netip.AddrPort]int{}, ""
	in.cardPause.Reset()
	in.keepCard()
	in.locked(func() { in.inbox = at })
}

// keepCard stores this node's card if it has changed.
func (in *inbox) keepCard() {
	card := string(encodeCard(in.config.Card()))
	if card == in.card || !in.cardPause.Ready() {
		return
	}
	in.card = card
	in.cardPause.Next(time.Minute)
	at, holders := in.at, slices.Clone(in.holders)
	in.workers.Go(func() { in.storeCard(at, holders, card) })
}

func (in *inbox) poll() {
	next := in.holders[0]
	in.holders = in.holders[1:]
	h, _, err := in.getPeers(in.ctx, foreground, next.addr, in.inboxKey(in.at))
	if err != nil {
		in.misses[next.addr]++
		if in.misses[next.addr] < maxMisses {
			in.holders = append(in.holders, next)
		}
		return
	}
	delete(in.misses, next.addr)
	in.holders = append(in.holders, h)
	in.takeRings(h)
	// A symmetric router gives a holder another port whenever it has forgotten the last.
	if h.seen.Addr() != next.seen.Addr() || h.seen != next.seen && !Symmetric(in.at) {
		in.survey()
	}
}

// survey asks every holder where it sees this node, since one has seen it elsewhere.
func (in *inbox) survey() {
	if time.Since(in.surveyed) < surveyEvery {
		return
	}
	in.surveyed = time.Now()
	var asking sync.WaitGroup
	for i := range in.holders {
		h := &in.holders[i]
		asking.Go(func() {
			if answer, err := in.ask(in.ctx, foreground, h.addr, "ping", krpc.MsgArgs{}); err == nil {
				h.seen = addrOf(answer.IP)
			}
		})
	}
	asking.Wait()
}

// takeRings answers the new rings that a holder lists. Those for which there is no
// time now are left for the next poll.
func (in *inbox) takeRings(from holder) {
	begun := 0
	for _, ring := range from.values {
		_, old := in.rings.Get(ring)
		if old || begun == answersPerPoll || in.busy(ring) {
			continue
		}
		in.rings.Add(ring, true)
		allowed := in.callsBy.of(ring).Allow()
		if !allowed {
			continue
		}
		begun++
		in.locked(func() { in.answering[ring] = true })
		// The holder that has the ring is the likeliest to have the caller's address.
		at, holders := in.at, append([]holder{from}, in.holders[:min(len(in.holders), 2)]...)
		in.workers.Go(func() {
			defer in.locked(func() { delete(in.answering, ring) })
			in.answer(at, ring, holders)
		})
	}
}

func (in *inbox) busy(ring netip.AddrPort) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return len(in.answering) >= maxAnswers || countAt(in.answering, ring) >= maxAnswersToOne
}

// answer finds the caller's port, and makes this side's half of the call.
func (s *session) answer(own, ring netip.AddrPort, holders []holder) {
	for _, h := range holders {
		h, _, _ := s.getPeers(s.ctx, foreground, h.addr, callerKey(s.inboxKey(own), ring.Port())) // a failure gives no values
		i := slices.IndexFunc(h.values, func(at netip.AddrPort) bool { return at.Addr() == ring.Addr() })
		if i < 0 {
			continue
		}
		caller := h.values[i]
		call := Call{Own: own, Theirs: caller, Nonce: s.nonce(own, ring.Port())}
		call.Card = func(ctx context.Context) peer.AddrInfo {
			return s.fetchCard(ctx, caller, s.lookUp(ctx, background, s.inboxKey(caller), nil))
		}
		if id, err := s.config.Connect(s.ctx, call, func(peer.ID) {}); err == nil {
			s.noteMet(caller, id)
		}
		return
	}
}
