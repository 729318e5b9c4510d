package measure

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"
)

const (
	frameRate = 60
	frameTime = time.Second / frameRate
	// nesFrame is the time between two frames of an NTSC NES.
	nesFrame = 16639267 * time.Nanosecond
	// freeze is the shortest gap between frames that counts as one.
	freeze = 50 * time.Millisecond
	// enoughForTail is how many times a 99th percentile takes: ten then lie beyond it.
	enoughForTail = 1000
)

// errEarly means that the match must go on before a span of it can be judged.
var errEarly = errors.New("the match has not got past the span")

// lap is one run of one frame, as testdata/stopwatch.c writes it.
type lap struct {
	At      time.Duration // on the machine's monotonic clock, which namespaces share
	Frame   int64
	History uint64
	Pads    [8]uint16
}

// span is a stretch of that clock.
type span struct{ from, to time.Duration }

func (s span) holds(t time.Duration) bool { return s.from <= t && t < s.to }

// track is all that one player's core has run.
type track struct {
	port  int
	fresh []lap           // each frame's first run, in order
	runs  map[int64][]lap // every run, by frame
}

func newTrack(port int, laps []lap) track {
	t := track{port: port, runs: map[int64][]lap{}}
	for _, l := range laps {
		if len(t.fresh) == 0 || l.Frame > t.fresh[len(t.fresh)-1].Frame {
			t.fresh = append(t.fresh, l)
		}
		t.runs[l.Frame] = append(t.runs[l.Frame], l)
	}
	return t
}

// parseLaps ignores a lap that is still being written.
func parseLaps(data []byte) ([]lap, error) {
	laps := make([]lap, len(data)/binary.Size(lap{}))
	_, err := binary.Decode(data, binary.NativeEndian, laps)
	return laps, err
}

// after returns the index of the first new frame from a time on.
func (t track) after(at time.Duration) int {
	return sort.Search(len(t.fresh), func(i int) bool { return t.fresh[i].At >= at })
}

// around returns the new frames of a span and one on either side, so that a freeze
// across one of its ends counts in full.
func (t track) around(s span) ([]lap, error) {
	first, last := t.after(s.from)-1, t.after(s.to)
	if first < 0 || last == len(t.fresh) {
		return nil, fmt.Errorf("%w: player %d has no frame on one side of it", errEarly, t.port)
	}
	return t.fresh[first : last+1], nil
}

// presses returns the frames of a span in which a port's pad changed.
func (t track) presses(port int, s span) (changes []lap) {
	for i := max(t.after(s.from), 1); i < t.after(s.to); i++ {
		if t.fresh[i].Pads[port] != t.fresh[i-1].Pads[port] {
			changes = append(changes, t.fresh[i])
		}
	}
	return changes
}

// together reports whether every player's game has run presses of all the others in a span.
func together(tracks []track, s span) bool {
	for _, t := range tracks {
		for _, other := range tracks {
			if len(t.presses(other.port, s)) == 0 {
				return false
			}
		}
	}
	return true
}

// agree fails unless all have run the span's last frame on the same history of pads.
func agree(tracks []track, s span) error {
	frames, err := tracks[0].around(s)
	if err != nil {
		return err
	}
	last, histories := frames[len(frames)-1].Frame, map[uint64]bool{}
	for _, t := range tracks {
		runs := t.runs[last]
		if len(runs) == 0 {
			return fmt.Errorf("%w: player %d has not run frame %d", errEarly, t.port, last)
		}
		histories[runs[len(runs)-1].History] = true
	}
	if len(histories) > 1 {
		return fmt.Errorf("%w: the games differ at frame %d", errEarly, last)
	}
	return nil
}

// smoothness gives the speed of the slowest player, the longest gap between
// anybody's frames, and the share of all their time that was spent in freezes.
func smoothness(tracks []track, s span) (figures, error) {
	var speeds []float64
	var longest, frozen, played time.Duration
	for _, t := range tracks {
		frames, err := t.around(s)
		if err != nil {
			return nil, err
		}
		for i := 1; i < len(frames); i++ {
			gap := frames[i].At - frames[i-1].At
			if longest, played = max(longest, gap), played+gap; gap > freeze {
				frozen += gap
			}
		}
		first, last := frames[0], frames[len(frames)-1]
		speeds = append(speeds, float64(last.Frame-first.Frame)/frameRate/(last.At-first.At).Seconds())
	}
	return figures{"speed": slices.Min(speeds), "gap-ms": ms(longest), "frozen-%": 100 * frozen.Seconds() / played.Seconds()}, nil
}

// latency times each press of a span, from its running on its own player's machine
// to its first running on each other one.
func latency(tracks []track, s span) (figures, error) {
	var times []time.Duration
	presses := 0
	for _, own := range tracks {
		for _, press := range own.presses(own.port, s) {
			presses++
			for _, other := range tracks {
				if other.port == own.port {
					continue
				}
				runs := other.runs[press.Frame]
				i := slices.IndexFunc(runs, func(l lap) bool { return l.Pads[own.port] == press.Pads[own.port] })
				if i < 0 {
					return nil, fmt.Errorf("%w: player %d lacks player %d's press in frame %d", errEarly, other.port, own.port, press.Frame)
				}
				times = append(times, runs[i].At-press.At)
			}
		}
	}
	return spread(presses, times)
}

// answer returns the time from a press until the first new lap in which the player has that pad.
func (t track) answer(at time.Duration, pad uint16) (time.Duration, error) {
	later := t.fresh[t.after(at):]
	i := slices.IndexFunc(later, func(l lap) bool { return l.Pads[t.port] == pad })
	if i < 0 {
		return 0, fmt.Errorf("%w: player %d has not run its own press", errEarly, t.port)
	}
	return later[i].At - at, nil
}

func spread(presses int, times []time.Duration) (figures, error) {
	if len(times) == 0 {
		return nil, errors.New("nobody pressed anything")
	}
	slices.Sort(times)
	f := figures{"presses": float64(presses), "p50-ms": ms(times[len(times)/2]), "max-ms": ms(times[len(times)-1])}
	if len(times) >= enoughForTail {
		f["p99-ms"] = ms(times[len(times)*99/100])
	}
	return f, nil
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
