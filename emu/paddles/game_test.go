package paddles

import (
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
)

// hold steps with one seat's pad held, and nothing pressed on the others.
func (g *game) hold(s side, pad emu.Pad, frames int) {
	var pads [MaxPlayers]emu.Pad
	pads[s] = pad
	for range frames {
		g.step(pads[:])
	}
}

// incoming is a game of four whose ball is 12 pixels from a side, and heading straight for it.
func incoming(s side, along int) *game {
	g := newGame(MaxPlayers, 1)
	g.phase = playing
	g.balls[0] = newBall(s.global(along, g.court().line(s)-ballRadius-12*px), s.inward()+turn/2, 2*px, nobody)
	return &g
}

func TestControlsSuitTheSide(t *testing.T) {
	for s, want := range [...][2]emu.Pad{
		left:   {{Buttons: emu.Down}, {Left: emu.Stick{Y: 16000}}},
		right:  {{Buttons: emu.Down}, {Left: emu.Stick{Y: 16000}}},
		bottom: {{Buttons: emu.Right}, {Left: emu.Stick{X: 16000}}},
		top:    {{Buttons: emu.Right}, {Left: emu.Stick{X: 16000}}},
	} {
		travel := func(pad emu.Pad) int {
			g := newGame(MaxPlayers, 1)
			g.hold(side(s), pad, 10)
			return g.paddles[s].at
		}
		drift, tilt, run := travel(emu.Pad{Left: emu.Stick{X: 3000, Y: 3000}}), travel(want[1]), travel(want[0])
		dash := travel(emu.Pad{Buttons: want[0].Buttons | emu.B})
		if drift != 0 || tilt <= 0 || run <= tilt || dash <= 2*run {
			t.Errorf("side %d moves %d with a resting stick, %d half tilted, %d running, %d dashing", s, drift, tilt, run, dash)
		}
	}
}

func TestBallLeavesTowardsTheEndThatItHit(t *testing.T) {
	for s := range nobody {
		for _, along := range []int{-15 * px, 0, 15 * px} {
			g := incoming(s, along)
			g.hold(s, emu.Pad{}, 8)
			b := g.balls[0]
			if drift, closing := s.local(polar(b.angle, px)); sign(drift) != sign(along) || closing >= 0 || b.pace <= 2*px {
				t.Errorf("side %d, hit at %d: drift %d, closing %d, pace %d", s, along, drift, closing, b.pace)
			}
		}
	}
}

func TestSmashNeedsTiming(t *testing.T) {
	timely, early := incoming(left, 0), incoming(left, 0)
	early.balls[0].at.x += 30 * px
	for _, g := range []*game{timely, early} {
		g.hold(left, emu.Pad{Buttons: emu.A}, 25)
	}
	if a, b := timely.balls[0], early.balls[0]; a.speed() < b.speed()*3/2 || b.smashed || b.owner != left {
		t.Errorf("a timely swing gives speed %d, and an early one %d", a.speed(), b.speed())
	}
}

func TestMissShieldAndWall(t *testing.T) {
	for _, c := range []struct {
		name       string
		before     paddle
		lives      int
		stillGoing bool
	}{
		{"a miss", paddle{lives: 3}, 2, false},
		{"a shield", paddle{lives: 3, shield: true}, 3, true},
		{"a seat that is out", paddle{}, 0, true},
	} {
		g := incoming(top, 50*px)
		g.paddles[top] = c.before
		g.hold(top, emu.Pad{}, 30)
		if p := g.paddles[top]; p.lives != c.lives || p.shield || (g.phase == playing) != c.stillGoing {
			t.Errorf("%s leaves %d lives, shield %v, phase %d", c.name, p.lives, p.shield, g.phase)
		}
	}
}

func TestPrizeGoesToTheHitter(t *testing.T) {
	for kind := widePrize; kind <= splitPrize; kind++ {
		g := incoming(left, 0)
		g.prize = prize{kind: kind, time: prizeTime}
		g.hold(left, emu.Pad{}, 65)
		p := g.paddles[left]
		won := [...]bool{widePrize: p.half() == wideHalf, shieldPrize: p.shield, splitPrize: g.balls[1].live}
		if !won[kind] || g.prize.kind != noPrize {
			t.Errorf("prize %d was not won", kind)
		}
	}
}

func TestComputerRalliesAndLoses(t *testing.T) {
	for players := 2; players <= MaxPlayers; players++ {
		g, rallies, hits := newGame(players, 1), 0, 0
		for range shortened(60 * 60 * frameRate) {
			was, rally := g.phase, g.rally
			if g.step(nil); was == playing && g.phase != playing {
				rallies, hits = rallies+1, hits+rally
			}
		}
		if mean := hits / rallies; mean < 5 || mean > 30 || g.round < shortened(20) {
			t.Errorf("%d computers play %d rounds with %d hits a rally", players, g.round, mean)
		}
		for s := range g.seats() {
			if g.paddles[s].wins < g.round/10 {
				t.Errorf("of %d computers, side %d wins %d rounds of %d", players, s, g.paddles[s].wins, g.round)
			}
		}
	}
}

// A player who sees the ball a fifth of a second late, and only follows it,
// should win some rounds. One who does nothing should win none.
func TestComputerIsAFairOpponent(t *testing.T) {
	active, idle := newGame(1, 1), newGame(1, 1)
	var seen [12]ball
	for frame := range shortened(60 * 60 * frameRate) {
		b := seen[frame%len(seen)]
		seen[frame%len(seen)] = ball{}
		for _, other := range active.balls {
			if nearest := &seen[frame%len(seen)]; other.live && cos(other.angle) < 0 && (!nearest.live || other.at.x < nearest.at.x) {
				*nearest = other
			}
		}
		target := fold(b.at.y+polar(b.angle, b.speed()).y*(len(seen)+4), wideCourt.half.y)
		var pad emu.Pad
		if gap := target - active.paddles[left].at; gap > 8*px {
			pad.Buttons = emu.Down
		} else if gap < -8*px {
			pad.Buttons = emu.Up
		}
		active.hold(left, pad, 1)
		idle.hold(left, emu.Pad{}, 1)
	}
	won, lost := active.paddles[left].wins, active.paddles[right].wins
	if won < lost/4 || lost < won/10 || idle.paddles[left].wins > 0 {
		t.Errorf("the player won %d rounds and lost %d; doing nothing won %d", won, lost, idle.paddles[left].wins)
	}
}

func TestBallAlwaysComesToSomebody(t *testing.T) {
	for angle := 0; angle < turn; angle += turn / 256 {
		for _, from := range []point{{}, {90 * px, 0}, {90 * px, 90 * px}} {
			g := newGame(3, uint64(angle))
			g.phase, g.paddles[left].lives = playing, 0
			g.balls[0] = newBall(from, angle, squareCourt.serveSpeed, nobody)
			for frame := 0; g.phase == playing && g.rally == 0; frame++ {
				if g.step(nil); frame > 20*frameRate {
					t.Fatalf("a ball from %v at angle %d reaches nobody", from, angle)
				}
			}
		}
	}
}
