package gameplay

import "time"

const (
	// speedOver is the least VIs over which a core's speed is judged. Its speed limiter may
	// owe 50 ms at either end, which is 1% of that.
	speedOver = 300
	// fullSpeed is the share of the console's rate that a core must keep.
	fullSpeed = 0.985
	// longPause between polls is a loading screen or an outage, which no frame of delay makes up for.
	longPause = 120 * time.Millisecond
	// firstTrial is how long a core keeps the spare frame before it tries without. Each
	// time that it proves to need it again, that doubles.
	firstTrial = 20 * time.Second
)

// framesOf returns a core's delay, given the run's: the trip and a spare frame.
//
// A core does without the spare frame. It sends its key before it waits for the others', and
// its speed limiter takes that wait from the time that it would sleep. So an input may be late by
// nearly as much of a frame as the emulator leaves idle. Only one that is short of time needs it.
func framesOf(runDelay int, short bool) int {
	if short {
		return runDelay
	}
	return max(runDelay-1, 1)
}

// speed finds out whether a core is short of time, from the VI counts in its sync packets.
// Cores wait for each other, so every node finds the same.
type speed struct {
	short bool
	since time.Time // when it was last found to be
	trial time.Duration

	from     time.Time // of the stretch being judged, or zero if that had a long pause
	fromVI   int
	polledAt time.Time
}

func (s *speed) poll(now time.Time) {
	if now.Sub(s.polledAt) > longPause {
		s.from = time.Time{}
	}
	s.polledAt = now
}

func (s *speed) sync(now time.Time, vi int) {
	if !s.from.IsZero() && now.Sub(s.polledAt) <= longPause {
		if vi-s.fromVI < speedOver {
			return
		}
		s.judge(now, float64(vi-s.fromVI)/now.Sub(s.from).Seconds())
	}
	s.from, s.fromVI = now, vi
}

// judge takes the VIs a second, of which a console has 60, or 50 in Europe.
func (s *speed) judge(now time.Time, rate float64) {
	switch full := rate >= 60*fullSpeed || rate >= 50*fullSpeed && rate <= 50/fullSpeed; {
	case full:
		s.short = s.short && now.Sub(s.since) < s.trial
	case s.short:
		s.since = now
	default:
		s.short, s.since, s.trial = true, now, max(2*s.trial, firstTrial)
	}
}
