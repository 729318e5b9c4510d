package paddles

// The computer has a person's controls and a person's faults: it is late to
// react, misjudges fast balls, and does not see a curve coming.
const (
	reactionTime = 14
	glanceTime   = 9 // between looks at the ball
	never        = 1 << 20
)

// plan is what the computer means to do about the next ball.
type plan struct {
	wait   int // until it next looks
	target int // where its paddle is going
	aim    int // where on the paddle it wants the ball, from -unit to unit
	slip   int // how wrong it is this time, from -unit to unit
	smash  bool
}

// makePlan rolls for people's seats too, so that the serves and prizes do not
// depend on who plays.
func (g *game) makePlan(s side) {
	p := &g.paddles[s].plan
	p.wait = reactionTime
	p.aim = g.dice.roll(-unit, unit)
	p.slip = g.dice.roll(-unit/2, unit/2) + g.dice.roll(-unit/2, unit/2)
	p.smash = g.dice.roll(0, 4) == 0
}

func (g *game) think(s side) control {
	p := &g.paddles[s]
	if !g.guarded(s) || g.phase == celebrating {
		return control{}
	}
	b, frames, along := g.threat(s)
	if p.plan.wait--; p.plan.wait <= 0 {
		p.plan.wait, p.plan.target = glanceTime, 0
		if b != nil {
			// Its guess sharpens as the ball comes closer, but never fully.
			doubt := 2*px + g.clumsiness(s)*b.speed() + min(frames, 60)*px/2
			along += p.plan.slip*doubt/unit - p.plan.aim*(p.half()*2/3)/unit
			p.plan.target = clamp(along, -g.court().mouth(s), g.court().mouth(s))
		}
	}
	gap := p.plan.target - p.at
	c := control{speed: clamp(gap/4, -runSpeed, runSpeed)}
	if b == nil {
		c.speed /= 2
		return c
	}
	c.smash = p.plan.smash && frames <= swingTime/2
	c.dash = frames < 16 && abs(gap) > frames*runSpeed+p.half()
	return c
}

// clumsiness is how many frames of the ball's flight the computer may be off by.
// It tries harder for each round that it is behind, and hurries to lose when
// people are out and only computers are left.
func (g *game) clumsiness(s side) int {
	most, watching, contending := 0, false, false
	for other := range g.seats() {
		p := &g.paddles[other]
		if other != s {
			most = max(most, p.wins)
		}
		watching = watching || !p.computer && p.lives == 0
		contending = contending || !p.computer && p.lives > 0
	}
	if watching && !contending {
		return 24
	}
	return 7 - 2*clamp(most-g.paddles[s].wins, -1, 3)
}

// threat finds the ball that will reach a side first, and when and where it
// would if it flew straight and every other side were a wall.
func (g *game) threat(s side) (first *ball, frames, along int) {
	frames = never
	for i := range g.balls {
		b := &g.balls[i]
		drift, closing := s.local(polar(b.angle, b.speed()))
		if g.phase != playing || !b.live || closing < px/4 {
			continue
		}
		from, out := s.local(b.at)
		if due := max(g.court().line(s)-ballRadius-out, 0) / closing; due < frames {
			first, frames, along = b, due, fold(from+drift*due, g.court().span(s)-ballRadius)
		}
	}
	return first, frames, along
}

// fold reflects v between walls at -limit and limit.
func fold(v, limit int) int {
	for abs(v) > limit {
		v = 2*limit*sign(v) - v
	}
	return v
}
