package paddles

import "github.com/nullmodem-net/nullmodem/emu"

type phase int

const (
	opening phase = iota // the countdown to a round
	playing
	serving // the countdown after a goal
	celebrating
)

const (
	openingBeat   = 50
	servingBeat   = 26
	openingTime   = 5 * openingBeat
	servingTime   = 4 * servingBeat
	celebrateTime = 6 * frameRate
	// skipAfter keeps a late smash from skipping the winner's screen.
	skipAfter = 2 * frameRate

	maxLives = 5
	maxBalls = 3
	maxCount = 999 // of rounds, wins and hits
	// clockPeriod is a multiple of the period of everything that blinks.
	clockPeriod = 1 << 12
)

// game is the whole state. It holds no pointers, so assignment copies it.
type game struct {
	ports   int
	seed    uint64
	dice    dice
	history uint64 // a digest of every pad so far
	clock   int

	phase  phase
	timer  int // what is left of any phase but playing
	freeze int // everything holds still for a moment after a smash
	round  int
	rally  int
	best   int  // the longest rally
	loser  side // who lost the last life

	paddles [MaxPlayers]paddle
	balls   [maxBalls]ball
	prize   prize

	shake  int
	bursts [maxBursts]burst
	voices [maxVoices]voice
}

func newGame(ports int, seed uint64) game {
	g := game{ports: ports, seed: seed, dice: dice(seed)}
	for s := range g.seats() {
		g.paddles[s].computer = int(s) >= ports
	}
	g.openRound()
	return g
}

func (g *game) seats() side { return side(max(g.ports, 2)) }

func (g *game) court() *court {
	if g.seats() == 2 {
		return &wideCourt
	}
	return &squareCourt
}

// guarded reports whether a side is a goal rather than a wall.
func (g *game) guarded(s side) bool { return s < g.seats() && g.paddles[s].lives > 0 }

// standing counts the seats that have lives, and names the last of them.
func (g *game) standing() (count int, last side) {
	for s := range g.seats() {
		if g.guarded(s) {
			count, last = count+1, s
		}
	}
	return count, last
}

func (g *game) step(pads []emu.Pad) {
	g.clock = (g.clock + 1) % clockPeriod
	g.ageEffects()
	var controls [MaxPlayers]control
	for s := range g.seats() {
		controls[s] = g.listen(s, pads)
	}
	if g.freeze > 0 {
		g.freeze--
		return
	}
	skip := false
	for s := range g.seats() {
		skip = g.movePaddle(s, controls[s]).smash || skip
	}
	if g.phase == playing {
		g.play()
		return
	}
	g.timer = max(g.timer-1, 0)
	if g.phase == celebrating {
		g.celebrate(skip)
	} else {
		g.countDown()
	}
}

func (g *game) openRound() {
	g.round = min(g.round+1, maxCount)
	g.loser, g.prize = nobody, prize{}
	for s := range g.seats() {
		p := &g.paddles[s]
		*p = paddle{lives: g.court().lives, wins: p.wins, computer: p.computer, held: p.held, at: p.at}
	}
	g.prepareServe(opening, openingTime)
}

// prepareServe aims the ball at whoever lost the last one, or else at anybody.
func (g *game) prepareServe(next phase, wait int) {
	to := g.loser
	if !g.guarded(to) {
		to = side(g.dice.roll(0, int(g.seats())-1))
	}
	for tries := 0; tries < MaxPlayers && !g.guarded(to); tries++ {
		to = (to + 1) % g.seats()
	}
	g.phase, g.timer, g.rally = next, wait, 0
	angle := to.inward() + turn/2 + g.dice.roll(-25*degree, 25*degree)
	g.balls = [maxBalls]ball{newBall(point{}, angle, g.court().serveSpeed, nobody)}
}

// beat is how long the countdown shows each number.
func (g *game) beat() int {
	if g.phase == opening {
		return openingBeat
	}
	return servingBeat
}

func (g *game) countDown() {
	switch {
	case g.timer == 0:
		g.phase = playing
		g.sound(serveSound, 0, 0)
		for s := range g.seats() {
			g.makePlan(s)
		}
	case g.timer%g.beat() == 0 && g.timer <= 3*g.beat():
		g.sound(tickSound, 0, 0)
	}
}

func (g *game) play() {
	g.prize.age()
	live := false
	for i := range g.balls {
		g.moveBall(&g.balls[i])
		// With several balls, the round may end before the others have moved.
		if count, winner := g.standing(); count <= 1 {
			g.endRound(winner)
			return
		}
	}
	for i := range g.balls {
		live = live || g.balls[i].live
	}
	if !live {
		g.prepareServe(serving, servingTime)
	}
}

func (g *game) concede(s side, b *ball) {
	p := &g.paddles[s]
	p.lives--
	p.hurt = hurtTime
	b.live, g.loser, g.shake = false, s, maxShake
	g.burst(goalBurst, b.at, s)
	if p.lives == 0 {
		g.sound(outSound, 0, b.at.x)
	} else {
		g.sound(goalSound, 0, b.at.x)
	}
}

func (g *game) endRound(winner side) {
	g.paddles[winner].wins = min(g.paddles[winner].wins+1, maxCount)
	g.phase, g.timer = celebrating, celebrateTime
	g.balls, g.prize = [maxBalls]ball{}, prize{}
}

func (g *game) celebrate(skip bool) {
	elapsed := celebrateTime - g.timer
	if g.timer == 0 || skip && elapsed >= skipAfter {
		g.openRound()
		return
	}
	if elapsed == frameRate/2 {
		g.sound(winSound, 0, 0)
	}
	if elapsed%14 == 0 {
		_, winner := g.standing()
		d, half := dice(g.clock), g.court().half
		g.burst(firework, point{d.roll(-half.x, half.x) * 4 / 5, d.roll(-half.y, half.y) * 4 / 5}, winner)
	}
}
