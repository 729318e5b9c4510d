package sim

import "github.com/nullmodem-net/nullmodem/node/internal/room"

// load is a saved state that one process has started a run from. No other has it.
type load struct {
	by    *process
	state State
}

// Load has the node start a new run from a saved state, which only the host can. The room's
// options must have FromHost.
func (n *Node) Load(state State) error {
	w, seed := n.w, n.w.rand.Uint64()
	state.Step = 0
	w.tell("%s loads the state %+v", n, state)
	w.loads[seed] = load{n.process, state}
	return n.Do(func(r *room.Room) error { return r.Lobby().Start(seed, nil) })
}

// checkLoaded checks that a run which loads a state goes on from that state, whoever
// gave it to this game.
func (g *Game) checkLoaded() {
	if l, ok := g.p.w.loads[g.start.Seed]; ok && g.State.Step == 0 && g.State != l.state {
		g.p.w.failf("%s starts from %+v, and the host loaded %+v", g.p.node, g.State, l.state)
	}
}

// loadState has n save a state, and the host load it or an older one, now or a little later.
func (w *World) loadState(n *Node) {
	if n.game == nil || !w.setup.Run.FromHost {
		return
	}
	w.saved = append(w.saved, n.game.State)
	w.After(oneOf(w.rand, 0, w.outage()), func() {
		if host := w.anyNode((*Node).hosts); host != nil && !w.calm {
			_ = host.Load(oneOf(w.rand, w.saved...)) // the room may refuse, as it would a person
		}
	})
}
