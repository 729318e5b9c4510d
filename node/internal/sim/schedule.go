package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
	"github.com/nullmodem-net/nullmodem/ordering"
)

const ms = time.Millisecond

// Play runs the evening that a seed stands for, and returns the first rule broken.
// story, if not nil, is told what happens.
func Play(seed uint64, story io.Writer) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	r := rand.New(rand.NewPCG(seed, 1))
	setup := drawSetup(r)
	setup.Story = story
	w := New(seed, setup)
	w.drawNodes()
	switch {
	case setup.Steps > 0:
		w.playOut()
	case r.IntN(6) == 0:
		w.failOnce()
	default:
		w.storm()
	}
	w.Heal()
	return w.err
}

func drawSetup(r *rand.Rand) Setup {
	s := Setup{
		Run: lockstep.Options{
			Lane: r.IntN(3) > 0, Rollback: oneOf(r, 0, 0, 3, 8), FingerprintEvery: oneOf(r, 4, 10, 20),
			// Long steps pass more of the protocol's time for the same work.
			StepTime: time.Second / oneOf[time.Duration](r, 10, 10, 10, 20, 20, 60),
			Delay:    oneOf(r, lockstep.Delay{}, lockstep.Delay{}, lockstep.Delay{Max: 8}, lockstep.FixedDelay(0), lockstep.FixedDelay(30)),
		},
		Seats:   oneOf(r, 2, 4, 4, 8, 8, lockstep.MaxSeats),
		Timeout: oneOf(r, time.Second, time.Second, time.Second, ordering.DefaultTimeout),
		PlayOn:  r.IntN(2) == 0, Unanimous: r.IntN(8) == 0, StateSize: oneOf(r, 0, 0, 0, 0, 0, 0, 0, 100),
		Path: Path{Delay: oneOf(r, ms/2, 10*ms, 25*ms, 60*ms), Jitter: oneOf(r, 0, 5*ms, 40*ms), Loss: oneOf(r, 0, 0.01, 0.05), Echo: oneOf(r, 0, 0, 0.02)},
	}
	s.Run.NoStates = r.IntN(6) == 0
	if !s.Run.NoStates {
		s.Run.FromHost = r.IntN(2) == 0
	}
	if s.Run.Rollback == 0 && r.IntN(8) == 0 {
		s.StateSize = 40 << 10 // several chunks
	}
	if r.IntN(8) == 0 {
		s.Steps = oneOf(r, 60, 60, 1+r.IntN(70))
	}
	return s
}

func (w *World) drawNodes() {
	players := min(oneOf(w.rand, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7, 8), w.setup.Seats)
	spare := w.setup.Seats - players
	for i := range players + oneOf(w.rand, 0, 0, 1, 1, 2) {
		n := w.Add(0)
		if i < players {
			n.Locals = 1 + min(oneOf(w.rand, 0, 0, 0, 1, 2), spare)
			spare -= n.Locals - 1
		}
		n.PlayOn = n.PlayOn != w.chance(0.1)
		n.Drift = oneOf(w.rand, 0, 0.001, -0.001, 0.02, -0.02)
	}
	w.tell("%+v", w.setup)
	for _, n := range w.Nodes {
		w.tell("%s has %d players, plays on: %t", n, n.Locals, n.PlayOn)
	}
}

// open has everybody join, in any order, and starts a game.
func (w *World) open() {
	first := w.Nodes[0]
	first.Found()
	for _, n := range w.Nodes[1:] {
		w.After(w.upTo(300*ms), func() { n.Join(w.anyNode((*Node).inRoom)) })
	}
	if !w.Until(10*time.Second, func() bool {
		return w.apart(w.Nodes) == "" && players(first.member.log.Members()) == len(w.those(func(n *Node) bool { return n.Locals > 0 }))
	}) {
		w.failf("the room did not fill\n%s", w.describe())
	}
	if err := first.Start(); err != nil {
		w.failf("starting: %w", err)
	}
}

// anyNode returns one of the nodes of which something holds, or nil.
func (w *World) anyNode(holds func(*Node) bool) *Node {
	if nodes := w.those(holds); len(nodes) > 0 {
		return oneOf(w.rand, nodes...)
	}
	return nil
}

