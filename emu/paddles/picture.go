package paddles

var (
	black    = colour{0x05, 0x06, 0x10}
	night    = colour{0x0b, 0x0d, 0x1e}
	floor    = colour{0x15, 0x1a, 0x38}
	markings = colour{0x24, 0x2c, 0x58}
	steel    = colour{0x55, 0x62, 0x9e}
	mist     = colour{0x9d, 0xa9, 0xd9}
	white    = colour{0xff, 0xff, 0xff}
	fire     = colour{0xff, 0x8a, 0x2b}

	// The seats differ in brightness as well as hue, for colour-blind players.
	colours = [...]colour{
		left:   {0x35, 0xb4, 0xff},
		right:  {0xff, 0x4d, 0x79},
		bottom: {0xff, 0xdd, 0x45},
		top:    {0x4d, 0xe8, 0xa6},
		nobody: {0xdf, 0xe6, 0xff},
	}
)

// gutter is the depth of a goal, in pixels.
const gutter = 16

func (g *game) draw(screen canvas) {
	screen.box(0, 0, screenWidth, screenHeight, night, opaque)
	middle := screen.moved(screenWidth/2, screenHeight/2)
	if g.seats() == 2 {
		// The scores are above the court.
		middle = middle.moved(0, 16)
	}
	d, reach := dice(g.clock), (g.shake+4)/5
	c := middle.moved(d.roll(-reach, reach), d.roll(-reach, reach))

	g.drawFloor(c)
	for s := range nobody {
		g.drawSide(c, s)
	}
	if g.phase == playing {
		g.drawPrize(c)
	}
	for s := range g.seats() {
		if g.guarded(s) {
			g.drawPaddle(c, s)
		}
	}
	for _, b := range g.bursts {
		b.draw(c)
	}
	for i := range g.balls {
		if b := &g.balls[i]; b.live && (g.phase == playing || g.counting()) {
			b.draw(c)
		}
	}
	g.drawScores(screen)
	g.drawMessage(middle)
}

func (g *game) drawFloor(c canvas) {
	half := g.court().half.pixel()
	c.box(-half.x, -half.y, 2*half.x, 2*half.y, floor, opaque)
	const grid = 20
	for x := -half.x / grid * grid; x < half.x; x += grid {
		for y := -half.y / grid * grid; y < half.y; y += grid {
			c.box(x, y, 1, 1, markings, opaque)
		}
	}
	const circle = 30
	c.ring(point{}, circle-2, circle, markings, opaque)
	if g.seats() == 2 {
		for y := circle + 4; y+6 < half.y; y += 11 {
			c.box(-1, y, 2, 6, markings, opaque)
			c.box(-1, -y-6, 2, 6, markings, opaque)
		}
	}
	if g.phase == playing && g.rally >= 3 {
		c.write(numerals[g.rally], 0, 0, 3, markings.towards(fire, min(30+5*g.rally, 140)), opaque)
	}
}

func (g *game) drawSide(c canvas, s side) {
	court, p, ink := g.court(), &g.paddles[s], colours[s]
	line, span, mouth := court.line(s)/px, court.span(s)/px, court.mouth(s)/px
	if !g.guarded(s) {
		wall, lunge := steel, 0
		if s < g.seats() {
			wall = steel.towards(ink, 100)
		}
		if p.swinging() {
			wall, lunge = ink, 2
		}
		end := span + 4
		if court.post == 0 && !s.upright() {
			end = span + gutter
		}
		c.strip(s, -end, end, line-lunge, line+4, wall.towards(night, 110), opaque)
		c.strip(s, -span, span, line-lunge, line+1-lunge, wall, opaque)
		return
	}
	for depth := range gutter {
		glow := night.towards(ink, 14+depth*depth/4+5*p.hurt/2)
		c.strip(s, -mouth, mouth, line+depth, line+depth+1, glow, opaque)
	}
	c.strip(s, -mouth, mouth, line+gutter-1, line+gutter, ink, 150)
	if p.shield {
		const at = shieldDepth / px
		c.strip(s, -mouth, mouth, line+at, line+at+2, ink.towards(white, 130+sin(g.clock*turn/32)/12), opaque)
	}
	if court.post > 0 {
		for _, end := range [...]int{-1, 1} {
			c.strip(s, end*mouth, end*(span+4), line, line+4, steel.towards(night, 110), opaque)
			c.strip(s, end*mouth, end*(mouth+4), line, line+gutter, steel.towards(night, 110), opaque)
			c.strip(s, end*mouth, end*span, line, line+1, steel, opaque)
		}
	}
}

