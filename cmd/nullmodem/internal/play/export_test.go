package play

import "time"

// Hurry runs a frame every millisecond, with sound and run-ahead as at the console's speed.
func (c *Controls) Hurry() { c.clock.frame = time.Millisecond }
