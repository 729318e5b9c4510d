package lockstep

import (
	"math"
	"time"
)

const (
	// slack is how many steps the clock runs on while the game waits. That much is
	// made up afterwards, so jitter costs no speed and a long wait causes no rush.
	slack = 2
	// A clock that leads by more than tolerance steps is slowed: at each step by gain
	// times its lead, but by no more than maxSlowing of a step, which nobody sees.
	tolerance  = 0.2
	gain       = 0.03
	maxSlowing = 0.1
	// frameJitter is how long, in steps, a step that is due may be left for the next call.
	frameJitter = 0.6
	// A watcher's steps come in bursts, so it stays some way behind them. A player
	// about to take a seat on the lane keeps close.
	watcherLag = 48
	playerLag  = 6
)

// lag is how far a member with no seat may trail the known steps.
func (l *Loop) lag(player bool) int {
	if player && l.s.options.Lane {
		return playerLag
	}
	return watcherLag
}

// moveClock lets time pass and returns how many steps are due.
func (l *Loop) moveClock(now time.Duration, player bool) int {
	s := l.s
	elapsed := s.steps(max(now-l.at, 0))
	seated := false
	for t := range s.mine {
		seated = seated || t.start[known] >= 0
	}
	if s.pausedBy != "" {
		elapsed = 0
	}
	l.clock += elapsed
	if seated {
		lead, furthest := s.others()
		if lead > tolerance {
			l.clock -= min(lead*gain, maxSlowing) * elapsed
		}
		if furthest > l.clock+1 {
			l.clock = furthest
		}
	} else if lag := float64(l.lag(player)); float64(s.step[known])-l.clock > lag {
		l.clock = float64(s.step[known]) - lag/2
	}
	l.clock = max(min(l.clock, float64(l.stepLimit()+slack)), float64(l.newest-1))
	s.pace.clock, s.pace.clockAt, s.pace.ticking = l.clock, now, seated && s.pausedBy == ""

	// A caller whose frames fall near the steps' own times would run none or two in turn.
	// So a step that has only just become due, and would be one too many, is put off.
	due := int(l.clock) + 1
	l.putOff = due > l.due+max(int(math.Round(elapsed)), 1) && l.clock-math.Floor(l.clock) < frameJitter
	if l.putOff {
		due--
	}
	l.due = due
	if s.pausedBy != "" && s.states.asked {
		// Inputs are read ahead, so a latecomer's log may begin past where the game stands.
		due = max(due, min(s.states.askFrom, s.step[confirmed]))
	}
	return l.game.limit(due)
}
