package node

import (
	"context"
	"slices"
	"sync"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
)

// A dhtSearch gathers the nodes that either DHT has under a topic, as they answer.
type dhtSearch struct {
	stop func()
	news chan struct{}
	told sync.Once // that routers are in the way

	mu    sync.Mutex
	peers []peer.AddrInfo
	errs  []error
}

// searchDHT searches until stop is called. While the internet is off, it finds nobody.
func (n *Node) searchDHT(ctx context.Context, topic internet.Topic) *dhtSearch {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	s := &dhtSearch{news: make(chan struct{}, 1), stop: func() { cancel(); group.Wait() }}
	group.Go(func() { n.internet.Search(ctx, topic, s.add) })
	if n.config.usesMainline() {
		group.Go(func() { n.mainline.Search(ctx, string(topic), s.add, s.fail) })
	}
	return s
}

func (s *dhtSearch) add(id peer.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.peers, func(p peer.AddrInfo) bool { return p.ID == id }) {
		s.peers = append(s.peers, peer.AddrInfo{ID: id})
		wake.Poke(s.news)
	}
}

func (s *dhtSearch) fail(errs []error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.errs = errs
}

// failures returns why each address in the Mainline DHT could not be reached, once all
// have been called and nobody has been found.
func (s *dhtSearch) failures() []error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.peers) > 0 {
		return nil
	}
	return s.errs
}

// untilNews returns a context that also ends when another node is found.
func (s *dhtSearch) untilNews(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() {
		select {
		case <-s.news:
			cancel()
		case <-ctx.Done():
		}
	})
	return ctx, func() { cancel(); group.Wait() }
}

func (s *dhtSearch) found() []peer.AddrInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.peers)
}
