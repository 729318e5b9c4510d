package lockstep_test

import (
	"encoding/binary"
	"runtime"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// steadyDuel returns a function that plays one step on two machines, with the lane
// and rollback, five steps apart. It reuses its own memory, so that whatever is
// allocated is the package's.
func steadyDuel(t testing.TB) (step func(), progress *[2]lockstep.Progress) {
	const flight = 5
	var (
		now           time.Duration
		n             int
		streams       [2]*lockstep.Streams
		loops         [2]*lockstep.Loop
		lane, entries [flight][2][]byte
	)
	members := []ordering.Member{{ID: 1, Person: "ann", Player: true}, {ID: 2, Person: "bob", Player: true}}
	for i, member := range members {
		streams[i] = lockstep.NewStreams(0, lockstep.StreamsConfig{
			Self: member.ID, Run: 1, Options: lockstep.Options{Lane: true, Rollback: 8},
			Send: func(entry []byte) error {
				entries[n%flight][i] = append(entries[n%flight][i], entry...)
				return nil
			},
			Members: func() []ordering.Member { return members },
			Host:    func() ordering.ID { return 1 },
			Path:    func(ordering.ID) (time.Duration, bool, time.Duration) { return 2 * flight * frame, true, 0 },
		}, []string{"ann", "bob"})
		var state uint64
		pad := make([]byte, 1)
		loops[i] = lockstep.NewLoop(lockstep.Game{
			Sample: func(step, _ int) []byte { pad[0] = byte(step / 10); return pad },
			Step: func(s lockstep.Step) error {
				for _, input := range s.Inputs {
					for _, b := range input {
						state = 31*state + uint64(b)
					}
				}
				return nil
			},
			Save:        func(buf []byte) ([]byte, error) { return binary.LittleEndian.AppendUint64(buf, state), nil },
			Restore:     func(saved []byte) error { state = binary.LittleEndian.Uint64(saved); return nil },
			Fingerprint: func() (uint64, error) { return state, nil },
		})
	}
	progress = new([2]lockstep.Progress)
	step = func() {
		n, now = n+1, now+frame
		packets, logged := &lane[n%flight], &entries[n%flight]
		for i, author := range members {
			if len(logged[i]) > 0 {
				for _, s := range streams {
					s.Hear(now, ordering.Entry{Kind: ordering.Message, Member: author, Data: logged[i]})
				}
			}
			if len(packets[i]) > 0 && streams[1-i].Receive(now, author.ID, packets[i]) != nil {
				t.Fatal("a malformed packet")
			}
			logged[i] = logged[i][:0]
		}
		for i, s := range streams {
			s.Tick(now, true)
			var err error
			if progress[i], err = loops[i].Advance(now, s, 1); err != nil {
				t.Fatal(err)
			}
			packets[i] = s.Packet(members[1-i].ID, packets[i][:0])
		}
	}
	for range 5000 { // until every buffer has its size
		step()
	}
	return step, progress
}

// BenchmarkSteadyStep is one step on each of two machines.
func BenchmarkSteadyStep(b *testing.B) {
	step, progress := steadyDuel(b)
	before := progress[0]
	b.ReportAllocs()
	var first, last runtime.MemStats
	runtime.ReadMemStats(&first)
	for b.Loop() {
		step()
	}
	runtime.ReadMemStats(&last)
	// allocs/op is rounded down, which would hide what only some steps do.
	b.ReportMetric(float64(last.Mallocs-first.Mallocs), "allocs-in-all")
	b.ReportMetric(float64(progress[0].Step-before.Step)/float64(b.N), "steps/op")
	b.ReportMetric(float64(progress[0].Rollbacks-before.Rollbacks)/float64(b.N), "rollbacks/op")
}
