package sim

import (
	"slices"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

// A player changes the disc as on a real console: by one more byte in its input for one
// step. The tray is then open for some steps, and all that is part of the game's state.
const (
	discs     = 4
	traySteps = 5
)

// Drive is a simulated game's disc drive.
type Drive struct {
	Disc uint64
	// Open is for how many more steps its tray is open.
	Open uint64
}

// step moves the drive on by one step. Of several changes, the highest seat's holds.
func (d *Drive) step(inputs [][]byte) {
	d.Open -= min(d.Open, 1)
	for _, input := range inputs {
		if len(input) > padSize {
			d.Disc, d.Open = uint64(input[padSize]), traySteps
		}
	}
}

// predict guesses that a pad is still held, but not that a disc is changed again.
func predict(last []byte, _ int) []byte { return last[:min(len(last), padSize)] }

// reading names the input of one node's first player for one step.
type reading struct {
	node byte
	step int
}

// noChange stands for an input that changes no disc.
const noChange = -1

// ChangeDisc has the node's first player put a disc in, with its next input.
func (g *Game) ChangeDisc(disc byte) {
	g.p.w.tell("%s puts in disc %d", g.p.node, disc)
	g.changes = append(g.changes, disc)
}

// addChange completes the first player's input. A node that has lost its seat may be asked
// for a step's input again, so the checks keep every answer.
func (g *Game) addChange(input []byte, step int) []byte {
	change := noChange
	if len(g.changes) > 0 {
		change, input, g.changes = int(g.changes[0]), append(input, g.changes[0]), g.changes[1:]
	}
	at := reading{input[0], step}
	g.rules.changes[at] = append(g.rules.changes[at], change)
	return input
}

// checkChanges checks that no step changes a disc unless a player did so at that step, not
// even on a guess. A confirmed step must also have lost no change.
func (g *Game) checkChanges(step lockstep.Step, confirmed bool) {
	for seat, input := range step.Inputs {
		change := noChange
		if len(input) > padSize {
			change = int(input[padSize])
		} else if !confirmed || len(input) < padSize || input[1] != 0 {
			continue
		}
		if made := g.rules.changes[reading{input[0], step.Number}]; !slices.Contains(made, change) {
			g.p.w.failf("%s has disc change %d for seat %d at step %d, where its player made %v", g.p.node, change, seat, step.Number, made)
		}
	}
}

// changeDisc has n change the disc, sometimes twice running or at once with another player.
func (w *World) changeDisc(n *Node) {
	for _, n := range []*Node{n, oneOf(w.rand, nil, n, w.anyNode((*Node).inRoom))} {
		if n != nil && n.game != nil {
			n.game.ChangeDisc(byte(w.rand.IntN(discs)))
		}
	}
}
