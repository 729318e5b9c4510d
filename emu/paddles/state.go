package paddles

import (
	"fmt"

	"github.com/nullmodem-net/nullmodem/wire"
)

// farthest bounds every coordinate.
const farthest = 170 * px

// A state is the version of the rules, the number of ports, and then the fields
// as transfer lists them.
func (g *game) save(buf []byte) []byte {
	c := codec{out: buf}
	c.out.Count(rulesVersion)
	c.out.Count(g.ports)
	g.transfer(&c)
	return c.out
}

func load(state []byte, ports int) (game, error) {
	c := codec{in: *wire.NewReader(state), loading: true}
	if version := c.in.Uint(); c.in.Err() == nil && version != rulesVersion {
		return game{}, fmt.Errorf("the state is from version %d of paddles, and this is version %d: use the same release", version, rulesVersion)
	}
	if theirs := c.in.Uint(); c.in.Err() == nil && theirs != uint64(ports) {
		return game{}, fmt.Errorf("the state is from paddles for %d, and this game is for %d", theirs, ports)
	}
	g := game{ports: ports}
	g.transfer(&c)
	if err := c.in.End(); err != nil {
		return game{}, fmt.Errorf("not a state of paddles: %w", err)
	}
	return g, nil
}

// transfer gives every field with its range. The rules are safe on any mix of
// values in these ranges, and keep within them.
func (g *game) transfer(c *codec) {
	c.bits(&g.seed)
	c.bits((*uint64)(&g.dice))
	c.bits(&g.history)
	number(c, &g.clock, 0, clockPeriod-1)
	number(c, &g.phase, opening, celebrating)
	number(c, &g.timer, 0, celebrateTime)
	number(c, &g.freeze, 0, freezeTime)
	number(c, &g.round, 1, maxCount)
	number(c, &g.rally, 0, maxCount)
	number(c, &g.best, 0, maxCount)
	number(c, &g.loser, left, nobody)
	for s := range g.seats() {
		g.paddles[s].transfer(c)
	}
	for i := range g.balls {
		g.balls[i].transfer(c)
	}
	number(c, &g.prize.kind, noPrize, splitPrize)
	c.point(&g.prize.at, farthest)
	number(c, &g.prize.time, 0, prizeTime)

	number(c, &g.shake, 0, maxShake)
	for i := range g.bursts {
		b := &g.bursts[i]
		number(c, &b.kind, noBurst, firework)
		number(c, &b.age, 0, effectTime)
		c.point(&b.at, farthest/px)
		number(c, &b.owner, left, nobody)
	}
	for i := range g.voices {
		v := &g.voices[i]
		number(c, &v.kind, noSound, winSound)
		number(c, &v.age, 0, effectTime)
		number(c, &v.pitch, 0, maxPitch)
		number(c, &v.x, -farthest/px, farthest/px)
	}
}

func (p *paddle) transfer(c *codec) {
	number(c, &p.lives, 0, maxLives)
	number(c, &p.wins, 0, maxCount)
	number(c, &p.at, -farthest, farthest)
	number(c, &p.speed, -dashSpeed, dashSpeed)
	c.flag(&p.computer)
	c.flag(&p.held.smash)
	c.flag(&p.held.dash)
	c.flag(&p.shield)
	number(c, &p.swing, 0, swingTime+swingRest)
	number(c, &p.dash, 0, dashRest)
	number(c, &p.wide, 0, wideTime)
	number(c, &p.hurt, 0, hurtTime)
	number(c, &p.flash, 0, flashTime)
	number(c, &p.plan.wait, 0, reactionTime)
	number(c, &p.plan.target, -farthest, farthest)
	number(c, &p.plan.aim, -unit, unit)
	number(c, &p.plan.slip, -unit, unit)
	c.flag(&p.plan.smash)
}

func (b *ball) transfer(c *codec) {
	c.flag(&b.live)
	c.point(&b.at, farthest)
	number(c, &b.angle, 0, turn-1)
	number(c, &b.pace, 0, maxSpeed)
	number(c, &b.spin, -maxSpin, maxSpin)
	c.flag(&b.smashed)
	c.flag(&b.walled)
	number(c, &b.owner, left, nobody)
	for i := range b.trail {
		c.point(&b.trail[i], farthest/px)
	}
}

// codec writes fields or reads them, so that one list serves for both.
type codec struct {
	loading bool
	in      wire.Reader
	out     wire.Writer
}

func number[T ~int](c *codec, v *T, low, high T) {
	if !c.loading {
		c.out.Int(int64(*v))
	} else if read := c.in.Int(); read < int64(low) || read > int64(high) {
		c.in.Fail()
	} else {
		*v = T(read)
	}
}

func (c *codec) point(p *point, limit int) {
	number(c, &p.x, -limit, limit)
	number(c, &p.y, -limit, limit)
}

func (c *codec) flag(v *bool) {
	if c.loading {
		*v = c.in.Bool()
	} else {
		c.out.Bool(*v)
	}
}

func (c *codec) bits(v *uint64) {
	if c.loading {
		*v = c.in.Fixed()
	} else {
		c.out.Fixed(*v)
	}
}
