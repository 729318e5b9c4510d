package page

import (
	"context"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/protocol/ping"

	"github.com/nullmodem-net/nullmodem/internal/nodeparts"
)

const (
	pingEvery = time.Second
	// maxPings is how many rooms are timed in one round.
	maxPings = 32
)

// timeRooms times the listed rooms while a page shows them. It dials nobody.
func (s *Server) timeRooms() {
	parts := nodeparts.Of(s.config.Node)
	for s.ctx.Err() == nil {
		round, cancel := context.WithTimeout(network.WithNoDial(s.ctx, "ping"), pingEvery)
		var group sync.WaitGroup
		if a, _ := s.activity(); a == nil && s.tabs.count() > 0 {
			rooms := parts.Discovery.Rooms()
			for _, room := range rooms[:min(len(rooms), maxPings)] {
				group.Go(func() {
					once, cancel := context.WithCancel(round)
					defer cancel()
					<-ping.Ping(once, parts.Mesh.Host(), room.Peers[0].ID) // which notes the trip in the peerstore
				})
			}
		}
		<-round.Done()
		cancel()
		group.Wait()
	}
}