// playOut plays a game to its end, where everybody leaves at once. One player's game may
// have another length or none, one may go wrong, and one node may fail near the end.
// Every player must get to its end, and the room must let them all go.
func (w *World) playOut() {
	w.ForbidForks()
	steps := w.setup.Steps
	w.Nodes[1].Steps = oneOf(w.rand, steps, steps, steps, 0, 1+w.rand.IntN(2*steps))
	w.open()
	at := func(step int, n *Node, happen func(*World, *Node)) {
		if w.Until(recovery, func() bool { return !n.inRoom() || n.game != nil && (n.game.newest >= step || n.game.Err != nil) }) && n.inRoom() {
			happen(w, n)
		}
	}
	if w.chance(0.7) {
		at(w.rand.IntN(steps), oneOf(w.rand, w.Nodes...), oneOf(w.rand, (*World).corrupt, (*World).corruptForGood))
	}
	failed := w.chance(0.4)
	if failed {
		hangForGood := func(_ *World, n *Node) { n.Hang(true) }
		at(steps-w.rand.IntN(3), oneOf(w.rand, w.Nodes...), oneOf(w.rand, (*World).kill, (*World).leave, (*World).hang, hangForGood))
	}
	ends := func(n *Node) bool { return n.Locals > 0 && n.Steps > 0 && !n.hung }
	impatient := func(n *Node) bool {
		s := n.room.Streams()
		return failed && n.inRoom() && n.room.Status().Waiting && (n.missesTheDead() || s != nil && s.Stalled())
	}
	// A game that hangs has a minute to give its state to another.
	if !w.Until(recovery+time.Minute, func() bool {
		if n := w.anyNode(impatient); n != nil {
			n.SayPlayOn()
		}
		// A run is abandoned if nobody is left with a state for the loser of a desync.
		return all(w.Nodes, func(n *Node) bool { return n.dead || !ends(n) || n.game != nil && n.room.Streams() == nil })
	}) {
		w.failf("the game did not end\n%s", w.describe())
	}
	for _, n := range w.those(ends) {
		if n.dead && !n.room.Status().Closed && !failed {
			w.failf("%s was not let go", n)
		}
	}
	for _, n := range w.Nodes {
		n.Kill()
	}
}

// failOnce has one node fail, amid chatter. Then no entry that anybody heard may
// be lost, and nobody else may stop being a player or lose a seat.
func (w *World) failOnce() {
	w.streamsHold = true // to lose one would be a second failure
	w.ForbidForks()
	w.open()
	for range 20 {
		w.After(w.upTo(1500*ms), func() { w.say(w.anyNode((*Node).inRoom)) })
	}
	for range 5 {
		w.After(w.upTo(1500*ms), func() { w.changeDisc(w.anyNode((*Node).inRoom)) })
	}
	w.Run(w.upTo(1500 * ms))
	n := oneOf(w.rand, w.Nodes[0], w.anyNode((*Node).inRoom))
	w.log.culprit = n
	failures := []func(*World, *Node){(*World).kill, (*World).kill, (*World).restart, (*World).leave, (*World).hang}
	if all(w.Nodes, func(n *Node) bool { return !n.PlayOn }) {
		failures = append(failures, (*World).stop, (*World).isolate)
	}
	if players(n.member.log.Members()) > 2 {
		failures = append(failures, (*World).corrupt, (*World).corruptForGood) // and the majority must win
	}
	oneOf(w.rand, failures...)(w, n)
	w.Run(w.outage())
}

