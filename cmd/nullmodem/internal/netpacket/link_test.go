package netpacket

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/node"
)

// room is a network in virtual time.
type room struct {
	t *testing.T

	mu            sync.Mutex
	random        *rand.Rand
	delay, jitter time.Duration
	loss          float64 // and some are repeated
	deaf          string  // a person whom nothing reaches
	consoles      map[string]*console
}

// console admits whom it has room for, and notes what it hears.
type console struct {
	*Link
	places  int
	log     []string
	packets []emu.NetEvent
	changes []Change
}

func inRoom(t *testing.T, seed uint64, test func(*room)) {
	synctest.Test(t, func(t *testing.T) {
		r := &room{t: t, random: rand.New(rand.NewPCG(seed, 1)), delay: 10 * time.Millisecond, consoles: map[string]*console{}}
		defer func() {
			for _, c := range r.consoles {
				c.Close()
			}
			time.Sleep(time.Second)
		}()
		test(r)
	})
}

func (r *room) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *room) add(person, protocol string) *console {
	c := &console{places: 7}
	c.Link = New(Config{
		Self: person, Game: 9, Protocol: protocol, Changed: func(change Change) { r.set(func() { c.changes = append(c.changes, change) }) },
		Send: func(to string, datagram []byte) { r.carry(person, to, bytes.Clone(datagram)) },
	})
	r.set(func() { r.consoles[person] = c })
	return c
}

func (r *room) carry(from, to string, datagram []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(datagram) > node.MaxDatagram {
		r.t.Errorf("a datagram has %d bytes", len(datagram))
	}
	for _, arrives := range []bool{r.random.Float64() >= r.loss, r.random.Float64() < r.loss*(1-r.loss)} {
		if c := r.consoles[to]; arrives && c != nil && to != r.deaf {
			time.AfterFunc(r.delay+time.Duration(r.random.Int64N(int64(r.jitter)+1)), func() { c.Hear(from, datagram) })
		}
	}
}

// seat makes these the players, with the first as the host, and gives them time to link.
func (r *room) seat(players ...string) {
	for _, c := range r.consoles {
		c.Follow(players[0], players)
	}
	r.run(3 * time.Second)
}

// linked adds consoles one by one, so that their numbers are in order.
func (r *room) linked(players ...string) (all []*console) {
	for i, person := range players {
		all = append(all, r.add(person, "v1"))
		r.seat(players[:i+1]...)
	}
	return all
}

func (r *room) run(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(min(d, 16*time.Millisecond)) {
		synctest.Wait()
		for _, c := range r.consoles {
			c.step()
		}
	}
}

func (c *console) step() {
	for _, e := range c.Receive() {
		if e.Kind.IsPacket() {
			c.packets = append(c.packets, e)
			continue
		}
		c.log = append(c.log, fmt.Sprint([]string{"start", "stop", "connected", "disconnected"}[e.Kind-emu.NetStart], e.Client))
		switch {
		case e.Kind == emu.NetDisconnected:
			c.places++
			continue
		case e.Kind == emu.NetConnected && c.places == 0:
			e.Kind = emu.NetDisconnected
		case e.Kind == emu.NetConnected:
			c.places--
		}
		c.Send([]emu.NetEvent{e})
	}
}

func (r *room) expect(c *console, log string, last Cause) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if got := strings.Join(c.log, " "); got != log || len(c.changes) == 0 || c.changes[len(c.changes)-1].Cause != last {
		r.t.Errorf("%s heard %q and was told %v; want %q, and last the cause %d", c.config.Self, got, c.changes, log, last)
	}
}

func (c *console) say(kind emu.NetKind, to uint16, data []byte) {
	c.Send([]emu.NetEvent{{Kind: kind, Client: to, Data: data}})
}

