package play

import "time"

// Controls work a game that has no room. They may be used only within [Config.Between].
type Controls struct {
	match  *match
	clock  *clock
	replay *replay // if the game is one
}

// The range of speeds.
const (
	MinSpeed = 0.25
	MaxSpeed = 8
)

// SetSpeed has the game run so many times as fast as its console. It has sound only at 1.
func (c *Controls) SetSpeed(speed float64) {
	c.clock.frame = time.Duration(float64(frameTime(c.match.console.Info())) / speed)
	c.match.silent = speed != 1
}
