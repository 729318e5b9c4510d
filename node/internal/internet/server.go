package internet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/libp2p/go-libp2p"
	"github.com/libp2p/go-libp2p-kad-dht/amino"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/node/internal/joining"
	"github.com/nullmodem-net/nullmodem/node/internal/transport"
)

// The limits of a group's relay. A circuit has none on its length or its bytes:
// libp2p treats a relay that states any as one to punch a hole through, not to play.
const (
	// MaxRelayed is how many nodes may be reachable through it: two full rooms.
	MaxRelayed = 128
	// MaxCircuits is how many relayed connections one node may have, within transport.AllCircuits.
	MaxCircuits = 64
	// CircuitRate is the bytes a second of one circuit, in each direction. A
	// match takes about a hundredth of it, and a state sent to a latecomer all.
	CircuitRate = 2 << 20

	relayBuffer = 16 << 10
)

// ServerConfig says how to start a Server.
type ServerConfig struct {
	Key crypto.PrivKey
	// Listen is as in transport.Config.
	Listen []string
	// Bootstrap names other servers, to which its nodes are referred. There is no default.
	Bootstrap []string
	// MapPorts asks the router to forward the server's ports.
	MapPorts bool
}

// Server is a relay and a DHT of one, for a group's own use. It is in no room,
// and cannot read what it relays.
type Server struct {
	transport *transport.Transport
	providers *providers
	relay     *relay.Relay
}

// Serve starts a server. It takes itself to be reachable, since it has nobody to ask.
func Serve(config ServerConfig) (_ *Server, err error) {
	others, err := ParsePeers(config.Bootstrap)
	if err != nil {
		return nil, err
	}
	options := []libp2p.Option{libp2p.EnableAutoNATv2()}
	if config.MapPorts {
		options = append(options, libp2p.NATPortMap())
	}
	s := new(Server)
	if s.transport, err = transport.Start(transport.Config{Key: config.Key, Listen: config.Listen, NoDial: true, Options: options}); err != nil {
		return nil, err
	}
	h := s.transport.Host()
	joining.ServeOrigins(h)
	// A node that has restarted or moved leaves a dead connection, to which its circuits would go.
	h.Network().Notify(&network.NotifyBundle{ConnectedF: func(n network.Network, conn network.Conn) {
		if len(n.ConnsToPeer(conn.RemotePeer())) > 1 {
			s.transport.Want(conn.RemotePeer())
		}
	}})
	s.providers = &providers{network: h.Network(), others: others}
	h.SetStreamHandler(amino.ProtocolID, s.providers.serve)
	s.relay, err = relay.New(pacedHost{h}, relay.WithResources(relay.Resources{
		// A reservation ends with its connection. A node refuses one that has expired by its own clock, which may be wrong.
		ReservationTTL: 48 * time.Hour, MaxCircuits: MaxCircuits, BufferSize: relayBuffer,
		MaxReservations: MaxRelayed, MaxReservationsPerIP: MaxRelayed / 2, MaxReservationsPerASN: MaxRelayed,
	}))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the relay: %w", err), s.transport.Close())
	}
	return s, nil
}

// Transport is the server's host, which it closes.
func (s *Server) Transport() *transport.Transport { return s.transport }

// Close ends every circuit.
func (s *Server) Close() error { return errors.Join(s.relay.Close(), s.transport.Close()) }

// pacedHost holds the streams that it accepts to CircuitRate.
type pacedHost struct{ host.Host }

func (h pacedHost) SetStreamHandler(id protocol.ID, handle network.StreamHandler) {
	h.Host.SetStreamHandler(id, func(s network.Stream) {
		handle(pacedStream{s, rate.NewLimiter(CircuitRate, CircuitRate/8), rate.NewLimiter(CircuitRate, CircuitRate/8)})
	})
}

type pacedStream struct {
	network.Stream
	in, out *rate.Limiter
}

// A wait is for one buffer, and so lasts milliseconds.
func (s pacedStream) Read(b []byte) (int, error) {
	n, err := s.Stream.Read(b)
	if err != nil {
		return n, err
	}
	return n, s.in.WaitN(context.Background(), n)
}

func (s pacedStream) Write(b []byte) (int, error) {
	if err := s.out.WaitN(context.Background(), len(b)); err != nil {
		return 0, err
	}
	return s.Stream.Write(b)
}
