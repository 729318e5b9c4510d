package lockstep_test

import (
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testfuzz"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// modes are the options that a fuzzer's first argument chooses from.
var modes = []lockstep.Options{
	{Lane: true, Rollback: 8, FingerprintEvery: 4},
	{FingerprintEvery: 4},
	{Lane: true, NoStates: true, FingerprintEvery: 4},
}

var budget = testfuzz.Budget{Fixed: 16 << 20, PerByte: 1024}

func playing(t testing.TB, mode uint8) (m *match, ann, bob *machine) {
	m = newMatch(t, modes[int(mode)%len(modes)], 20*ms, "ann", "bob", "bob", "")
	m.Run(200 * ms)
	return m, m.machines[0], m.machines[1]
}

// playOn fails if what the members go on to send, packets and snapshots, cannot be read.
func (m *match) playOn() {
	m.Run(300 * ms)
	m.join("cat", 1)
	m.Run(100 * ms)
	m.changeView()
	m.Run(100 * ms)
}

func FuzzLanePacket(f *testing.F) {
	m, _, bob := playing(f, 0)
	m.lose = func(p lanePacket) bool {
		if p.from == bob {
			f.Add(uint8(0), p.data)
			f.Add(uint8(2), p.data)
		}
		return false
	}
	m.Run(50 * ms)
	f.Fuzz(func(t *testing.T, mode uint8, packet []byte) {
		m, ann, bob := playing(t, mode)
		budget.Spend(t, packet, func() {
			confirmed, own := ann.Confirmed(), ann.Seats(nil)[0]
			_ = ann.Receive(m.Now, bob.id, packet)
			if ann.Confirmed() != confirmed || ann.Seats(nil)[0].Next != own.Next {
				t.Fatal("bob's lane confirmed a step, or filled ann's seat")
			}
			m.playOn()
		})
	})
}

func FuzzEntry(f *testing.F) {
	for mode := range uint8(len(modes)) {
		m, _, bob := playing(f, mode)
		first := len(m.log)
		m.Run(50 * ms)
		m.Must(bob.Pause(false))
		m.Must(bob.Release(2))
		m.Must(bob.ReleaseAll())
		m.Run(100 * ms)
		bob.differsFrom = 0 // for repairs, and then their failure
		m.Until("bob gives up", 5*time.Second, func() bool { return bob.err != nil || m.options.NoStates })
		for _, entry := range m.log[first:] {
			if entry.Member.ID == bob.id {
				f.Add(mode, entry.Data)
			}
		}
	}
	f.Fuzz(func(t *testing.T, mode uint8, entry []byte) {
		m, ann, bob := playing(t, mode)
		budget.Spend(t, entry, func() {
			m.write(ordering.Entry{Kind: ordering.Message, Member: m.members[1], Data: entry})
			m.playOn()
		})
		m.hear(ann, time.Hour)
		if m.hear(bob, time.Hour); ann.Confirmed() != bob.Confirmed() {
			t.Fatalf("from one log ann confirmed %d steps, and bob %d", ann.Confirmed(), bob.Confirmed())
		}
	})
}

func FuzzNote(f *testing.F) {
	for mode := range uint8(len(modes)) {
		_, ann, bob := playing(f, mode)
		f.Add(mode, true, bob.Note())
		f.Add(mode, false, lockstep.Gather([][]byte{ann.Note(), bob.Note()}))
	}
	f.Fuzz(func(t *testing.T, mode uint8, gather bool, note []byte) {
		m, ann, _ := playing(t, mode)
		budget.Spend(t, note, func() {
			if gather {
				note = lockstep.Gather([][]byte{ann.Note(), note})
			}
			m.write(ordering.Entry{Kind: ordering.NewView, Data: note})
			m.playOn()
		})
	})
}

func FuzzSnapshot(f *testing.F) {
	for mode := range uint8(len(modes)) {
		m, ann, bob := playing(f, mode)
		f.Add(mode, ann.Snapshot())
		m.Must(bob.ReleaseAll())
		m.Run(150 * ms)
		f.Add(mode, ann.Snapshot())
	}
	f.Fuzz(func(t *testing.T, mode uint8, snapshot []byte) {
		m, _, _ := playing(t, mode)
		cat := m.join("cat", 1)
		budget.Spend(t, snapshot, func() {
			streams, err := lockstep.ResumeStreams(m.Now, m.config(cat), snapshot)
			if err != nil {
				return
			}
			cat.Streams = streams
			before := cat.Confirmed()
			m.Run(300 * ms)
			m.changeView()
			if cat.Snapshot(); cat.Confirmed() < before || cat.Confirmed() > cat.Known() {
				t.Fatalf("from %d, %d steps are confirmed and %d known", before, cat.Confirmed(), cat.Known())
			}
		})
	})
}

func FuzzOptions(f *testing.F) {
	f.Add(0, 0, 0, 8, 4, int64(0), true, false, false)
	f.Add(0, 0, 0, 0, 4, int64(0), true, true, false)
	f.Add(0, 0, 1, 0, 0, int64(time.Second), false, false, true)
	f.Fuzz(func(t *testing.T, least, most, start, rollback, every int, step int64, lane, noStates, fromHost bool) {
		options := lockstep.Options{
			Delay: lockstep.Delay{Min: least, Max: most, Start: start}, Rollback: rollback, FingerprintEvery: every,
			StepTime: time.Duration(step), Lane: lane, NoStates: noStates, FromHost: fromHost,
		}
		if options.Check() != nil {
			return
		}
		m, ann, bob := duel(t, options, 20*ms)
		if m.Run(300 * ms); ann.err != nil || bob.err != nil || ann.Confirmed() == 0 && options.StepTime <= frame {
			t.Fatalf("%+v: %d steps, %v, %v", options, ann.Confirmed(), ann.err, bob.err)
		}
	})
}
