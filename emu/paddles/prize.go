package paddles

type prizeKind int

const (
	noPrize     prizeKind = iota
	widePrize             // a longer paddle for a while
	shieldPrize           // one miss is forgiven
	splitPrize            // a second ball
)

const (
	prizeReach = 14 * px
	prizeTime  = 12 * frameRate
	wideTime   = 12 * frameRate
)

// prize waits on the court, and goes to whoever hits a ball into it.
type prize struct {
	kind prizeKind
	at   point
	time int
}

func (p *prize) age() {
	if p.time--; p.time <= 0 {
		*p = prize{}
	}
}

func (g *game) offerPrize() {
	if g.prize.kind != noPrize || g.dice.roll(0, 4) != 0 {
		return
	}
	half := g.court().half
	g.prize = prize{
		kind: prizeKind(g.dice.roll(int(widePrize), int(splitPrize))),
		at:   point{g.dice.roll(-half.x/3, half.x/3), g.dice.roll(-half.y/2, half.y/2)},
		time: prizeTime,
	}
}

func (g *game) meetPrize(b *ball) {
	at := g.prize.at
	if g.prize.kind == noPrize || !g.guarded(b.owner) || max(abs(b.at.x-at.x), abs(b.at.y-at.y)) > prizeReach {
		return
	}
	switch p := &g.paddles[b.owner]; g.prize.kind {
	case widePrize:
		// One that is wide already stays so, and does not grow again.
		p.wide = wideTime - (p.half()-paddleHalf)/px
	case shieldPrize:
		p.shield = true
	case splitPrize:
		g.split(b)
	}
	g.prize = prize{}
	g.burst(firework, at, b.owner)
	g.sound(prizeSound, 0, at.x)
}

// split adds a ball. It is slow, so that one paddle can reach both.
func (g *game) split(b *ball) {
	for i := range g.balls {
		if !g.balls[i].live {
			g.balls[i] = newBall(b.at, b.angle+g.dice.roll(-20*degree, 20*degree), g.court().serveSpeed*3/4, b.owner)
			return
		}
	}
}