func (g *game) drawPaddle(c canvas, s side) {
	const thickness = 6
	p, ink := &g.paddles[s], colours[s]
	at, half, front := p.at/px, p.half()/px, g.court().line(s)/px
	switch {
	case p.swinging():
		ink = ink.towards(white, 150)
		c.strip(s, at-half+2, at+half-2, front, front+thickness, colours[s], 90)
		front += swingDepth / px
	case p.flash > 0:
		ink = ink.towards(white, p.flash*opaque/flashTime)
		front += p.flash / 3
	case p.winded():
		ink = ink.towards(night, 110)
	}
	if p.dashing() {
		for ghost := 1; ghost <= 3; ghost++ {
			behind := at - ghost*p.speed/px
			c.strip(s, behind-half, behind+half, front+1, front+thickness-1, ink, 50)
		}
	}
	c.strip(s, at-half-1, at+half+1, front-2, front+thickness+2, ink, 36)
	c.strip(s, at-half, at+half, front+1, front+thickness-1, ink, opaque)
	c.strip(s, at-half+1, at+half-1, front, front+1, ink.towards(white, 170), opaque)
	c.strip(s, at-half+1, at+half-1, front+thickness-1, front+thickness, ink.towards(night, 100), opaque)
	// The stripe fills up as the dash comes back.
	const stripe = 8
	charge := stripe * (dashRest - p.dash) / dashRest
	c.strip(s, at-stripe, at+stripe, front+2, front+4, night, 150)
	c.strip(s, at-charge, at+charge, front+2, front+4, white, opaque)
}

func (b *ball) draw(c canvas) {
	const radius = ballRadius / px
	at, ink, girth := b.at.pixel(), colours[b.owner], radius
	if b.smashed {
		ink, girth = fire, radius+2
	}
	for i := trailLength - 1; i >= 0; i-- {
		older, newer, fade := b.trail[i], at, trailLength-i
		if i > 0 {
			newer = b.trail[i-1]
		}
		size := 1 + girth*fade/(trailLength+1)
		c.disc(older, size, ink, 12*fade)
		c.disc(point{(older.x + newer.x) / 2, (older.y + newer.y) / 2}, size, ink, 12*fade)
	}
	c.disc(at, girth+3, ink, 40)
	c.disc(at, radius+1, ink, opaque)
	c.disc(at, radius, white, opaque)
}

var prizeLooks = [...]struct {
	icon string
	ink  colour
}{
	widePrize:   {"↕", colour{0xb9, 0x8c, 0xff}},
	shieldPrize: {"▼", colour{0x9f, 0xf0, 0xff}},
	splitPrize:  {"∴", fire},
}

func (g *game) drawPrize(c canvas) {
	p := g.prize
	if leaving := p.time < 2*frameRate; p.kind == noPrize || leaving && p.time%16 < 5 {
		return
	}
	at, look := p.at.pixel(), prizeLooks[p.kind]
	radius := min(11, 1+prizeTime-p.time)
	c.disc(at, radius+3+sin(g.clock*turn/64)*2/unit, look.ink, 36)
	c.disc(at, radius, night, opaque)
	c.ring(at, radius-1, radius, look.ink, opaque)
	if radius > 8 {
		c.write(look.icon, at.x, at.y, 2, look.ink, opaque)
	}
}

var burstLooks = [...]struct{ sparks, reach, frames, wave int }{
	wallBurst:  {4, 12, 12, 0},
	hitBurst:   {9, 24, 18, 0},
	smashBurst: {20, 50, 24, 30},
	goalBurst:  {56, 110, 50, 64},
	firework:   {26, 36, 44, 0},
}

func (b burst) draw(c canvas) {
	look := burstLooks[b.kind]
	if b.age >= look.frames {
		return
	}
	// Sparks leave fast and white, then slow down and take on their colour.
	life := opaque - (b.age+1)*opaque/(look.frames+1)
	spread := opaque - life*life/opaque*life/opaque
	ink := colours[b.owner].towards(white, life*life/opaque*life/opaque*2/3)
	if radius := look.wave * spread / opaque; radius > 2 {
		c.ring(b.at, radius-2, radius, ink, life*life/opaque)
	}
	d := dice(uint64(b.at.x)<<16 + uint64(b.at.y))
	for i := range look.sparks {
		flight := polar(d.roll(0, turn-1), d.roll(look.reach/3, look.reach)*spread).pixel()
		size := 1 + (life+i%3*60)/200
		c.box(b.at.x+flight.x, b.at.y+flight.y, size, size, ink, 2*life)
	}
}
