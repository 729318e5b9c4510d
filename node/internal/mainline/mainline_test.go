package mainline

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anacrolix/dht/v2/krpc"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
)

// callWithin leaves a punch and a game's start two of their ten seconds.
const callWithin = 8 * time.Second

func TestHostThatWaitsAnHourIsPoliteAndStillQuickToReach(t *testing.T) {
	for name, c := range map[string]struct {
		urgent       bool
		all, busiest int // packets in the hour
		reached      time.Duration
	}{
		"in a room": {true, 3000, 450, callWithin},
		"idle":      {false, 1500, 220, callWithin + pollEvery},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(t *testing.T, w *world) {
				host := w.host(1)
				host.Announce([]string{"den", "room", "contact"}, c.urgent)
				time.Sleep(time.Hour)
				byNode, all := host.conn.takeSent()
				busiest := slices.Max(slices.Collect(maps.Values(byNode)))
				t.Logf("%d packets, and %d to the busiest node", all, busiest)
				if all > c.all || busiest > c.busiest {
					t.Errorf("the most are %d and %d", c.all, c.busiest)
				}
				w.player(2).finds(host, c.reached)
			})
		})
	}
}

func TestCallerIsAnsweredEachTimeAndOnlyOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		host, guest := w.host(1), w.player(2)
		for range 3 {
			guest.finds(host, callWithin)
			time.Sleep(time.Minute)
		}
		if answered := host.madeCalls(); len(answered) != 3 {
			t.Errorf("three calls were answered with %v", answered)
		}
		host.stop()
		host = w.host(1)
		time.Sleep(time.Minute)
		if answered := host.madeCalls(); len(answered) > 0 {
			t.Errorf("after a restart, the host answered the old calls %v", answered)
		}
	})
}

func TestEachSideOfACallGetsTheOthersCard(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		host, guest := w.host(1), w.player(2)
		guest.finds(host, callWithin)
		for p, other := range map[*player]*player{host: guest, guest: host} {
			if card := p.madeCalls()[0].Card(t.Context()); !reflect.DeepEqual(card, other.card) {
				t.Errorf("the card is %v, want %v", card, other.card)
			}
		}
	})
}

func TestNodeIsFoundAtItsNewAddress(t *testing.T) {
	for name, to := range map[string]netip.AddrPort{"another IP": siteAddr(9), "another port": netip.AddrPortFrom(siteAddr(1).Addr(), 50000)} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(_ *testing.T, w *world) {
				host := w.host(1)
				time.Sleep(2 * time.Minute)
				host.conn.moveTo(to)
				w.within(6*time.Second, "the move", func() bool { return host.Status().Inbox == to && host.Announced("den") })
				w.player(2).finds(host, callWithin)
			})
		})
	}
}

func TestNodeComesBackAfterALongOutage(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		host, down := w.host(1), time.Now()
		for _, n := range w.dht.Nodes {
			n.Tamper(func(krpc.Msg, *krpc.Msg) bool { return time.Since(down) > time.Hour })
		}
		time.Sleep(time.Hour + 2*time.Minute)
		w.player(2).finds(host, callWithin)
	})
}

func TestRecordsSayWhetherARouterIsSymmetric(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		symmetric := func(p *player, _ *Config) { p.conn.symmetric = true }
		mapped := netip.AddrPortFrom(siteAddr(2).Addr(), 7777)
		host := w.host(1, symmetric)
		guest := w.player(2, symmetric, func(_ *player, c *Config) { c.Mapped = func() []netip.AddrPort { return []netip.AddrPort{mapped} } })
		guest.finds(host, callWithin)
		if call := guest.madeCalls()[0]; !Symmetric(call.Theirs) || call.Own != mapped || !host.Status().Symmetric {
			t.Errorf("the call was %+v, and the host stands at %+v", call, host.Status())
		}
	})
}

func TestOutsideAddressIsWhatMostNodesSee(t *testing.T) {
	for seen, want := range map[string]string{ // the newest first
		"1.1.1.1:5000":                                        "1.1.1.1:5000",
		"6.6.6.6:1 1.1.1.1:5000 1.1.1.1:5000":                 "1.1.1.1:5000",
		"1.1.1.1:9 1.1.1.1:5000 1.1.1.1:5000 1.1.1.1:5000":    "1.1.1.1:5000",
		"1.1.1.1:7 1.1.1.1:8 1.1.1.1:44900 1.1.1.1:44900":     "1.1.1.1:44900",
		"1.1.1.1:5000 1.1.1.1:5001":                           "symmetric",
		"1.1.1.1:44900 1.1.1.1:5001 1.1.1.1:5002 1.1.1.1:503": "symmetric",
	} {
		var rs reports
		for text := range strings.FieldsSeq(seen) {
			rs = append(rs, report{seen: netip.MustParseAddrPort(text)})
		}
		at, symmetric := rs.outside(44900)
		if symmetric != (want == "symmetric") || !symmetric && at.String() != want {
			t.Errorf("%s gave %v, %v, want %s", seen, at, symmetric, want)
		}
	}
}