func TestPacketsKeepTheirPromisesOnABadNetwork(t *testing.T) {
	for seed := range uint64(4) {
		inRoom(t, seed, func(r *room) {
			r.set(func() { r.loss, r.jitter = 0.15, 30*time.Millisecond })
			all, random := r.linked("ann", "bob", "cat"), rand.New(rand.NewPCG(seed, 2))
			var sent []emu.NetEvent
			var senders []int
			for number := range uint32(600) {
				from, size := random.IntN(3), []int{4, 40, 300, maxItem - 2, maxItem - 1, 2000}[random.IntN(6)]
				if number%100 == 0 {
					size = emu.MaxPacket
				}
				e := emu.NetEvent{Kind: emu.NetKind(random.IntN(3)), Client: []uint16{0, 1, 2, 5, emu.Broadcast}[random.IntN(5)]}
				e.Data = bytes.Repeat(binary.BigEndian.AppendUint32(nil, number), size)[:size]
				all[from].Send([]emu.NetEvent{e})
				sent, senders = append(sent, e), append(senders, from)
				r.run(time.Duration(random.IntN(20)) * time.Millisecond)
			}
			r.run(20 * time.Second)
			for to, c := range all {
				isFor := func(n int) bool {
					return senders[n] != to && (sent[n].Client == emu.Broadcast || int(sent[n].Client) == to)
				}
				arrived, last, small := map[int]bool{}, [3]int{-1, -1, -1}, map[emu.NetKind]int{}
				for _, e := range c.packets {
					n := int(binary.BigEndian.Uint32(e.Data))
					if arrived[n] || !isFor(n) || int(e.Client) != senders[n] || !bytes.Equal(e.Data, sent[n].Data) {
						t.Fatalf("seed %d: packet %d reached %d twice, changed, or by mistake", seed, n, to)
					}
					if arrived[n] = true; len(e.Data) < 400 {
						small[e.Kind]++
					}
					if e.Kind != emu.NetUnsequenced && n < last[e.Client] {
						t.Fatalf("seed %d: packet %d reached %d after %d", seed, n, to, last[e.Client])
					} else if e.Kind != emu.NetUnsequenced {
						last[e.Client] = n
					}
				}
				for n, e := range sent {
					if e.Kind == emu.NetReliable && isFor(n) && !arrived[n] {
						t.Fatalf("seed %d: the reliable packet %d never reached %d", seed, n, to)
					}
				}
				if small[emu.NetSequenced] < 5 || small[emu.NetUnsequenced] < 5 {
					t.Errorf("seed %d: %d got only %v small packets, by kind", seed, to, small)
				}
			}
		})
	}
}

func TestALostPacketCostsNoRoundTrip(t *testing.T) {
	inRoom(t, 1, func(r *room) {
		r.delay = 67 * time.Millisecond
		all := r.linked("ann", "bob")
		r.set(func() { r.deaf = "ann" })
		all[1].say(emu.NetReliable, 0, []byte("a word"))
		r.set(func() { r.deaf = "" })
		time.Sleep(r.delay + 2*repeatAfter)
		if len(all[0].Receive()) != 1 {
			t.Error("it has not arrived")
		}
	})
}

func TestPlayersComeAndGo(t *testing.T) {
	inRoom(t, 1, func(r *room) {
		all := r.linked("ann", "bob", "cat")
		ann, bob, cat := all[0], all[1], all[2]
		ann.places = 0
		dan := r.add("dan", "v1")
		r.seat("ann", "bob", "cat", "dan")
		r.expect(dan, "", Refused)

		r.set(func() { r.loss = 1 })
		bob.say(emu.NetReliable, emu.Broadcast, []byte("goodbye"))
		r.set(func() { r.loss = 0 })
		bob.Close()
		r.seat("ann", "cat", "dan")
		r.expect(ann, "start0 connected1 connected2 connected3 disconnected1 connected1", 0)
		r.expect(dan, "start1", 0)
		if len(cat.packets) != 1 || len(dan.packets) != 0 {
			t.Errorf("the last packet reached one who was there %d times, and one who was not %d", len(cat.packets), len(dan.packets))
		}

		ann.Close()
		r.seat("dan", "cat")
		r.expect(dan, "start1 stop0 start0 connected1", 0)
		r.expect(cat, "start2 stop0 start1", 0)
	})
}

func TestWhatWasSentToOneClientNeverReachesTheNextWithItsNumber(t *testing.T) {
	inRoom(t, 1, func(r *room) {
		all := r.linked("ann", "bob")
		all[1].Close()
		again := r.add("bob", "v1") // restarted
		again.Follow("ann", []string{"ann", "bob"})
		time.Sleep(time.Second)
		all[0].say(emu.NetReliable, 1, []byte("for the first"))
		r.run(time.Second)
		r.expect(all[0], "start0 connected1 disconnected1 connected1", 0)

		for _, c := range []*console{all[0], again} {
			c.Follow("bob", []string{"ann", "bob"})
		}
		time.Sleep(time.Second)
		again.step()
		time.Sleep(time.Second)
		again.step()
		time.Sleep(time.Second)
		all[0].say(emu.NetReliable, emu.Broadcast, []byte("as the host"))
		r.run(time.Second)
		r.expect(again, "start1 stop0 start0 connected1", 0)
		if len(again.packets) > 0 {
			t.Errorf("%q arrived", again.packets[0].Data)
		}
	})
}

