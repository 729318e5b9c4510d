package mainline

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

const (
	// A search looks again after a quarter of the time that it has run, within these bounds.
	minSearchPause, maxSearchPause = time.Second, 30 * time.Second
	// A search has maxCalls under way.
	maxCalls = 4
	// maxCallsToOne IP address are made at once. It may have records from an older start.
	maxCallsToOne = 2
	// An address is called again at doubling intervals, up to this one.
	recallEvery = 2 * time.Minute
)

// A tally counts the DHT nodes that list each address under a key.
type tally map[netip.AddrPort]int

func (t tally) add(values []netip.AddrPort) {
	for _, at := range values {
		t[at]++
	}
}

// ranked puts last the addresses that only one node lists, since that node may have made
// them up. Within each group, the IP addresses that have been tried least come first.
func (t tally) ranked(tries func(netip.AddrPort) int) []netip.AddrPort {
	return slices.SortedFunc(maps.Keys(t), func(a, b netip.AddrPort) int {
		return cmp.Or(min(t[b], 2)-min(t[a], 2), tries(a)-tries(b), t[b]-t[a])
	})
}

// Search looks a topic up again and again until ctx ends, and calls whom it finds.
// It passes to met each peer that it reaches, maybe more than once. Anybody can announce
// anything, so being found proves nothing. Whenever every address that two nodes list
// has been called, and none has answered, it passes their errors to failed.
func (c *Client) Search(ctx context.Context, topic string, met func(peer.ID), failed func([]error)) {
	for ctx.Err() == nil {
		c.during(ctx, func(ctx context.Context, s *session) {
			f := &search{session: s, met: met, failed: failed, news: make(chan struct{}, 1), calls: map[netip.AddrPort]*outgoingCall{}}
			f.called, _ = lru.New[netip.AddrPort, *attempts](maxAddresses) // fails only for a size under 1
			f.tries, _ = lru.New[netip.AddrPort, int](maxAddresses)
			f.run(ctx, topic)
		})
		retry.Sleep(ctx, tick)
	}
}

type search struct {
	*session
	met    func(peer.ID)
	failed func([]error)
	news   chan struct{}

	found  tally // by the last lookup
	quorum int   // nodes that must list an address: two, unless that lookup had only one
	calls  map[netip.AddrPort]*outgoingCall
	called *lru.Cache[netip.AddrPort, *attempts]
	tries  *lru.Cache[netip.AddrPort, int] // by source
}

// attempts are the calls of one search to one address.
type attempts struct {
	pauses retry.Backoff
	err    error // of the last that ended, unless it met somebody
}

func (f *search) run(ctx context.Context, topic string) {
	heard, ended := make(chan []netip.AddrPort), make(chan []holder)
	var lookups sync.WaitGroup
	defer lookups.Wait()
	lookups.Go(func() {
		for began := time.Now(); ctx.Err() == nil; retry.Sleep(ctx, min(max(time.Since(began)/4, minSearchPause), maxSearchPause)) {
			holders := f.lookUp(ctx, foreground, f.topicKey(topic), func(values []netip.AddrPort) { send(ctx, heard, values) })
			send(ctx, ended, holders)
		}
	})
	for counted := (tally{}); ; {
		select {
		case values := <-heard:
			// A lookup's end waits for dead nodes, so one address that two nodes agree on is called sooner.
			counted.add(values)
			if len(f.calls) == 0 && f.called.Len() == 0 {
				f.callSome(counted, 2, 1)
			}
		case holders := <-ended:
			f.found, f.quorum, counted = counted, min(len(holders), 2), tally{}
			f.callSome(f.found, 1, maxCalls)
		case <-f.news:
			f.collect()
		case <-ctx.Done():
			return
		}
	}
}

func send[T any](ctx context.Context, c chan<- T, value T) {
	select {
	case c <- value:
	case <-ctx.Done():
	}
}

// callSome calls the best addresses that enough nodes list, until so many calls are under
// way. An address that only one node lists never takes the last place.
func (f *search) callSome(found tally, votes, most int) {
	own := f.address()
	if !own.IsValid() {
		return
	}
	tries := func(at netip.AddrPort) int {
		count, _ := f.tries.Peek(sourceOf(at))
		return count
	}
	for _, at := range found.ranked(tries) {
		a, _ := f.called.Get(at)
		switch {
		case len(f.calls) >= most || found[at] < votes || found[at] == 1 && len(f.calls) >= maxCalls-1:
			return
		case at == own || f.calls[at] != nil || a != nil && !a.pauses.Ready() || countAt(f.calls, at) == maxCallsToOne:
			continue
		}
		call := f.startCall(foreground, at, f.news)
		if call == nil {
			continue
		}
		if a == nil {
			f.called.Add(at, new(attempts))
		}
		f.calls[at] = call
		f.tries.Add(sourceOf(at), tries(at)+1)
	}
}

// countAt counts the keys that have the same source as an address.
func countAt[V any](all map[netip.AddrPort]V, at netip.AddrPort) (count int) {
	for other := range all {
		if sourceOf(other) == sourceOf(at) {
			count++
		}
	}
	return count
}

// collect passes on what the calls have come to, and starts others in place of those that have ended.
func (f *search) collect() {
	for at, shared := range f.calls {
		var call outgoingCall
		f.locked(func() { call = *shared })
		for _, id := range call.met {
			f.met(id)
		}
		if !call.done {
			continue
		}
		delete(f.calls, at)
		if a, ok := f.called.Get(at); ok {
			a.pauses.Next(recallEvery)
			a.err = call.err
			if len(call.met) > 0 {
				a.err = nil
			}
		}
	}
	if errs := f.failures(); len(errs) > 0 {
		f.failed(errs)
	}
	f.callSome(f.found, 1, maxCalls)
}

// failures returns the errors of all the addresses found, or none unless each has one.
// It passes over what a lone node lists, since some make up new addresses for every answer.
func (f *search) failures() (errs []error) {
	own := f.address()
	for at, votes := range f.found {
		a, _ := f.called.Peek(at)
		switch {
		case at == own || votes < f.quorum:
		case a == nil || a.err == nil:
			return nil
		default:
			errs = append(errs, a.err)
		}
	}
	return errs
}

// Meet announces this node under a topic once, and calls at most so many of the others
// that are there. Nobody is waiting for it, so it gives way to searches, and starts a
// call only while all meetings have fewer than atOnce. It does not wait for them to end.
func (c *Client) Meet(ctx context.Context, topic string, most, atOnce int) {
	c.during(ctx, func(ctx context.Context, s *session) {
		key, found := s.topicKey(topic), tally{}
		own := s.announce(ctx, background, key, s.lookUp(ctx, background, key, found.add))
		delete(found, own)
		sources := map[netip.AddrPort]int{}
		for _, at := range found.ranked(func(netip.AddrPort) int { return 0 }) {
			id, known := s.met.Peek(at)
			if sources[sourceOf(at)] == maxCallsToOne || known && s.config.Connected(id) {
				continue
			}
			if most == 0 || !own.IsValid() || !waitUntil(ctx, func() bool { return s.backgroundCalls() < atOnce }) {
				return
			}
			sources[sourceOf(at)]++
			if s.startCall(background, at, make(chan struct{})) != nil {
				most--
			}
		}
	})
}

func (s *session) backgroundCalls() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	count := 0
	for _, call := range s.calls {
		if call.priority == background {
			count++
		}
	}
	return count
}
