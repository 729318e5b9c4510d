package mainline

import (
	"bytes"
	"context"
	"maps"
	"math/rand/v2"
	"net"
	"net/netip"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anacrolix/dht/v2/krpc"
	"github.com/libp2p/go-libp2p/core/peer"
	p2ptest "github.com/libp2p/go-libp2p/core/test"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet/testdht"
)

var (
	victim   = netip.MustParseAddr("11.66.6.6")
	privates = []string{"127.0.0.1", "192.168.1.1", "10.0.0.1", "169.254.1.1", "100.64.0.1", "224.0.0.251", "255.255.255.255", "0.0.0.0"}

	malformed = []string{
		"", "d", "de", "d1:y1:re", "d2:ip0:1:y1:re", "d1:rd6:valuesl1:xee1:y1:re", "d1:rd5:nodes3:abce1:y1:re", "d1:t99999999:x1:y1:re",
		"d1:rd2:id99999999:e1:y1:re", "d1:eli1ee1:y1:ee", "d1:ad1:v" + strings.Repeat("l", 1400) + "e1:y1:qe",
	}
)

// Every fifth node of the DHT adds made-up records and referrals to its answers.
func TestLiesNeitherHideAHostNorAimANodeAtOthers(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		random := rand.New(rand.NewPCG(1, 1))
		for i := 1; i < len(w.dht.Nodes); i += 5 {
			w.dht.Nodes[i].Tamper(func(query krpc.Msg, answer *krpc.Msg) bool {
				if query.Q != "get_peers" {
					return true
				}
				answer.IP, answer.R.Values, answer.R.Nodes = testdht.Compact(netip.AddrPortFrom(victim, 7)), nil, nil
				for range 16 {
					for _, ip := range []netip.Addr{victim, netip.MustParseAddr(privates[random.IntN(len(privates))])} {
						at := testdht.Compact(netip.AddrPortFrom(ip, 1+uint16(random.IntN(65535))))
						answer.R.Values, answer.R.Nodes = append(answer.R.Values, at), append(answer.R.Nodes, krpc.NodeInfo{ID: query.A.InfoHash, Addr: at})
					}
				}
				return true
			})
		}
		host, guest := w.host(1), w.player(2)
		guest.finds(host, 2*callWithin)
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		guest.Search(ctx, "nobody's", func(peer.ID) {}, func([]error) {})

		for _, p := range []*player{host, guest} {
			sent, _ := p.conn.takeSent()
			packets, calls := 0, 0
			for to, count := range sent {
				if to.Addr() == victim {
					packets += count
				}
			}
			addressed := slices.Collect(maps.Keys(sent))
			for _, call := range p.madeCalls() {
				addressed = append(addressed, call.Theirs)
				if call.Theirs.Addr() == victim {
					calls++
				}
			}
			if i := slices.IndexFunc(addressed, func(to netip.AddrPort) bool { return slices.Contains(privates, to.Addr().String()) }); i >= 0 {
				t.Errorf("the node was made to call %v", addressed[i])
			}
			if packets > 100 || calls > 2*(6+11) {
				t.Errorf("in five minutes the victim got %d packets and %d calls", packets, calls)
			}
		}
	})
}

// One node makes up addresses, as some in the public DHT do.
func TestOneLiarNeitherHidesAFailureNorCausesOne(t *testing.T) {
	for name, c := range map[string]struct{ newLies, gone int }{"hides": {1, 1}, "causes": {0, 0}} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				guest := w.player(2)
				key, site := guest.topicKey("den"), 100
				for range c.gone {
					w.dht.Plant(key, siteAddr(1))
				}
				w.dht.Nodes[0].Tamper(func(query krpc.Msg, answer *krpc.Msg) bool {
					answer.R.ID = key // so that every lookup asks it
					if query.A.InfoHash == key {
						site += c.newLies
						answer.R.Values = []krpc.NodeAddr{testdht.Compact(siteAddr(byte(site)))}
					}
					return true
				})
				ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
				defer cancel()
				failures := 0
				guest.Search(ctx, "den", func(peer.ID) {}, func(errs []error) { failures = len(errs) })
				if failures != c.gone {
					t.Errorf("told of %d failures, want %d", failures, c.gone)
				}
			})
		})
	}
}

// One machine announces many ports under the host's topic, and rings its inbox as often.
func TestFloodOfRecordsDoesNotHideAHost(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		host := w.host(1)
		inbox := host.inboxKey(siteAddr(1))
		for port := range uint16(90) {
			at := netip.AddrPortFrom(victim, 2000+port)
			w.dht.Plant(host.topicKey("den"), at)
			w.dht.Plant(inbox, at)
			w.dht.Plant(callerKey(inbox, at.Port()), at)
		}
		w.player(2).finds(host, 3*callWithin)
		time.Sleep(time.Minute)
		if calls := len(host.madeCalls()); calls > 2*sourceCallBurst {
			t.Errorf("the host answered %d calls", calls)
		}
	})
}

