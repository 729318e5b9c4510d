package paddles

import "github.com/nullmodem-net/nullmodem/emu"

const (
	paddleHalf = 18 * px
	wideHalf   = 28 * px

	runSpeed = 15 * px / 4
	// A tap moves a paddle a pixel or two, and it stops sooner than it starts.
	acceleration = px * 5 / 8
	braking      = px * 5 / 4
	deadZone     = 6000

	dashSpeed = 8 * px
	dashTime  = 7
	dashRest  = 55 // from one dash to the next

	swingTime = 10
	// A swing at nothing leaves the paddle slow for a while: the price of a smash.
	swingRest = 22

	hurtTime  = 40
	flashTime = 8
)

type paddle struct {
	lives, wins int
	at, speed   int // along its side
	computer    bool
	held        triggers
	plan        plan
	shield      bool

	// These count down to zero.
	swing, dash, wide, hurt, flash int
}

type triggers struct{ smash, dash bool }

// control is all that a player can ask of a paddle, person or computer.
type control struct {
	speed int
	triggers
}

func (p *paddle) swinging() bool { return p.swing > swingRest }

func (p *paddle) winded() bool { return p.swing > 0 && !p.swinging() }

func (p *paddle) dashing() bool { return p.dash > dashRest-dashTime }

// half is half the paddle's length. A wide one grows and shrinks gradually.
func (p *paddle) half() int {
	return min(wideHalf, paddleHalf+min(p.wide, wideTime-p.wide)*px)
}

// listen takes a seat's control from its pad, or from the computer.
func (g *game) listen(s side, pads []emu.Pad) control {
	vacant := int(s) >= min(len(pads), g.ports) || pads[s].Vacant
	g.paddles[s].computer = vacant
	if vacant {
		g.history = scramble(g.history ^ 1<<16)
		return g.think(s)
	}
	pad := pads[s]
	g.history = scramble(scramble(g.history^uint64(pad.Buttons)) ^ stickBits(pad.Left)<<32 ^ stickBits(pad.Right))

	back, forth, tilt := emu.Left, emu.Right, int(pad.Left.X)
	if s.upright() {
		back, forth, tilt = emu.Up, emu.Down, int(pad.Left.Y)
	}
	c := control{triggers: triggers{smash: pad.Buttons&emu.A != 0, dash: pad.Buttons&emu.B != 0}}
	switch pad.Buttons & (back | forth) {
	case back:
		c.speed = -runSpeed
	case forth:
		c.speed = runSpeed
	default:
		// Many sticks never quite reach the end of their range.
		const fullTilt = 30000
		c.speed = sign(tilt) * (clamp(abs(tilt), deadZone, fullTilt) - deadZone) * runSpeed / (fullTilt - deadZone)
	}
	return c
}

func stickBits(s emu.Stick) uint64 { return uint64(uint16(s.X))<<16 | uint64(uint16(s.Y)) }

// movePaddle runs a paddle for a frame, and returns what was newly pressed.
func (g *game) movePaddle(s side, c control) triggers {
	p := &g.paddles[s]
	pressed := triggers{smash: c.smash && !p.held.smash, dash: c.dash && !p.held.dash}
	// A dash that is pressed just before its direction waits for it.
	p.held = triggers{smash: c.smash, dash: c.dash && (p.held.dash || c.speed != 0)}
	p.swing, p.dash, p.hurt, p.flash = max(p.swing-1, 0), max(p.dash-1, 0), max(p.hurt-1, 0), max(p.flash-1, 0)
	if g.phase == playing {
		p.wide = max(p.wide-1, 0)
	}

	place := s.global(p.at, g.court().line(s))
	if pressed.smash && p.swing == 0 {
		p.swing = swingTime + swingRest
		g.sound(swingSound, 0, place.x)
	}
	if p.lives == 0 {
		return pressed
	}
	if pressed.dash && p.dash == 0 && c.speed != 0 {
		p.dash, p.speed = dashRest, sign(c.speed)*dashSpeed
		g.sound(dashSound, 0, place.x)
	}
	if !p.dashing() {
		if p.winded() {
			c.speed /= 2
		}
		rate := acceleration
		if (c.speed-p.speed)*p.speed < 0 {
			rate = braking
		}
		p.speed += clamp(c.speed-p.speed, -rate, rate)
	}
	p.at += p.speed
	if limit := g.court().mouth(s) - p.half(); abs(p.at) > limit {
		p.at, p.speed = clamp(p.at, -limit, limit), 0
	}
	return pressed
}
