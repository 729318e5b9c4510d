package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	pb "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/pb"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/util"
	ma "github.com/multiformats/go-multiaddr"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
	"github.com/nullmodem-net/nullmodem/internal/retry"
)

// A carrier is a player's node that relays a connection for a friend or a member. It speaks
// libp2p's circuit protocol, but needs no reservation: it joins two peers that are connected
// to it, if it serves either. libp2p's own relay would serve only the one that is called.

const (
	// maxCarried bounds a carrier's circuits, and maxCarriedForStrangers those that strangers began.
	maxCarried, maxCarriedForStrangers = 16, 8
	// carriedRate is the bytes a second that it passes on, for all circuits together.
	carriedRate   = 512 << 10
	carriedBuffer = 4 << 10
	maxHopMessage = 4 << 10
)

// DialThrough connects to a peer through a carrier that both are connected to.
func (t *Transport) DialThrough(ctx context.Context, carrier, to peer.ID) error {
	ctx, cancel := context.WithTimeout(network.WithNoDial(ctx, "a carrier is connected"), dialTimeout)
	defer cancel()
	circuit := ma.StringCast("/p2p/" + carrier.String() + "/p2p-circuit")
	conn, err := p2p.DialBy(ctx, t.swarm.TransportForDialing(circuit), circuit, to)
	if err != nil {
		return fmt.Errorf("cannot reach %s through %s: %w", to, carrier, err)
	}
	t.inlet.add(conn)
	for !p2p.Connected(t.swarm, to) { // the swarm takes it on another goroutine
		if !retry.Sleep(ctx, time.Millisecond) {
			return ctx.Err()
		}
	}
	return nil
}

// circuits counts what a carrier carries.
type circuits struct {
	mu             sync.Mutex
	all, strangers int
	pace           *rate.Limiter
}

// add reports whether the circuit fits. Call remove either way.
func (c *circuits) add(stranger bool) (fits bool, remove func()) {
	count := func(change int) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.all += change
		if stranger {
			c.strangers += change
		}
		return c.all <= maxCarried && (!stranger || c.strangers <= maxCarriedForStrangers)
	}
	return count(1), func() { count(-1) }
}

func (v *traverser) carry(from network.Stream) {
	answer := func(status pb.Status) error {
		return util.NewDelimitedWriter(from).WriteMsg(&pb.HopMessage{Type: pb.HopMessage_STATUS.Enum(), Status: &status})
	}
	requests := util.NewDelimitedReader(from, maxHopMessage)
	defer requests.Close()
	var request pb.HopMessage
	if from.SetDeadline(time.Now().Add(dialTimeout)) != nil || requests.ReadMsg(&request) != nil {
		return
	}
	caller := from.Conn().RemotePeer()
	callee, err := util.PeerToPeerInfoV2(request.GetPeer())
	stranger := !v.Serves(caller)
	fits, remove := v.circuits.add(stranger)
	defer remove()
	// One refusal for every reason, so that it does not tell who the friends are.
	if err != nil || !fits || request.GetType() != pb.HopMessage_CONNECT || stranger && !v.Serves(callee.ID) ||
		p2p.PathOfConn(from.Conn()) <= p2p.Relayed || v.Path(callee.ID) <= p2p.Relayed {
		_ = answer(pb.Status_PERMISSION_DENIED) // the stream closes anyway
		return
	}
	to, err := v.openCircuit(caller, callee.ID)
	if err != nil {
		_ = answer(pb.Status_CONNECTION_FAILED)
		return
	}
	defer to.Close()
	if errors.Join(answer(pb.Status_OK), from.SetDeadline(time.Time{}), to.SetDeadline(time.Time{})) != nil {
		return
	}
	for _, id := range []peer.ID{caller, callee.ID} {
		v.host.ConnManager().Protect(id, from.ID())
		defer v.host.ConnManager().Unprotect(id, from.ID())
	}
	var back sync.WaitGroup
	back.Go(func() { v.pass(to, from) })
	v.pass(from, to)
	back.Wait()
}

func (v *traverser) openCircuit(caller, callee peer.ID) (network.Stream, error) {
	ctx, cancel := context.WithTimeout(network.WithNoDial(v.ctx, "a carrier calls nobody"), dialTimeout)
	defer cancel()
	s, err := v.host.NewStream(ctx, callee, proto.ProtoIDv2Stop)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = s.Reset() })()
	answers := util.NewDelimitedReader(s, maxHopMessage)
	defer answers.Close()
	var answer pb.StopMessage
	request := pb.StopMessage{Type: pb.StopMessage_CONNECT.Enum(), Peer: util.PeerInfoToPeerV2(peer.AddrInfo{ID: caller})}
	err = errors.Join(util.NewDelimitedWriter(s).WriteMsg(&request), answers.ReadMsg(&answer))
	if err != nil || answer.GetStatus() != pb.Status_OK {
		return nil, errors.Join(errors.New("the circuit was refused"), err, s.Reset())
	}
	return s, nil
}

// pass copies one direction of a circuit, and ends both when that ends.
func (v *traverser) pass(from, to network.Stream) {
	buffer := make([]byte, carriedBuffer)
	for {
		n, err := from.Read(buffer)
		if v.circuits.pace.WaitN(v.ctx, n) != nil {
			break
		}
		if _, failure := to.Write(buffer[:n]); failure != nil {
			break
		}
		if errors.Is(err, io.EOF) {
			_ = to.Close() // which delivers the last bytes, and ends the other direction's read
			return
		}
		if err != nil {
			break
		}
	}
	_, _ = from.Reset(), to.Reset()
}
