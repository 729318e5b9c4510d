package paddles

const (
	ballRadius = 3 * px
	speedUp    = px / 6 // with each hit
	maxSpeed   = 9 * px
	// substeps keeps the fastest ball from passing through anything.
	substeps = 4

	edgeAngle = 48 * degree // of a ball off the end of a still paddle
	maxAngle  = 58 * degree
	maxSpin   = degree // a frame
	// wallSlant is the least angle of a ball that keeps meeting walls, so that
	// it soon comes to somebody.
	wallSlant = 32 * degree

	// These are how far the ball's front is past a side's line.
	swingDepth  = -5 * px
	postDepth   = 3 * px
	paddleDepth = 8 * px
	shieldDepth = 11 * px
	goalDepth   = 16 * px

	trailLength = 9
)

type ball struct {
	live    bool
	at      point
	angle   int
	pace    int // its speed, unless smashed
	spin    int // added to the angle each frame
	smashed bool
	walled  bool // whether a wall was the last thing that it met
	owner   side
	trail   [trailLength]point // in pixels, newest first
}

func newBall(at point, angle, pace int, owner side) ball {
	b := ball{live: true, at: at, angle: wrap(angle), pace: pace, owner: owner}
	for i := range b.trail {
		b.trail[i] = at.pixel()
	}
	return b
}

func (p point) pixel() point { return point{p.x >> 8, p.y >> 8} }

func (b *ball) speed() int {
	if b.smashed {
		return min(b.pace*5/4+3*px/2, maxSpeed)
	}
	return b.pace
}

func (g *game) moveBall(b *ball) {
	if !b.live {
		return
	}
	copy(b.trail[1:], b.trail[:])
	b.trail[0] = b.at.pixel()
	b.angle = wrap(b.angle + b.spin)
	b.spin = b.spin * 31 / 32
	for range substeps {
		move := polar(b.angle, b.speed()/substeps)
		b.at = point{clamp(b.at.x+move.x, -farthest, farthest), clamp(b.at.y+move.y, -farthest, farthest)}
		for s := range nobody {
			if _, closing := s.local(move); closing > 0 && b.live {
				g.meetSide(s, b)
			}
		}
		if !b.live {
			return
		}
		g.meetPrize(b)
	}
}

func (g *game) meetSide(s side, b *ball) {
	p := &g.paddles[s]
	along, out := s.local(b.at)
	depth := out + ballRadius - g.court().line(s)
	front := 0
	if p.swinging() {
		front = swingDepth
	}
	// The extra pixel settles close calls for the player.
	reach := p.half() + ballRadius + px
	switch {
	case !g.guarded(s):
		if depth >= 0 {
			g.bounce(s, b)
			if p.swinging() {
				g.smash(s, b)
			}
		}
	case depth >= front && depth <= paddleDepth && abs(along-p.at) <= reach:
		g.hit(s, b, (along-p.at)*unit/reach)
	case depth >= 0 && depth <= postDepth && abs(along) > g.court().mouth(s):
		g.bounce(s, b)
	case depth >= shieldDepth && p.shield:
		p.shield = false
		g.bounce(s, b)
		g.burst(smashBurst, b.at, s)
		g.sound(shieldSound, 0, b.at.x)
	case depth >= goalDepth:
		g.concede(s, b)
	}
}

func (g *game) bounce(s side, b *ball) {
	// The angle from the wall's normal, within a quarter turn either way.
	slant := wrap(s.inward()-b.angle) - turn/2
	if b.walled {
		// The nudge breaks paths that would go from post to post for ever.
		slant = (sign(slant) | 1) * clamp(abs(slant)+g.dice.roll(-5*degree, 5*degree), wallSlant, 80*degree)
	}
	b.angle, b.spin, b.walled = wrap(s.inward()+slant), -b.spin/2, true
	g.burst(wallBurst, b.at, nobody)
	g.sound(wallSound, 0, b.at.x)
}

// hit returns a ball that met a paddle at offset, from -unit to unit.
func (g *game) hit(s side, b *ball, offset int) {
	p := &g.paddles[s]
	// A moving paddle throws the ball its own way, and the spin bends it back.
	slant := clamp(offset*edgeAngle/unit+p.speed*14*degree/runSpeed, -maxAngle, maxAngle)
	b.angle = wrap(s.inward() + s.clockwise()*slant)
	b.spin = -s.clockwise() * clamp(p.speed*maxSpin*3/4/runSpeed, -maxSpin, maxSpin)
	b.pace = min(b.pace+speedUp, g.court().topSpeed)
	b.owner, b.smashed, b.walled = s, false, false
	p.flash = flashTime
	g.rally = min(g.rally+1, maxCount)
	g.best = max(g.best, g.rally)
	g.sound(hitSound, rallyPitch(g.rally), b.at.x)
	if p.swinging() {
		g.smash(s, b)
	} else {
		g.burst(hitBurst, b.at, s)
	}
	g.offerPrize()
	for other := range g.seats() {
		g.makePlan(other)
	}
}

func (g *game) smash(s side, b *ball) {
	b.owner, b.smashed = s, true
	g.paddles[s].swing = 0
	g.freeze, g.shake = freezeTime, max(g.shake, maxShake/2)
	g.burst(smashBurst, b.at, s)
	g.sound(smashSound, 0, b.at.x)
}
