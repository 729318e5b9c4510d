package mainline

import (
	"context"
	"crypto/ed25519"
	"net/netip"
	"sync"
	"time"

	"github.com/anacrolix/dht/v2/bep44"
	"github.com/anacrolix/dht/v2/krpc"
	"github.com/anacrolix/torrent/bencode"
	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	maxCardAddrs             = 6
	maxAddrBytes, maxIDBytes = 128, 64
)

// A card says how else a node can be reached. Anybody who knows the node's address can
// replace its card, so a call never depends on one.

func encodeCard(card peer.AddrInfo) []byte {
	var w wire.Writer
	w.Bytes([]byte(card.ID))
	count := 0
	for _, addr := range card.Addrs {
		if count < maxCardAddrs && len(addr.Bytes()) <= maxAddrBytes {
			w.Bytes(addr.Bytes())
			count++
		}
	}
	return w
}

// decodeCard returns an empty card for one that is malformed.
func decodeCard(data []byte) peer.AddrInfo {
	r := wire.NewReader(data)
	id, err := peer.IDFromBytes(r.Bytes(maxIDBytes))
	card := peer.AddrInfo{ID: id}
	for err == nil && r.More() && len(card.Addrs) < maxCardAddrs {
		var addr ma.Multiaddr
		addr, err = ma.NewMultiaddrBytes(r.Bytes(maxAddrBytes))
		card.Addrs = append(card.Addrs, addr)
	}
	if err != nil || r.End() != nil {
		return peer.AddrInfo{}
	}
	return card
}

// cardKey signs the card of an address. BEP 44 demands a signature, but this one proves nothing.
func (c *Client) cardKey(at netip.AddrPort) ed25519.PrivateKey {
	seed := c.hash("card", at)
	return ed25519.NewKeyFromSeed(seed[:])
}

// inboxKey is also where the card is stored, so that one lookup finds both.
func (c *Client) inboxKey(at netip.AddrPort) krpc.ID {
	return bep44.MakeMutableTarget([32]byte(c.cardKey(at).Public().(ed25519.PublicKey)), nil)
}

func (s *session) storeCard(at netip.AddrPort, holders []holder, card string) {
	key, target, now := s.cardKey(at), s.inboxKey(at), time.Now().Unix()
	atEach(holders, func(h holder) bool {
		answer, err := s.ask(s.ctx, foreground, h.addr, "get", krpc.MsgArgs{Target: target})
		if err != nil || tokenOf(answer) == "" {
			return false
		}
		put := bep44.Put{V: card, Seq: now}
		if stored := answer.R.Seq; stored != nil {
			put.Seq = max(now, *stored+1)
		}
		put.Sign(key)
		_, err = s.ask(s.ctx, foreground, h.addr, "put", krpc.MsgArgs{
			Token: tokenOf(answer), K: [32]byte(key.Public().(ed25519.PublicKey)), V: put.V, Seq: &put.Seq, Sig: put.Sig,
		})
		return err == nil
	})
}

// fetchCard returns the newest card that the closest holders have, or an empty one.
func (s *session) fetchCard(ctx context.Context, at netip.AddrPort, holders []holder) (card peer.AddrInfo) {
	var mu sync.Mutex
	var newest int64
	target := s.inboxKey(at)
	atEach(holders[:min(len(holders), holdersPerKey/2)], func(h holder) bool {
		answer, err := s.ask(ctx, foreground, h.addr, "get", krpc.MsgArgs{Target: target})
		var data []byte
		// The decoder has checked that V is one whole value, so a string's length is true.
		if err != nil || answer.R.Seq == nil || len(answer.R.V) == 0 || answer.R.V[0] > '9' || bencode.Unmarshal(answer.R.V, &data) != nil {
			return false
		}
		mu.Lock()
		defer mu.Unlock()
		if found := decodeCard(data); found.ID != "" && *answer.R.Seq > newest {
			card, newest = found, *answer.R.Seq
		}
		return true
	})
	return card
}
