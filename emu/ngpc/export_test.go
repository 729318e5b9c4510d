package ngpc

// Peek reads any address as the game would.
func (c *Console) Peek(address uint32) byte { return c.peek(address) }
