package internet

import (
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p-kad-dht/amino"
	dhtpb "github.com/libp2p/go-libp2p-kad-dht/pb"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-msgio/pbio"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/p2p"
)

// The limits of what a group's server stores.
const (
	// MaxAnnouncers is more than can be connected at once, and those are never forgotten.
	MaxAnnouncers = 1024
	// MaxTopics is for each. A node has two for each of its 16 rooms, and three more.
	MaxTopics = 48

	maxKeyBytes     = 80
	maxRequestBytes = 8 << 10
	requestTimeout  = time.Minute
)

// providers is the part of a DHT server that a group needs: it notes who announces
// what. The library's server stores without bound, and adopts and queries any
// other that calls. This one calls nobody, and refers only to those it was given.
type providers struct {
	network network.Network
	others  []peer.AddrInfo

	mu      sync.Mutex
	records []record // the latest to announce comes last
}

type record struct {
	peer.AddrInfo
	keys []string // oldest first
	at   time.Time
}

func (s *providers) serve(stream network.Stream) {
	defer func() { _ = stream.Reset() }()
	in, out := pbio.NewDelimitedReader(stream, maxRequestBytes), pbio.NewDelimitedWriter(stream)
	for stream.SetDeadline(time.Now().Add(requestTimeout)) == nil {
		var request dhtpb.Message
		if in.ReadMsg(&request) != nil || len(request.GetKey()) > maxKeyBytes {
			return
		}
		answer := dhtpb.NewMessage(request.GetType(), request.GetKey(), 0)
		answer.CloserPeers = dhtpb.RawPeerInfosToPBPeers(s.others)
		switch key := string(request.GetKey()); request.GetType() {
		case dhtpb.Message_ADD_PROVIDER:
			for _, p := range request.GetProviderPeers() {
				if from := stream.Conn().RemotePeer(); peer.ID(p.GetId()) == from {
					s.post(from, key, dhtpb.PBPeerToPeerInfo(p).Addrs)
				}
			}
			continue
		case dhtpb.Message_GET_PROVIDERS:
			answer.ProviderPeers = dhtpb.RawPeerInfosToPBPeers(s.find(key))
		case dhtpb.Message_FIND_NODE, dhtpb.Message_PING:
		default:
			return
		}
		if out.WriteMsg(answer) != nil {
			return
		}
	}
}

func (s *providers) post(id peer.ID, key string, addrs []ma.Multiaddr) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var keys []string
	if i := slices.IndexFunc(s.records, func(n record) bool { return n.ID == id }); i >= 0 {
		keys = slices.DeleteFunc(s.records[i].keys, func(k string) bool { return k == key })
		s.records = slices.Delete(s.records, i, i+1)
	} else if len(s.records) == MaxAnnouncers {
		i = max(0, slices.IndexFunc(s.records, s.absent))
		s.records = slices.Delete(s.records, i, i+1)
	}
	keys = append(keys[max(0, len(keys)+1-MaxTopics):], key)
	addrs = slices.Clone(addrs[:min(len(addrs), maxFoundAddrs)])
	s.records = append(s.records, record{peer.AddrInfo{ID: id, Addrs: addrs}, keys, time.Now()})
}

func (s *providers) absent(n record) bool { return !p2p.Connected(s.network, n.ID) }

// find puts those that are connected first, and then the latest.
func (s *providers) find(key string) []peer.AddrInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	var present, absent []peer.AddrInfo
	for _, n := range slices.Backward(s.records) {
		switch {
		case !slices.Contains(n.keys, key) || time.Since(n.at) > amino.DefaultProvideValidity:
		case s.absent(n):
			absent = append(absent, n.AddrInfo)
		default:
			present = append(present, n.AddrInfo)
		}
	}
	found := slices.Concat(present, absent)
	return found[:min(len(found), maxFound)]
}
