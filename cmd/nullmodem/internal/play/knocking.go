package play

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/node"
)

// enter joins a room, which gets answerFor to admit this node, or longer if a person
// there has to answer a knock first.
func (c *Config) enter(ctx context.Context, n *node.Node, listing node.Listing, entrance node.Entrance) (*node.Room, error) {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	joining, giveUp := context.WithCancel(ctx)
	defer giveUp()
	timeout := time.AfterFunc(answerFor, giveUp)
	defer timeout.Stop()
	knocking := make(chan struct{}, 1)
	entrance.Knocking = knocking
	watcher.Go(func() {
		select {
		case <-knocking:
			timeout.Reset(node.KnockFor + answerFor)
			c.report(Event{Kind: Knocking})
		case <-joining.Done():
		}
	})
	room, err := n.Join(joining, listing, entrance)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return nil, fmt.Errorf("the room has stopped answering: %w", context.DeadlineExceeded)
	}
	return room, err
}
