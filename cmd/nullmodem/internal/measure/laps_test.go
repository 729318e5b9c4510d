package measure

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"testing"
	"time"
)

const milli = time.Millisecond

// tick is the frame of the matches made up here, chosen for round figures.
const tick = 20 * milli

// duel makes up a match in which player 0 changes its pad every tenth frame. Player 1
// guesses that it has not, until the nth change arrives after trip(n) and is rolled back to.
func duel(frames int, trip func(n int) time.Duration) []track {
	var own, other []lap
	run := func(at time.Duration, frame, known int) lap {
		pad := uint16(min(frame/10, known))
		return lap{At: at, Frame: int64(frame), History: uint64(pad), Pads: [8]uint16{pad}}
	}
	known := 0
	for frame := range frames {
		at := time.Duration(frame) * tick
		own = append(own, run(at, frame, frames))
		if arrival := time.Duration(known+1)*10*tick + trip(known+1); arrival <= at {
			known++
			for again := known * 10; again < frame; again++ {
				other = append(other, run(arrival, again, known))
			}
		}
		other = append(other, run(at, frame, known))
	}
	return []track{newTrack(0, own), newTrack(1, other)}
}

func always(d time.Duration) func(int) time.Duration { return func(int) time.Duration { return d } }

func check(t *testing.T, got figures, err error, want figures) {
	t.Helper()
	if err != nil || len(got) != len(want) {
		t.Fatalf("got %v and %v, want %v", got, err, want)
	}
	for unit, value := range want {
		if have, ok := got[unit]; !ok || math.Abs(have-value) > 1e-4 {
			t.Errorf("%s is %v, want %v", unit, have, value)
		}
	}
}

func TestLatencyRunsToTheRollback(t *testing.T) {
	// Of a thousand presses, ten each take 51, 52 and so on to 150 ms.
	tracks := duel(10100, func(n int) time.Duration { return time.Duration(51+n%100) * milli })
	f, err := latency(tracks, span{tick, 10001 * tick})
	check(t, f, err, figures{"presses": 1000, "p50-ms": 101, "p99-ms": 150, "max-ms": 150})
}

func TestFewPressesGiveNoTail(t *testing.T) {
	f, err := latency(duel(10100, always(55*milli)), span{tick, 10000 * tick})
	check(t, f, err, figures{"presses": 999, "p50-ms": 55, "max-ms": 55})
}

func TestAPressOnItsWayIsWaitedFor(t *testing.T) {
	tracks, s := duel(103, always(55*milli)), span{tick, 101 * tick}
	if f, err := latency(tracks, s); !errors.Is(err, errEarly) {
		t.Errorf("latency gave %v and %v", f, err)
	}
	if err := agree(tracks, s); !errors.Is(err, errEarly) {
		t.Errorf("games that differ gave %v", err)
	}
	if err := agree(duel(104, always(55*milli)), s); err != nil {
		t.Errorf("games that have been put right gave %v", err)
	}
	if f, err := latency(tracks, span{tick, 5 * tick}); err == nil {
		t.Errorf("a span with no press gave %v", f)
	}
}

// paced returns a player whose frames come after these gaps.
func paced(gaps ...time.Duration) track {
	laps := []lap{{}}
	for i, gap := range gaps {
		laps = append(laps, lap{At: laps[i].At + gap, Frame: int64(i + 1)})
	}
	return newTrack(0, laps)
}

func TestAFreezeAcrossTheEndCountsInFull(t *testing.T) {
	steady := paced(slices.Repeat([]time.Duration{tick}, 20)...)
	halting := paced(tick, freeze, 60*milli, tick, 250*milli, time.Minute)
	f, err := smoothness([]track{steady, halting}, span{milli, 200 * milli})
	check(t, f, err, figures{"gap-ms": 250, "frozen-%": 100 * 310.0 / 600, "speed": 5 / 0.4 / frameRate})

	if f, err := smoothness([]track{steady, paced(tick, tick)}, span{milli, 200 * milli}); !errors.Is(err, errEarly) {
		t.Errorf("a player that is still frozen gave %v and %v", f, err)
	}
}

func TestTogetherTakesEverybodysPresses(t *testing.T) {
	both := []lap{{}, {At: tick, Frame: 1, Pads: [8]uint16{1, 1}}}
	alone := []lap{{}, {At: tick, Frame: 1, Pads: [8]uint16{0, 1}}}
	s := span{0, 2 * tick}
	if !together([]track{newTrack(0, both), newTrack(1, both)}, s) || together([]track{newTrack(0, both), newTrack(1, alone)}, s) {
		t.Error("only players who run each other's presses are together")
	}
}

func TestAnAnswerIsTimedFromThePress(t *testing.T) {
	own := duel(50, always(0))[0]
	if took, err := own.answer(20*tick-7*milli, 2); err != nil || took != 7*milli {
		t.Errorf("got %v and %v, want 7ms", took, err)
	}
	if took, err := own.answer(35*tick, 2); !errors.Is(err, errEarly) {
		t.Errorf("a pad that was held only before the press gave %v and %v", took, err)
	}
}

func TestAHalfWrittenLapIsLeftOut(t *testing.T) {
	want := []lap{{At: 1, Frame: 2, History: 3, Pads: [8]uint16{7: 4}}}
	data, _ := binary.Append(nil, binary.NativeEndian, want)
	if got, err := parseLaps(append(data, data[:9]...)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}
