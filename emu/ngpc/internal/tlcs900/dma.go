package tlcs900

// Transfer moves one element on a micro DMA channel, 0 to 3, and reports whether
// that was its last.
func (c *CPU) Transfer(channel int) (done bool) {
	at := uint8(channel) * 4
	from, to := c.control(controlSource+at, Long).whole, c.control(controlDestination+at, Long).whole
	mode := c.control(controlMode+at, Byte).get()
	size := min(Size(mode&3), Long)
	if kind := mode >> 2 & 7; kind >= 5 { // counter mode only counts requests
		*from++
		c.Spend(5)
	} else {
		c.Write(*to, size, c.Read(*from, size))
		switch kind {
		case 0:
			*to += size.Bytes()
		case 1:
			*to -= size.Bytes()
		case 2:
			*from += size.Bytes()
		case 3:
			*from -= size.Bytes()
		}
		c.Spend(size.pick(8, 8, 12))
	}
	count := c.control(controlCount+at, Word)
	count.set(count.get() - 1)
	return count.get() == 0
}
