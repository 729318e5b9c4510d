package tlcs900

import "encoding/binary"

// Size is the width of an operand: 1<<Size bytes.
type Size uint8

// The sizes, as instructions encode them.
const (
	Byte Size = iota
	Word
	Long
)

// Bytes is the size in bytes.
func (s Size) Bytes() uint32 { return 1 << (s & 3) }

func (s Size) bits() uint32 { return 8 << (s & 3) }
func (s Size) mask() uint32 { return masks[s&3] }

var masks = [4]uint32{0xFF, 0xFFFF, 0xFFFFFFFF}

// signed extends the sign of a value of this size.
func (s Size) signed(v uint32) int32 {
	spare := (32 - s.bits()) & 31
	return int32(v<<spare) >> spare
}

// pick chooses among an instruction's costs, which the manual lists by size.
func (s Size) pick(b, w, l int) int {
	switch s {
	case Byte:
		return b
	case Word:
		return w
	}
	return l
}

// Bus is whatever is not plain memory. Values are little-endian.
type Bus interface {
	Read(address uint32, size Size) uint32
	Write(address uint32, size Size, value uint32)
}

// PageSize is the unit in which memory is mapped.
const PageSize = 4096

const addressMask = 0xFFFFFF

type page struct {
	data     *[PageSize]byte
	writable bool
	wait     uint8
}

// Map puts whole pages of memory at an address. Writes go to the Bus unless it
// is writable, and fetching an instruction from it takes wait cycles a byte.
func (c *CPU) Map(address uint32, memory []byte, writable bool, wait uint8) {
	for at := 0; at < len(memory); at += PageSize {
		*c.page(address + uint32(at)) = page{(*[PageSize]byte)(memory[at:]), writable, wait}
	}
}

// Unmap gives length bytes back to the Bus.
func (c *CPU) Unmap(address, length uint32) {
	for at := uint32(0); at < length; at += PageSize {
		*c.page(address + at) = page{}
	}
}

func (c *CPU) page(address uint32) *page { return &c.pages[address&addressMask/PageSize] }

// Read reads memory as an instruction would.
func (c *CPU) Read(address uint32, size Size) uint32 {
	data, at := c.page(address).data, address%PageSize
	switch {
	case data != nil && at <= PageSize-4:
		return binary.LittleEndian.Uint32(data[at:]) & size.mask()
	case data == nil && at+size.Bytes() <= PageSize:
		return c.Bus.Read(address&addressMask, size)
	case size == Byte:
		return uint32(data[at])
	}
	half := size - 1
	return c.Read(address, half) | c.Read(address+half.Bytes(), half)<<half.bits()
}

// Write writes memory as an instruction would.
func (c *CPU) Write(address uint32, size Size, value uint32) {
	p, at := c.page(address), address%PageSize
	switch {
	case at+size.Bytes() > PageSize:
		half := size - 1
		c.Write(address, half, value)
		c.Write(address+half.Bytes(), half, value>>half.bits())
	case !p.writable:
		c.Bus.Write(address&addressMask, size, value&size.mask())
	case size == Byte:
		p.data[at] = byte(value)
	case size == Word:
		binary.LittleEndian.PutUint16(p.data[at:], uint16(value))
	default:
		binary.LittleEndian.PutUint32(p.data[at:], value)
	}
}

// Push does what PUSH does.
func (c *CPU) Push(size Size, value uint32) {
	c.R[XSP] -= size.Bytes()
	c.Write(c.R[XSP], size, value)
}

func (c *CPU) pop(size Size) uint32 {
	value := c.Read(c.R[XSP], size)
	c.R[XSP] += size.Bytes()
	return value
}

// prefetch loads the next instruction, which is at most seven bytes long.
func (c *CPU) prefetch() {
	c.PC &= addressMask
	p, at := c.page(c.PC), c.PC%PageSize
	c.start, c.wait, c.cost = c.PC, int(p.wait), 0
	if p.data != nil && at <= PageSize-8 {
		c.queue = binary.LittleEndian.Uint64(p.data[at:])
	} else {
		c.queue = uint64(c.Read(c.PC, Long)) | uint64(c.Read(c.PC+4, Long))<<32
	}
}

// take removes the next bytes from the instruction. The caller masks the result.
func (c *CPU) take(bytes uint32) uint32 {
	value := uint32(c.queue)
	c.queue >>= bytes * 8 & 63
	c.PC += bytes
	c.cost += int(bytes) * c.wait
	return value
}

func (c *CPU) fetch8() uint8          { return uint8(c.take(1)) }
func (c *CPU) fetch16() uint32        { return c.take(2) & 0xFFFF }
func (c *CPU) fetch24() uint32        { return c.take(3) & addressMask }
func (c *CPU) fetch(size Size) uint32 { return c.take(size.Bytes()) & size.mask() }
func (c *CPU) displacement8() uint32  { return uint32(int8(c.take(1))) }
func (c *CPU) displacement16() uint32 { return uint32(int16(c.take(2))) }
