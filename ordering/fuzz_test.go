package ordering_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testfuzz"
	"github.com/nullmodem-net/nullmodem/ordering"
)

var budget = testfuzz.Budget{Fixed: 8 << 20, PerByte: 256}

// busyRoom returns a room that is about to pass every kind of message: offers and
// entries, then a view change's invitations and answers.
func busyRoom(t testing.TB) *network {
	n := newNetwork(t)
	n.tune = func(c *ordering.Config) {
		c.PlayOn, c.Timeout = true, time.Second
		c.Note = func() []byte { return []byte("note") }
		c.Gather = func(notes [][]byte) []byte { return notes[0] }
	}
	ann, bob, cat := n.trio()
	wes := n.watcher(ann, "wes")
	n.say(bob, "hello")
	n.Must(cat.Keep("hat", []byte("red")))
	n.Must(bob.Admit(ordering.Member{ID: 50, Person: "dan", Info: []byte("info")}))
	wes.SetPlayer(false)
	n.Tick()
	ann.Leave()
	return n
}

func FuzzMessage(f *testing.F) {
	const ticks = 16
	n := busyRoom(f)
	for tick := range uint8(ticks) {
		for _, p := range n.flying {
			f.Add(tick, uint8(p.from.ID-1), uint8(p.to.ID-1), p.data)
			// Entries that are off by one are well formed, and their receiver is about to lead.
			for i := 0; tick == 1 && p.from.Person == "ann" && p.to.Person == "bob" && i < len(p.data); i++ {
				garbled := bytes.Clone(p.data)
				garbled[i]--
				f.Add(tick, uint8(0), uint8(1), garbled)
			}
		}
		n.Tick()
	}
	f.Fuzz(func(t *testing.T, tick, from, to uint8, data []byte) {
		n := busyRoom(t)
		n.Run(time.Duration(tick%ticks) * hop)
		sender, receiver := ordering.Peer{ID: 99, Person: "eve"}, n.members[int(to)%len(n.members)]
		if int(from) < len(n.members) {
			sender = n.members[from].Peer
		}
		budget.Spend(t, data, func() {
			before := receiver.Snapshot()
			err := receiver.Receive(n.Now, sender, data)
			if (err != nil || sender.Person == "eve") && !bytes.Equal(before, receiver.Snapshot()) {
				t.Fatalf("a message from %s changed the log, with the error %v", sender.Person, err)
			}
			n.Run(2 * time.Second) // which fails if anybody now sends what another cannot read
		})
		for _, m := range n.members {
			for i := 1; i < len(m.heard); i++ {
				if m.heard[i].Seq != m.heard[i-1].Seq+1 {
					t.Fatalf("%s heard seq %d after %d", m.Person, m.heard[i].Seq, m.heard[i-1].Seq)
				}
			}
		}
	})
}

func FuzzSnapshot(f *testing.F) {
	n := busyRoom(f)
	for range 4 {
		n.Run(50 * time.Millisecond)
		f.Add(n.members[1].Snapshot())
	}
	f.Fuzz(func(t *testing.T, snapshot []byte) {
		config := ordering.Config{Self: ordering.Member{ID: 50, Person: "dan"}, PlayOn: true, Hear: func(ordering.Entry) {}}
		budget.Spend(t, snapshot, func() {
			log, err := ordering.Resume(0, config, snapshot)
			if err != nil {
				return
			}
			if _, err := ordering.Resume(0, config, log.Snapshot()); err != nil {
				t.Fatalf("its own snapshot: %v", err)
			}
			log.SetPlayer(true)
			for now := time.Duration(0); now < 8*time.Second; now += 50 * time.Millisecond {
				log.Tick(now)
				log.PlayOn()
				for peer := range log.Peers {
					log.Message(now, peer.ID, nil)
				}
			}
		})
	})
}
