package ngpc

// Peek reads any address as the game would.
func (c *Console) Peek(address uint32) byte { return c.peek(address) }

// Font is the system font, which comparisons with another emulator replace with its.
var Font = &font
