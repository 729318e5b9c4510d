package paddles

// Lengths are in 256ths of a pixel from the middle of the court, with right and
// down positive. Times are in frames. Angles run clockwise from the right. No
// product passes 31 bits, so the size of an int does not matter.
const (
	px     = 256
	turn   = 1 << 16
	degree = turn / 360
	unit   = 1024 // the sine of a right angle
)

type point struct{ x, y int }

// sin is Bhaskara's approximation, which is good to 0.2%.
func sin(angle int) int {
	const half = 512
	a := wrap(angle) / (turn / 2 / half)
	p := a % half * (half - a%half)
	s := 4 * unit * p / (5*half*half/4 - p)
	if a >= half {
		return -s
	}
	return s
}

func cos(angle int) int { return sin(angle + turn/4) }

func polar(angle, length int) point {
	return point{cos(angle) * length / unit, sin(angle) * length / unit}
}

// wrap brings an angle into [0, turn).
func wrap(angle int) int { return angle & (turn - 1) }

func clamp(v, low, high int) int { return max(low, min(high, v)) }

func abs(v int) int { return max(v, -v) }

func sign(v int) int { return clamp(v, -1, 1) }

// side is an edge of the court, and the seat that guards it.
type side int

const (
	left side = iota
	right
	bottom
	top
	nobody
)

func (s side) upright() bool { return s == left || s == right }

func (s side) outward() int { return [...]int{left: -1, right: 1, bottom: 1, top: -1}[s] }

// local splits p into how far it is along the side, and how far out towards it.
func (s side) local(p point) (along, out int) {
	if s.upright() {
		return p.y, p.x * s.outward()
	}
	return p.x, p.y * s.outward()
}

// global undoes local.
func (s side) global(along, out int) point {
	if s.upright() {
		return point{out * s.outward(), along}
	}
	return point{along, out * s.outward()}
}

// inward is the angle that leads straight away from the side.
func (s side) inward() int {
	return [...]int{left: 0, right: turn / 2, bottom: turn * 3 / 4, top: turn / 4}[s]
}

// clockwise is 1 if turning clockwise from inward leads up the side's own axis, else -1.
func (s side) clockwise() int { return [...]int{left: 1, right: -1, bottom: 1, top: -1}[s] }

// court is the shape and pace of the game for a number of seats.
type court struct {
	half       point
	post       int // the wall at each end of a goal
	lives      int
	serveSpeed int
	topSpeed   int // of a ball that was not smashed
}

var (
	wideCourt   = court{half: point{142 * px, 96 * px}, lives: maxLives, serveSpeed: 11 * px / 4, topSpeed: 6 * px}
	squareCourt = court{half: point{100 * px, 100 * px}, post: 16 * px, lives: 3, serveSpeed: 2 * px, topSpeed: 5 * px}
)

// line is how far the side is from the middle.
func (c *court) line(s side) int {
	_, out := s.local(c.half)
	return abs(out)
}

// span is half the side's length.
func (c *court) span(s side) int {
	along, _ := s.local(c.half)
	return along
}

// mouth is half the width of the side's goal.
func (c *court) mouth(s side) int { return c.span(s) - c.post }

// scramble is the finaliser of SplitMix64.
func scramble(v uint64) uint64 {
	v += 0x9e3779b97f4a7c15
	v = (v ^ v>>30) * 0xbf58476d1ce4e5b9
	v = (v ^ v>>27) * 0x94d049bb133111eb
	return v ^ v>>31
}

// dice is a random sequence.
type dice uint64

// roll returns a number from low to high, inclusive.
func (d *dice) roll(low, high int) int {
	*d = dice(scramble(uint64(*d)))
	return low + int(uint64(*d)%uint64(high-low+1))
}
