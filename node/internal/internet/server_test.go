package internet

import (
	"errors"
	"testing"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/pb"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"github.com/libp2p/go-msgio/pbio"

	"github.com/nullmodem-net/nullmodem/node/internal/transport"
)

// The circuits are left bare, since a handshake on each would take seconds.
func TestRelayCarriesAsManyCircuitsAsItSays(t *testing.T) {
	t.Parallel()
	server := *host.InfoFromHost(startServer(t).transport.Host())
	accept := func(s network.Stream) {
		if pbio.NewDelimitedReader(s, maxRequestBytes).ReadMsg(new(pb.StopMessage)) == nil {
			_ = pbio.NewDelimitedWriter(s).WriteMsg(&pb.StopMessage{Type: pb.StopMessage_STATUS.Enum(), Status: pb.Status_OK.Enum()})
		}
	}
	call := func(from host.Host, to peer.ID) error {
		s, err := from.NewStream(t.Context(), server.ID, proto.ProtoIDv2Hop)
		if err != nil {
			return err
		}
		var answer pb.HopMessage
		err = errors.Join(
			pbio.NewDelimitedWriter(s).WriteMsg(&pb.HopMessage{Type: pb.HopMessage_CONNECT.Enum(), Peer: &pb.Peer{Id: []byte(to)}}),
			pbio.NewDelimitedReader(s, maxRequestBytes).ReadMsg(&answer))
		if err == nil && answer.GetStatus() != pb.Status_OK {
			err = errors.New(answer.GetStatus().String())
		}
		return err
	}
	renew := func(h host.Host) {
		t.Helper()
		_, err := client.Reserve(t.Context(), h, server)
		must(t, err)
	}
	for carried := 0; carried < transport.AllCircuits; {
		caller, called := startHost(t), startHost(t)
		called.SetStreamHandler(proto.ProtoIDv2Stop, accept)
		must(t, caller.Connect(t.Context(), server))
		renew(called)
		for range MaxCircuits {
			if err := call(caller, called.ID()); err != nil {
				t.Fatalf("after %d circuits: %v", carried, err)
			}
			carried++
		}
		renew(caller)
		renew(called)
	}
}

func TestRestartedServerIsToldAgainWhoeverRedialsIt(t *testing.T) {
	t.Parallel()
	key, _, err := crypto.GenerateEd25519Key(nil)
	must(t, err)
	first, err := Serve(ServerConfig{Key: key, Listen: []string{"/ip4/127.0.0.1/tcp/0"}})
	must(t, err)
	id, listen := first.transport.Host().ID(), []string{first.transport.Host().Addrs()[0].String()}
	o := startOnline(t, Config{Relays: whole(first.transport.Host())})
	o.Announce([]Topic{OfCode(1)})
	told := func(s *Server) func() bool {
		return func() bool { return len(s.providers.find(string(o.key(OfCode(1)).Hash()))) > 0 }
	}
	eventually(t, "the server is told", told(first))
	must(t, first.Close())
	var second *Server
	eventually(t, "the port is free", func() bool { // a child that another test has forked holds every socket until its exec
		second, err = Serve(ServerConfig{Key: key, Listen: listen})
		return err == nil
	})
	defer second.Close()
	eventually(t, "it is redialled", func() bool {
		return o.connect(t.Context(), id) == nil && len(second.transport.Host().Network().Peers()) > 0
	})
	eventually(t, "it is told again", told(second))
}
