package paddles

func (g *game) name(s side) string {
	if g.paddles[s].computer {
		return "CPU"
	}
	return [...]string{"P1", "P2", "P3", "P4"}[s]
}

func (g *game) drawScores(screen canvas) {
	if g.seats() == 2 {
		g.drawBanner(screen.moved(0, 17), left)
		g.drawBanner(screen.moved(screenWidth, 17), right)
		drawFigure(screen.moved(screenWidth/2-20, 17), "ROUND", g.round)
		drawFigure(screen.moved(screenWidth/2+20, 17), "BEST", g.best)
		return
	}
	// Each card is as near to its seat as the margins allow.
	const near, far, high, low = 21, screenWidth - 21, 32, screenHeight - 32
	places := [...]point{left: {near, screenHeight / 2}, right: {far, screenHeight / 2}, bottom: {far, low}, top: {near, high}}
	for s := range g.seats() {
		g.drawCard(screen.moved(places[s].x, places[s].y), s)
	}
	drawFigure(screen.moved(far, high), "ROUND", g.round)
	drawFigure(screen.moved(near, low), "BEST", g.best)
}

func drawFigure(c canvas, caption string, n int) {
	c.write(caption, 0, -9, 1, steel, opaque)
	c.write(numerals[n], 0, 5, 2, mist, opaque)
}

// drawBanner shows a seat's score, from the screen's edge inwards.
func (g *game) drawBanner(c canvas, s side) {
	in := -s.outward()
	c.label(g.name(s), in*22, 0, 2, colours[s])
	g.drawLives(c.moved(in*78, -3), s)
	g.drawWins(c.moved(in*78, 9), s)
}

func (g *game) drawCard(c canvas, s side) {
	ink := colours[s]
	if !g.guarded(s) {
		ink = ink.towards(night, 130)
	}
	c.plate(-19, -27, 39, 54, night.towards(ink, 70), opaque)
	c.plate(-18, -26, 37, 52, night.towards(ink, 16), opaque)
	c.write(g.name(s), 0, -15, 2, ink, opaque)
	g.drawLives(c.moved(0, 3), s)
	g.drawWins(c.moved(0, 18), s)
}

func (g *game) drawLives(c canvas, s side) {
	p, count := &g.paddles[s], g.court().lives
	for i := range count {
		ink := markings
		if i < p.lives {
			ink = colours[s]
		} else if i == p.lives && p.hurt%10 >= 5 {
			ink = white
		}
		x := (2*i + 1 - count) * 6
		if s == right {
			x = -x
		}
		c.write("♥", x, 0, 2, ink, opaque)
	}
}

func (g *game) drawWins(c canvas, s side) {
	digits, cup, ink := numerals[g.paddles[s].wins], steel, steel
	if g.paddles[s].wins > 0 {
		cup, ink = fire, white
	}
	c.write("🏆", -len(digits)*advance/2-1, 0, 1, cup, opaque)
	c.write(digits, advance/2+1, 0, 1, ink, opaque)
}

// counting reports whether a countdown has come to its numbers.
func (g *game) counting() bool {
	return (g.phase == opening || g.phase == serving) && g.timer <= 3*g.beat()
}

func (g *game) drawMessage(c canvas) {
	switch {
	case g.phase == celebrating:
		g.drawWinner(c)
	case g.counting():
		g.drawCountdown(c)
	case g.phase == opening:
		drawTitle(c, g.clock)
	case g.phase == serving && g.loser < g.seats():
		g.drawLoss(c)
	}
	if g.phase == opening {
		g.drawHelp(c)
	}
}

func drawTitle(c canvas, clock int) {
	const title, scale = "PADDLES", 3
	for i := range len(title) {
		x, y := (i-len(title)/2)*advance*scale, sin(clock*turn/64-i*turn/8)*4/unit
		c.label(title[i:i+1], x, y-2, scale, colours[i%MaxPlayers])
	}
}

func (g *game) drawHelp(c canvas) {
	for i, hint := range [...]struct{ button, does string }{{"A", "SMASH"}, {"B", "DASH "}} {
		x := 56*i - 47
		c.plate(x-5, 39, 11, 11, mist, opaque)
		c.write(hint.button, x, 44, 1, night, opaque)
		c.label(hint.does, x+23, 44, 1, mist)
	}
	for s := range g.seats() {
		const gap = 15
		at := s.global(g.paddles[s].at/px, g.court().line(s)/px-gap)
		c.label(g.name(s), at.x, at.y, 1, colours[s])
		switch {
		case g.paddles[s].computer:
		case s.upright():
			c.label("↕", at.x, at.y+11, 1, white)
		default:
			c.label("◀    ▶", at.x, at.y, 1, white)
		}
	}
}

func (g *game) drawCountdown(c canvas) {
	scale, gone := 4, (3*g.beat()-g.timer)%g.beat()
	if gone < 3 {
		scale++
	}
	c.label(numerals[(g.timer+g.beat()-1)/g.beat()], 0, -52, scale, white)
	// Dots run the way that the serve will go.
	for i := range 4 {
		distance := 8 + 6*i + g.clock/2%6
		c.disc(polar(g.balls[0].angle, distance*px).pixel(), 1, white, opaque-7*distance)
	}
}

func (g *game) drawLoss(c canvas) {
	news := "MISS!"
	switch g.paddles[g.loser].lives {
	case 0:
		news = "OUT!"
	case 1:
		news = "LAST LIFE!"
	}
	c.label(news, 0, 0, 2, colours[g.loser])
}

func (g *game) drawWinner(c canvas) {
	_, winner := g.standing()
	ink, elapsed := colours[winner], celebrateTime-g.timer
	const full = 46
	width, height := g.court().half.x/px, clamp(3*(elapsed-frameRate/4), 0, full)
	if height == 0 {
		return
	}
	c.box(-width, -height, 2*width, 2*height, black, 190)
	c.box(-width, -height, 2*width, 1, ink, opaque)
	c.box(-width, height, 2*width*g.timer/celebrateTime, 1, ink, opaque)
	if height < full {
		return
	}
	name := g.name(winner)
	const wins, scale = " WINS!", 3
	for i := -1; i <= 1; i++ {
		c.label("🏆", 26*i, -24+sin(g.clock*turn/64-i*turn/6)*3/unit, 3-abs(i), fire)
	}
	c.label(name, -len(wins)*advance*scale/2+4, 6, scale, ink)
	c.label(wins, len(name)*advance*scale/2+4, 6, scale, white)
	if elapsed >= skipAfter {
		c.write("PRESS A TO PLAY ON", 0, 32, 1, mist, 190+sin(g.clock*turn/64)/16)
	}
}