// Eight machines claim IDs beside every key, and store nothing.
func TestNodesThatCrowdAKeyDoNotHideAHost(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		crowd := slices.DeleteFunc(slices.Clone(w.dht.Nodes[1:12]), func(n *testdht.Node) bool { return n.Addr.Addr().As4()[2]%4 == 3 })
		for _, n := range w.dht.Nodes {
			n.Tamper(func(query krpc.Msg, answer *krpc.Msg) bool {
				if query.Q == "get_peers" && slices.Contains(crowd, n) {
					answer.R.ID, answer.R.Values, answer.R.Nodes = query.A.InfoHash, nil, nil
					for _, other := range crowd {
						answer.R.Nodes = append(answer.R.Nodes, krpc.NodeInfo{ID: query.A.InfoHash, Addr: testdht.Compact(other.Addr)})
					}
				}
				return true
			})
		}
		host := w.host(1)
		w.player(2).finds(host, callWithin)
	})
}

func TestGarbageIsNeitherAnsweredNorInTheWay(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		host, stranger := w.host(1), w.listen(siteAddr(6))
		packets := append([]string{"d1:ad2:id20:abcdefghij0123456789e1:q4:ping1:t2:aa1:y1:qe"}, malformed...)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go waitUntil(ctx, func() bool {
			for _, packet := range slices.Repeat(packets, 10) {
				_, _ = stranger.WriteTo([]byte(packet), net.UDPAddrFromAddrPort(siteAddr(1)))
			}
			return false
		})
		w.player(2).finds(host, callWithin)
		if sent, _ := host.conn.takeSent(); sent[siteAddr(6)] > 0 {
			t.Errorf("the stranger got %d answers", sent[siteAddr(6)])
		}
	})
}

func TestOnlyTheNodeThatWasAskedCanAnswer(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		s, asked, other := newSocket(w.listen(siteAddr(1))), w.listen(siteAddr(2)), w.listen(siteAddr(3))
		go s.read()
		defer s.conn.Close()
		go func() {
			query, _ := parse((<-asked.queue).data)
			answer := func(from *memoryConn, id, token string) {
				time.Sleep(time.Millisecond)
				_, _ = from.WriteTo([]byte("d1:rd5:token4:"+token+"e1:t4:"+id+"1:y1:re"), s.conn.LocalAddr())
			}
			answer(other, query.T, "fake")
			answer(asked, "abcd", query.T)
			answer(asked, query.T, "true")
		}()
		if answer, err := s.exchange(t.Context(), siteAddr(2), "ping", krpc.MsgArgs{}, time.Second); err != nil || tokenOf(answer) != "true" {
			t.Errorf("the answer is %+v, %v", answer.R, err)
		}
	})
}

func TestNoWorkPassesThePacketRates(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const seconds = 60
		p := w.player(1)
		ctx, cancel := context.WithTimeout(t.Context(), seconds*time.Second)
		defer cancel()
		for i := range 40 {
			go p.Search(ctx, strings.Repeat("x", i%2*i), func(peer.ID) {}, func([]error) {})
		}
		<-ctx.Done()
		byNode, all := p.conn.takeSent()
		if busiest := slices.Max(slices.Collect(maps.Values(byNode))); all > 400+20*seconds || busiest > 24+2*seconds {
			t.Errorf("the node sent %d packets, and %d to one node", all, busiest)
		}
	})
}

func TestStatedLengthsCostNoMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, packet := range malformed {
		_, _ = parse([]byte(packet))
	}
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; spent > 4<<20 {
		t.Errorf("parsing took %d bytes", spent)
	}
}

// Once this fails, parse may not need to recover.
func TestUpstreamPanicsOnAShortAddress(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("the library has been fixed")
		}
	}()
	_ = new(krpc.NodeAddr).UnmarshalBinary(nil)
}

func FuzzParse(f *testing.F) {
	for _, packet := range append(malformed, "d2:ip6:abcdef1:rd2:id20:abcdefghij01234567895:token1:x1:v3:abc6:valuesl6:abcdefee1:t2:aa1:y1:re") {
		f.Add([]byte(packet))
	}
	c, _ := New(Config{})
	f.Fuzz(func(t *testing.T, packet []byte) {
		message, err := parse(packet)
		if err != nil || message.R == nil {
			return
		}
		for _, node := range c.referrals(message) {
			if at := addrOf(node.Addr); !at.Addr().IsGlobalUnicast() || at.Addr().IsPrivate() {
				t.Errorf("%v would be asked", at)
			}
		}
	})
}

func FuzzCard(f *testing.F) {
	f.Add(encodeCard(peer.AddrInfo{ID: p2ptest.RandPeerIDFatal(f), Addrs: []ma.Multiaddr{ma.StringCast("/ip4/11.77.1.2/tcp/44900")}}))
	f.Add(bytes.Repeat([]byte{0xff}, 20))
	f.Fuzz(func(t *testing.T, data []byte) {
		card := decodeCard(data)
		if again := decodeCard(encodeCard(card)); len(card.Addrs) > maxCardAddrs || !reflect.DeepEqual(card, again) {
			t.Errorf("%v became %v", card, again)
		}
	})
}