// storm has many things happen. Each seed draws on only some of them, since a few
// kinds that pile up reach further than a little of everything.
func (w *World) storm() {
	happenings := []func(*World, *Node){
		(*World).kill, (*World).restart, (*World).leave, (*World).arrive, (*World).stop, (*World).hang,
		(*World).isolate, (*World).split, (*World).cutPair, (*World).cutOneWay, (*World).squall, (*World).ambush,
		(*World).swapRole, (*World).arrange, (*World).remove, (*World).pause, (*World).rematch, (*World).passHost,
		(*World).say, (*World).corrupt, (*World).corruptForGood, (*World).impatience, (*World).loadState,
	}
	w.rand.Shuffle(len(happenings), func(i, j int) { happenings[i], happenings[j] = happenings[j], happenings[i] })
	force := oneOf(w.rand, 1, 1, 2, 4)
	happenings = append(happenings[:1+force+w.rand.IntN(6+force)], (*World).say, (*World).changeDisc)
	if w.setup.Run.FromHost && w.chance(0.3) {
		happenings = append(happenings, (*World).loadState)
	}
	takeTime := oneOf(w.rand, 0, 0, 0.01, 0.05)
	for _, n := range w.Nodes {
		n.SlowCalls = takeTime
	}
	w.open()
	length := 2*time.Second + w.upTo(3*w.setup.Timeout)
	for range force * (3 + w.rand.IntN(14)) {
		happen := oneOf(w.rand, happenings...)
		w.After(w.upTo(length), func() {
			if n := w.anyNode((*Node).inRoom); n != nil {
				happen(w, n)
			}
		})
	}
	w.Run(length + w.upTo(w.setup.Timeout))
	w.calm = true
}

// outage returns how long a fault lasts: often about as long as the timeout.
func (w *World) outage() time.Duration {
	t := w.setup.Timeout
	return oneOf(w.rand, w.upTo(t), t-100*ms+w.upTo(500*ms), t+w.upTo(2*t))
}

// spared reports whether n is the last member, whose going would end the room.
func (w *World) spared(n *Node) bool {
	return w.anyNode(func(other *Node) bool { return other != n && other.inRoom() }) == nil
}

func (w *World) kill(n *Node) {
	if !w.spared(n) {
		n.Kill()
	}
}

func (w *World) leave(n *Node) {
	if !w.spared(n) && !n.stopped {
		n.Leave()
	}
}

// restart starts n's program again, sometimes on a clock that has been put back.
func (w *World) restart(n *Node) {
	w.kill(n)
	if n.dead {
		w.After(oneOf(w.rand, 0, w.outage()), func() { w.comeBack(n) })
	}
}

func (w *World) comeBack(n *Node) {
	if door := w.anyNode((*Node).inRoom); n.dead && door != nil && !w.calm {
		n.join(oneOf(w.rand, w.now, w.now, w.now, -w.now), []*Node{door})
	}
}

// arrive brings somebody back who has gone, or somebody new.
func (w *World) arrive(*Node) {
	n := w.anyNode(func(n *Node) bool { return n.dead })
	if n == nil || w.chance(0.3) {
		n = w.Add(oneOf(w.rand, 0, 1, 1, 2))
	}
	w.comeBack(n)
}

func (w *World) stop(n *Node) {
	n.Stop(true)
	w.After(w.outage(), func() { n.Stop(false) })
}

func (w *World) hang(n *Node) {
	n.Hang(true)
	w.After(w.outage(), func() { n.Hang(false) })
}

// degrade gives the paths that match other conditions, for a while.
func (w *World) degrade(what string, weather Path, match func(from, to *Node) bool) {
	d := w.outage()
	w.tell("%s for %v", what, d)
	for _, from := range w.Nodes {
		for _, to := range w.Nodes {
			if match(from, to) {
				*from.Path(to) = weather
				w.After(d, func() { *from.Path(to) = w.setup.Path })
			}
		}
	}
}

func (w *World) partition(side ...*Node) {
	w.degrade(fmt.Sprint(side, " are cut off"), Path{Cut: true}, func(from, to *Node) bool {
		return slices.Contains(side, from) != slices.Contains(side, to)
	})
}

func (w *World) isolate(n *Node) { w.partition(n) }

func (w *World) split(*Node) { w.partition(w.those(func(*Node) bool { return w.chance(0.5) })...) }

func (w *World) cutPair(n *Node) {
	other := oneOf(w.rand, w.Nodes...)
	w.degrade(fmt.Sprint(n, " and ", other, " are cut apart"), Path{Cut: true}, func(from, to *Node) bool {
		return from == n && to == other || from == other && to == n
	})
}

func (w *World) cutOneWay(n *Node) {
	deaf, others := w.chance(0.5), w.those(func(*Node) bool { return w.chance(0.8) })
	w.degrade(fmt.Sprint(n, " is cut from ", others, " one way; deaf: ", deaf), Path{Cut: true}, func(from, to *Node) bool {
		return deaf && to == n && slices.Contains(others, from) || !deaf && from == n && slices.Contains(others, to)
	})
}

