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

// A providers is the part of a DHT server that a group needs: it notes who announces
// what. The library's server stores without bound, and adopts and queries any
// other that calls. A providers calls nobody, and refers only to those it was given.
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

func (b *providers) serve(s network.Stream) {
	defer func() { _ = s.Reset() }()
	in, out := pbio.NewDelimitedReader(s, maxRequestBytes), pbio.NewDelimitedWriter(s)
	for s.SetDeadline(time.Now().Add(requestTimeout)) == nil {
		var request dhtpb.Message
		if in.ReadMsg(&request) != nil || len(request.GetKey()) > maxKeyBytes {
			return
		}
		answer := dhtpb.NewMessage(request.GetType(), request.GetKey(), 0)
		answer.CloserPeers = dhtpb.RawPeerInfosToPBPeers(b.others)
		switch key := string(request.GetKey()); request.GetType() {
		case dhtpb.Message_ADD_PROVIDER:
			for _, p := range request.GetProviderPeers() {
				if from := s.Conn().RemotePeer(); peer.ID(p.GetId()) == from {
					b.post(from, key, dhtpb.PBPeerToPeerInfo(p).Addrs)
				}
			}
			continue
		case dhtpb.Message_GET_PROVIDERS:
			answer.ProviderPeers = dhtpb.RawPeerInfosToPBPeers(b.find(key))
		case dhtpb.Message_FIND_NODE, dhtpb.Message_PING:
		default:
			return
		}
		if out.WriteMsg(answer) != nil {
			return
		}
	}
}

func (b *providers) post(id peer.ID, key string, addrs []ma.Multiaddr) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var keys []string
	if i := slices.IndexFunc(b.records, func(n record) bool { return n.ID == id }); i >= 0 {
		keys = slices.DeleteFunc(b.records[i].keys, func(k string) bool { return k == key })
		b.records = slices.Delete(b.records, i, i+1)
	} else if len(b.records) == MaxAnnouncers {
		i = max(0, slices.IndexFunc(b.records, b.absent))
		b.records = slices.Delete(b.records, i, i+1)
	}
	keys = append(keys[max(0, len(keys)+1-MaxTopics):], key)
	addrs = slices.Clone(addrs[:min(len(addrs), maxFoundAddrs)])
	b.records = append(b.records, record{peer.AddrInfo{ID: id, Addrs: addrs}, keys, time.Now()})
}

func (b *providers) absent(n record) bool { return !p2p.Connected(b.network, n.ID) }

// find puts those that are connected first, and then the latest.
func (b *providers) find(key string) []peer.AddrInfo {
	b.mu.Lock()
	defer b.mu.Unlock()
	var present, absent []peer.AddrInfo
	for _, n := range slices.Backward(b.records) {
		switch {
		case !slices.Contains(n.keys, key) || time.Since(n.at) > amino.DefaultProvideValidity:
		case b.absent(n):
			absent = append(absent, n.AddrInfo)
		default:
			present = append(present, n.AddrInfo)
		}
	}
	found := slices.Concat(present, absent)
	return found[:min(len(found), maxFound)]
}