func TestAnOutageLosesNothingAndALongOneLinksAfresh(t *testing.T) {
	inRoom(t, 1, func(r *room) {
		all := r.linked("ann", "bob")
		outage := func(d time.Duration) {
			r.set(func() { r.loss = 1 })
			all[1].say(emu.NetReliable, 0, []byte("meanwhile"))
			r.run(d)
			r.set(func() { r.loss = 0 })
			r.run(3 * time.Second)
		}
		outage(MaxSilence / 2)
		outage(2 * MaxSilence)
		r.expect(all[1], "start1 stop0 start1", 0)
		r.expect(all[0], "start0 connected1 disconnected1 connected1", 0)
		if len(all[0].packets) != 1 {
			t.Errorf("%d packets arrived, want that of the short outage", len(all[0].packets))
		}
	})
}

func TestAnotherProtocolIsRefused(t *testing.T) {
	inRoom(t, 1, func(r *room) {
		ann, bob := r.add("ann", "v1"), r.add("bob", "v2")
		r.seat("ann", "bob")
		r.expect(ann, "start0", OtherProtocol)
		r.expect(bob, "", OtherProtocol)
	})
}

func TestOnlyTheFlooderIsCutOff(t *testing.T) {
	large := make([]byte, emu.MaxPacket)
	for name, flood := range map[string]func(r *room, bob *console){
		"more than the rate": func(r *room, bob *console) {
			for range 60 {
				bob.Send(slices.Repeat([]emu.NetEvent{{Kind: emu.NetUnsequenced, Data: large[:1]}}, 1000))
				r.run(time.Millisecond)
			}
		},
		"more than the console reads": func(_ *room, bob *console) {
			for range 80 {
				bob.say(emu.NetReliable, 0, large)
				time.Sleep(100 * time.Millisecond)
			}
		},
		"more than the network takes": func(_ *room, bob *console) {
			bob.Send(slices.Repeat([]emu.NetEvent{{Data: large}}, 80))
		},
		"more than another's network takes": func(r *room, bob *console) {
			for i := range 100 {
				r.set(func() { r.deaf = []string{"cat", "cat", "cat", "cat", ""}[i/2%5] })
				bob.say(emu.NetReliable, 2, large)
				r.run(40 * time.Millisecond)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inRoom(t, 1, func(r *room) {
				all := r.linked("ann", "bob", "cat")
				flood(r, all[1])
				r.run(3 * time.Second)
				r.expect(all[0], "start0 connected1 connected2 disconnected1", Flooded)
				r.expect(all[1], "start1 stop0", Flooded)
				r.expect(all[2], "start2", 0)
			})
		})
	}
}

func TestAClientThatTakesNothingGetsNobodyElseCutOff(t *testing.T) {
	inRoom(t, 1, func(r *room) {
		all := r.linked("ann", "bob", "cat")
		r.set(func() { r.deaf = "cat" })
		for range 80 {
			all[1].say(emu.NetReliable, 2, make([]byte, emu.MaxPacket))
			r.run(100 * time.Millisecond)
		}
		r.expect(all[0], "start0 connected1 connected2 disconnected2", Silent)
	})
}

// FuzzHear gives each end of a call datagrams from the other.
func FuzzHear(f *testing.F) {
	for _, it := range []item{{kind: lastPiece, number: 1}, {kind: sequenced, number: 1, after: 1}, {kind: unsequenced, number: 1}} {
		it.data = writeMessage(emu.NetEvent{Data: []byte("word")})
		d := datagram{next: 1, has: []byte{2}}
		w := it.appendTo(d.writeStart())[2:]
		f.Add([]byte(w), []byte(w))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		inRoom(t, 1, func(r *room) {
			ann, bob := r.add("ann", "v1"), r.add("bob", "v1")
			for _, c := range r.consoles {
				c.Follow("ann", []string{"ann", "bob"})
			}
			r.run(100 * time.Millisecond)
			start := header{game: 9, call: bob.calls[0].call}.write()
			for _, rest := range [][]byte{first, second} {
				datagram := slices.Concat(start[:len(start)-1], rest)
				ann.Hear("bob", datagram)
				bob.Hear("ann", datagram)
			}
			r.run(100 * time.Millisecond)
			for self, c := range []*console{ann, bob} {
				for _, e := range c.packets {
					if int(e.Client) == self || e.Client > maxClient || len(e.Data) == 0 {
						t.Errorf("console %d got %+v", self, e)
					}
				}
			}
		})
	})
}
