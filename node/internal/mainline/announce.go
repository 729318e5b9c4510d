package mainline

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/anacrolix/dht/v2/krpc"

	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// announceEvery is half of the 30 minutes for which some nodes keep a record.
const announceEvery = 15 * time.Minute

type announcement struct {
	as      netip.AddrPort // the address that was last stored
	at      time.Time
	retries retry.Backoff
}

// Announce replaces the topics under which this node is found, the most urgent first.
// It does not wait. Each is announced again when the node's address changes. With
// urgent, a player expects calls, and the inbox is polled more often.
func (c *Client) Announce(topics []string, urgent bool) {
	c.locked(func() { c.topics, c.urgent = topics, urgent })
}

// Announced reports whether the DHT has this node's present address under a topic.
func (c *Client) Announced(topic string) (stored bool) {
	c.locked(func() {
		if s := c.session; s != nil && s.announced[topic] != nil {
			a := s.announced[topic]
			stored = a.as.IsValid() && a.as == s.inbox && time.Since(a.at) < 2*announceEvery
		}
	})
	return stored
}

// keepAnnounced announces one topic at a time.
func (s *session) keepAnnounced() {
	for range retry.Every(s.ctx, tick) {
		topic, a := s.nextTopic()
		if a == nil {
			continue
		}
		key := s.topicKey(topic)
		as := s.announce(s.ctx, foreground, key, s.lookUp(s.ctx, foreground, key, nil))
		s.locked(func() {
			if as.IsValid() {
				a.as, a.at = as, time.Now()
			}
			if time.Since(a.retries.Due) > time.Minute {
				a.retries.Reset() // only failures, and an address that keeps changing, are held back
			}
			a.retries.Next(time.Minute)
		})
	}
}

func (s *session) nextTopic() (string, *announcement) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.announced, func(topic string, _ *announcement) bool { return !slices.Contains(s.topics, topic) })
	for _, topic := range s.topics {
		if s.announced[topic] == nil {
			s.announced[topic] = new(announcement)
		}
		a := s.announced[topic]
		if a.retries.Ready() && s.nodes.Len() > 0 && (a.as != s.inbox || time.Since(a.at) > announceEvery) {
			return topic, a
		}
	}
	return "", nil
}

// announce stores this node's address at a key's holders, once its inbox is open. It
// returns that address, or zero if no holder took it.
func (s *session) announce(ctx context.Context, p priority, key krpc.ID, holders []holder) (as netip.AddrPort) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	open := func() bool {
		s.locked(func() { as = s.inbox })
		return as.IsValid()
	}
	if len(holders) == 0 || !waitUntil(ctx, open) {
		return netip.AddrPort{}
	}
	stored := atEach(holders, func(h holder) bool { return s.store(ctx, p, h, key, as.Port()) })
	if stored == 0 {
		return netip.AddrPort{}
	}
	return as
}
