package play

// Controls work a game that has no room. They may be used only within [Config.Between].
type Controls struct {
	match *match
}

// Reset presses the console's reset button.
func (c *Controls) Reset() error {
	c.match.wasReset = true
	return c.match.console.Reset()
}