func TestSearchSaysWhenNoAddressAnswers(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.host(1).stop()
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		var failures []error
		w.player(2).Search(ctx, "den", func(peer.ID) {}, func(errs []error) { failures = errs })
		if len(failures) != 1 || !errors.Is(failures[0], errNobody) {
			t.Errorf("the failures are %v", failures)
		}
	})
}

func TestRememberedNodesServeWhenEveryRouterIsDead(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		path := filepath.Join(t.TempDir(), "mainline.json")
		if err := os.WriteFile(path, []byte(`{"version": 1, "nodes": [7`), 0o600); err != nil {
			t.Fatal(err)
		}
		sameFile := func(_ *player, c *Config) { c.File = path }
		w.host(2, sameFile).stop()
		host := w.host(1)
		w.dht.Nodes[0].Stop()
		guest := w.player(3, sameFile)
		guest.finds(host, callWithin)
		guest.stop()

		dead := netip.MustParseAddrPort("11.79.0.2:6881")
		outsider := w.player(4, sameFile, func(_ *player, c *Config) { c.Routers = []string{dead.String()} })
		time.Sleep(10 * time.Minute)
		if byNode, all := outsider.conn.takeSent(); len(byNode) != 1 || all != byNode[dead] || all > 30 {
			t.Errorf("in another DHT, whose router is dead, the node sent %v", byNode)
		}
	})
}

func TestNewerFileOfNodesIsLeftAlone(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const newer = `{"version": 2}`
		path := filepath.Join(t.TempDir(), "mainline.json")
		if err := os.WriteFile(path, []byte(newer), 0o600); err != nil {
			t.Fatal(err)
		}
		w.host(1, func(_ *player, c *Config) { c.File = path }).stop()
		if text, _ := os.ReadFile(path); string(text) != newer {
			t.Errorf("the file holds %s", text)
		}
	})
}

func TestRoutersAreChecked(t *testing.T) {
	pasted := " 'dht.example:6881'\n"
	for router, good := range map[string]bool{
		"11.78.1.2:6881": true, pasted: true,
		"": false, "dht.example": false, ":6881": false, "dht.example:0": false, "dht.example:65536": false, "[3fff::1]:6881": false, "udp://dht.example:6881": false,
	} {
		if err := CheckRouters([]string{router}); (err == nil) != good {
			t.Errorf("%q gave %v", router, err)
		}
	}
}

// The examples are BEP 42's.
func TestSecureIDsFollowFromAddresses(t *testing.T) {
	for ip, id := range map[string]string{
		"124.31.75.21": "5fbfbff10c5d6a4ec8a88e4c6ab4c28b95eee401",
		"21.75.31.124": "5a3ce9c14e7a08645677bbd1cfe7d8f956d53256",
		"65.23.51.170": "a5d43220bc8f112a3d426c84764f8c2a1150e616",
	} {
		h := holder{addr: netip.MustParseAddrPort(ip + ":6881")}
		if err := h.id.UnmarshalText([]byte(id)); err != nil || !h.secure() {
			t.Errorf("%s is not secure at %s: %v", id, ip, err)
		}
		h.id[2] ^= 8
		if h.secure() {
			t.Errorf("%s is secure at %s", h.id, ip)
		}
	}
}

func TestOnlyAPairKnowsItsTopicAndItChanges(t *testing.T) {
	var keys [3]crypto.PrivKey
	var ids [3]peer.ID
	for i := range keys {
		keys[i], _, _ = crypto.GenerateKeyPair(crypto.Ed25519, 0)
		ids[i], _ = peer.IDFromPrivateKey(keys[i])
	}
	shared := func(own, friend int, at time.Time, otherOwn, otherFriend int, otherAt time.Time) bool {
		ours, err := PairTopics(keys[own], ids[friend], at)
		theirs, _ := PairTopics(keys[otherOwn], ids[otherFriend], otherAt)
		return err == nil && slices.ContainsFunc(ours, func(topic string) bool { return slices.Contains(theirs, topic) })
	}
	for hours := time.Duration(0); hours < pairPeriod; hours += 6 * time.Hour {
		now := time.Unix(1<<30, 0).Add(hours)
		switch {
		case !shared(0, 1, now, 1, 0, now.Add(14*time.Hour)):
			t.Errorf("at %v, friends whose clocks differ share no topic", now)
		case shared(0, 1, now, 2, 0, now), shared(0, 1, now, 2, 1, now):
			t.Error("a third node knows the pair's topic")
		case shared(0, 1, now, 0, 1, now.Add(8*24*time.Hour)):
			t.Errorf("the topic of %v lasts more than eight days", now)
		}
	}
}
