package room_test

import (
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testfuzz"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/wire"
)

var budget = testfuzz.Budget{Fixed: 16 << 20, PerByte: 1024}

// busyTicks is how long the traffic of busyRoom lasts.
const busyTicks = 40

// busyRoom returns a locked room that is playing, and about to pass every kind of
// section: dan asks to join and needs a state, and ann sends a stranger her summary.
func busyRoom(t testing.TB) *network {
	n, ann := found(t, room.Charter{Locked: true}, lobby.Settings{Seats: 4, Options: withRollback})
	n.join("bob", "ann", withKey(roomKey))
	n.Must(ann.Lobby().Start(1, nil))
	n.Run(250 * time.Millisecond)
	n.ask("dan", "bob", withKey(roomKey))
	ann.AddDoors([]string{"eve"})
	n.lose = func(p packet) bool { return p.from == "dan" && p.to == "ann" } // so bob forwards
	return n
}

func addTraffic(f *testing.F, add func(tick, from, to uint8, data []byte)) {
	n := busyRoom(f)
	index := map[string]uint8{"ann": 0, "bob": 1, "dan": 2, "eve": 1}
	for tick := range uint8(busyTicks) {
		for _, p := range n.flying {
			add(tick, index[p.from], index[p.to], p.data)
		}
		n.Tick()
	}
	if n.nodes[2].progress.Step == 0 {
		f.Fatal("the seeds end before dan has a state")
	}
}

// A member is trusted not to lie, so its garbled packet may spoil the game. It may not stop a node.
func FuzzPacketFromMember(f *testing.F) {
	addTraffic(f, func(tick, from, to uint8, data []byte) { f.Add(tick, from, to, data) })
	f.Fuzz(func(t *testing.T, tick, from, to uint8, data []byte) {
		n := busyRoom(t)
		n.Run(time.Duration(tick%busyTicks) * hop)
		n.garbled = true
		budget.Spend(t, data, func() {
			_ = n.nodes[to%3].Receive(n.Now, n.nodes[from%3].person, data)
			n.Run(500 * time.Millisecond)
		})
		if ann := n.nodes[0]; ann.Status().Closed {
			t.Fatalf("the host's room closed: %v", ann.Err())
		}
	})
}

func FuzzPacketFromStranger(f *testing.F) {
	addTraffic(f, func(tick, _, to uint8, data []byte) { f.Add(tick, to, data) })
	f.Fuzz(func(t *testing.T, tick, to uint8, data []byte) {
		n := busyRoom(t)
		n.Run(time.Duration(tick%busyTicks) * hop)
		budget.Spend(t, data, func() {
			_ = n.nodes[to%3].Receive(n.Now, "eve", data)
			n.Run(time.Second)
		})
		for _, c := range n.nodes {
			if s := c.Status(); c.err != nil || c.progress.Step < 45 || s.Closed || s.Rejoining || !s.Settled || c.IsMember("eve") {
				t.Fatalf("a stranger left %s at %+v, %+v, with the error %v", c.person, c.progress, s, c.err)
			}
		}
	})
}

// welcomeReply is the packet in which a door gives a node a welcome of one chunk.
func welcomeReply(to uint16, welcome []byte) []byte {
	const replySection, chunkFollows = 4, 0
	var reply, w wire.Writer
	reply.Bool(true)
	reply.Byte(chunkFollows)
	reply.Uint(1) // the serial
	reply = append(reply, make([]byte, welcomeReplyGap)...)
	reply.Count(len(welcome))
	reply.Count(0)
	reply.Bytes(snappy.Encode(nil, welcome))
	w.Fixed(roomID)
	w.Byte(0)
	w.Fixed(1)
	w = append(w, byte(to), byte(to>>8), replySection)
	w.Bytes(reply)
	return w
}

// welcomeReplyGap is the bytes of a reply's view, run and step, all zero in a welcome.
const welcomeReplyGap = 9 + 1 + 1

// A welcome travels compressed, where changing a packet's bytes seldom reaches it.
func FuzzWelcome(f *testing.F) {
	n := busyRoom(f)
	dan := n.nodes[2]
	var last packet
	n.lose = func(p packet) bool {
		if p.to == "dan" && p.from == "bob" && len(p.data) > len(last.data) {
			last = p
		}
		return false
	}
	n.Until("dan is admitted", time.Second, func() bool { return dan.Status().ID != 0 })
	id := uint16(dan.Status().ID)
	var genuine []byte
	for i := range last.data { // the chunk is the packet's tail
		if chunk, err := snappy.Decode(nil, last.data[i:]); err == nil && len(chunk) > len(genuine) {
			genuine = chunk
		}
	}
	f.Add(genuine)
	f.Fuzz(func(t *testing.T, welcome []byte) {
		n := busyRoom(t)
		dan := n.nodes[2]
		n.Tick()
		n.garbled = true
		budget.Spend(t, welcome, func() {
			err := dan.Receive(n.Now, "bob", welcomeReply(id, welcome))
			if admitted := dan.Lobby() != nil; admitted != (err == nil) && len(welcome) <= 16<<10 || string(welcome) == string(genuine) && !admitted {
				t.Fatalf("admitted: %t, with the error %v", admitted, err)
			}
			n.Run(time.Second)
			if err != nil && dan.progress.Step == 0 {
				t.Fatalf("a malformed welcome kept dan out: %+v, %v", dan.Status(), dan.Err())
			}
		})
	})
}
