package lockstep

// mostDrained bounds the steps that a game runs after its run has ended. A player is
// behind the log by no more than its delay.
const mostDrained = 2 * MaxDelay

// Drain runs and confirms the steps that the log had when the run ended, so that all
// players end on the same confirmed step. It returns the game's last progress.
func (l *Loop) Drain() (progress Progress, err error) {
	if l.started && l.sound {
		end := min(l.s.step[confirmed], l.tick+mostDrained)
		if l.game.Steps > 0 {
			end = min(end, l.game.Steps)
		}
		if err = l.runTo(end); err == nil && l.sound {
			l.confirm()
		}
	}
	return Progress{Step: l.tick, Confirmed: l.reported, Rollbacks: l.rollbacks}, err
}
