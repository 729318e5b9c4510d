package transport

import (
	"bufio"
	"context"
	"math/rand/v2"
	"net/netip"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	manet "github.com/multiformats/go-multiaddr/net"
	"github.com/multiformats/go-multistream"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/node/internal/punch"
	"github.com/nullmodem-net/nullmodem/wire"
)

// Two peers that a relay joins agree on a punch with one offer each. The lower ID asks.
// The other answers and begins at once, so it is the punch's caller.

const (
	punchProtocol protocol.ID = "/nullmodem/punch/1"

	maxOffer     = 32
	offerTimeout = 8 * time.Second
	// callerHeadStart lets the caller open its router, even when the relay is near.
	callerHeadStart = 50 * time.Millisecond
	// dialAfter is how long a punch has to itself. A dial could spoil a lax router's port.
	dialAfter = time.Second

	// Requests to punch from all strangers, each second.
	strangerPunchRate, strangerPunchBurst = 2, 32
)

// An offer is one side's part of a [punch.Meeting].
type offer struct {
	end  punch.End // zero without a public IPv4 address
	salt uint64
	// knows says that the sender knows the receiver. Many ports are tried only if both do.
	knows bool
}

func (o offer) encode() (w wire.Writer) {
	at, _ := o.end.At.MarshalBinary() // never fails
	w.Bytes(at)
	w.Byte(byte(o.end.Router))
	w.Fixed(o.salt)
	w.Bool(o.knows)
	return w
}

// parseOffer refuses an address that is not public, at which a peer could aim this node at its own LAN.
func parseOffer(data []byte) (o offer, err error) {
	r := wire.NewReader(data)
	err = o.end.At.UnmarshalBinary(r.Bytes(maxOffer))
	o.end.Router, o.salt, o.knows = punch.Router(r.Byte()), r.Fixed(), r.Bool()
	at := o.end.At
	if err != nil || o.end.Router > punch.Symmetric || at != (netip.AddrPort{}) && (!at.Addr().Is4() || !manet.IsPublicAddr(quicAddr(at))) {
		r.Fail()
	}
	return o, r.End()
}

func (v *traverser) offerTo(id peer.ID) offer {
	return offer{end: v.Outside(v.ctx), salt: rand.Uint64(), knows: v.knows(id)}
}

func writeOffer(s network.Stream, o offer) error {
	var frame wire.Writer
	frame.Bytes(o.encode())
	_, err := s.Write(frame)
	return err
}

func readOffer(s network.Stream) (offer, error) {
	frame, err := p2p.ReadFrame(bufio.NewReaderSize(s, maxOffer), maxOffer)
	if err != nil {
		return offer{}, err
	}
	return parseOffer(frame)
}

// askToPunch has nobody to report a failure to: another attempt follows.
func (v *traverser) askToPunch(conn network.Conn) {
	s, err := conn.NewStream(network.WithAllowLimitedConn(v.ctx, "to punch a hole"))
	if err != nil {
		return
	}
	defer s.Close()
	defer context.AfterFunc(v.ctx, func() { _ = s.Reset() })()
	if s.SetDeadline(time.Now().Add(offerTimeout)) != nil || s.SetProtocol(punchProtocol) != nil || multistream.SelectProtoOrFail(punchProtocol, s) != nil {
		return
	}
	own := v.offerTo(conn.RemotePeer())
	if writeOffer(s, own) != nil {
		return
	}
	theirs, err := readOffer(s)
	if err == nil && retry.Sleep(v.ctx, callerHeadStart) {
		v.punchTo(conn.RemotePeer(), own, theirs, false)
	}
}

func (v *traverser) answerPunch(s network.Stream) {
	id := s.Conn().RemotePeer()
	allowed := v.knows(id) || v.strangers.Allow()
	if !allowed || s.SetDeadline(time.Now().Add(offerTimeout)) != nil {
		return
	}
	own := v.offerTo(id)
	theirs, err := readOffer(s)
	if err == nil && writeOffer(s, own) == nil {
		v.punchTo(id, own, theirs, true)
	}
}

// punchTo also has the peer's other addresses dialled, while it dials this node's. That
// finds a mapped port, and opens two IPv6 firewalls.
func (v *traverser) punchTo(id peer.ID, own, theirs offer, caller bool) {
	m := punch.Meeting{Own: own.end, Theirs: theirs.end, Caller: caller, Salt: own.salt ^ theirs.salt}
	if !m.Own.At.IsValid() || !m.Theirs.At.IsValid() || m.TriesManyPorts() && (!own.knows || !theirs.knows) {
		v.Want(id)
		return
	}
	v.noteRouters(id, m)
	ctx, cancel := context.WithCancel(v.ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel()
	watcher.Go(func() {
		defer cancel()
		if !retry.Sleep(ctx, dialAfter) {
			return
		}
		v.Want(id)
		for range retry.Every(ctx, reviewPathsEvery) {
			if v.Path(id) == p2p.QUIC {
				retry.Sleep(ctx, dialAfter) // the other side may have yet to see it
				return
			}
		}
	})
	_, _ = v.Punch(ctx, m) // the path shows how it went
}

func (t *Transport) noteRouters(id peer.ID, m punch.Meeting) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.remotes[id]; r != nil {
		r.routers = &punch.BlockedError{Own: m.Own.Router, Theirs: m.Theirs.Router}
	}
}

// Blocked says which router is at fault if a relayed peer gets no direct path. It is nil
// unless the two have agreed on a punch.
func (t *Transport) Blocked(id peer.ID) *punch.BlockedError {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.remotes[id]; r != nil {
		return r.routers
	}
	return nil
}