func (w *World) squall(n *Node) {
	weather := Path{Delay: w.upTo(300 * ms), Jitter: w.upTo(600 * ms), Loss: w.rand.Float64() * 0.8, Echo: w.rand.Float64() * 0.3}
	everywhere := w.chance(0.5)
	w.degrade(fmt.Sprintf("%+v around %s; everywhere: %t", weather, n, everywhere), weather, func(from, to *Node) bool {
		return everywhere || from == n || to == n
	})
}

// ambush brings about a view change, and strikes again in the middle of it.
func (w *World) ambush(n *Node) {
	oneOf(w.rand, w.kill, w.leave, w.isolate, w.stop)(n)
	var watch func()
	watch = func() {
		changing := w.anyNode(func(other *Node) bool { return other != n && other.inRoom() && !other.room.Status().Settled })
		switch {
		case w.calm:
		case changing == nil:
			w.After(10*ms, watch)
		default:
			w.After(w.upTo(4*w.setup.Path.Delay), func() {
				if changing.inRoom() && !w.calm {
					oneOf(w.rand, w.kill, w.restart, w.leave, w.isolate, w.cutOneWay, w.stop)(changing)
				}
			})
		}
	}
	watch()
}

// act has n do something that the room may refuse, as it would a person.
func (w *World) act(n *Node, what string, f func(*room.Room) error) {
	if n != nil {
		err := n.Do(f)
		w.tell("%s %s: %v", n, what, err)
	}
}

func (w *World) swapRole(n *Node) {
	locals := oneOf(w.rand, 1, 1, 2)
	if n.room.Seats() == locals {
		locals = 0
	}
	n.mostLocals = max(n.mostLocals, locals)
	w.act(n, fmt.Sprint("wants ", locals, " seats"), func(r *room.Room) error { return r.Lobby().Play(locals) })
}

func (w *World) arrange(*Node) {
	var persons []string
	for _, i := range w.rand.Perm(len(w.Nodes)) {
		if w.Nodes[i].inRoom() && w.chance(0.6) {
			persons = append(persons, w.Nodes[i].person)
		}
	}
	w.act(w.anyNode((*Node).hosts), fmt.Sprint("seats ", persons), func(r *room.Room) error { return r.Lobby().Arrange(persons) })
}

func (w *World) remove(n *Node) {
	n.removed = true
	w.act(w.anyNode((*Node).hosts), "removes "+n.person, func(r *room.Room) error { return r.Lobby().Remove(n.person) })
}

func (w *World) passHost(n *Node) {
	w.act(w.anyNode((*Node).hosts), "makes host "+n.person, func(r *room.Room) error { return r.Lobby().PassHost(n.person) })
}

func (w *World) pause(n *Node) {
	if s := n.room.Streams(); s != nil {
		paused := s.Paused() == ""
		w.act(n, fmt.Sprint("pauses: ", paused), func(*room.Room) error { return s.Pause(paused) })
	}
}

func (w *World) rematch(*Node) {
	w.act(w.anyNode((*Node).hosts), "starts another game", func(r *room.Room) error { return r.Lobby().Start(w.rand.Uint64(), nil) })
}

func (w *World) say(n *Node) {
	for range 1 + w.rand.IntN(3) {
		if n != nil {
			_ = n.Say(oneOf(w.rand, "", "", "pick", "save"), oneOf(w.rand, 0, 0, 0, 0, 200, 200, 3000, 40000)) // what is refused is not counted
		}
	}
}

func (w *World) corrupt(n *Node) {
	if n.game != nil && n.game.flawAt < 0 {
		n.game.Corrupt()
	}
}

func (w *World) corruptForGood(n *Node) {
	if n.game != nil && n.game.flawAt < 0 {
		n.game.CorruptAlways()
	}
}

// impatience has whoever is asked whether to play on say yes, for a while.
func (w *World) impatience(*Node) {
	for range 5 {
		w.After(w.outage(), func() {
			if n := w.anyNode(func(n *Node) bool { return n.inRoom() && n.room.Status().Waiting }); n != nil && !w.calm {
				n.SayPlayOn()
			}
		})
	}
}
