package linked

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
)

// trader is a game that saves a while after a trade: first its item, and some frames later
// the count of trades, so that a save can be torn.
type trader struct {
	Item, Trades, SaveIn, Steps byte
	Save                        [2]byte
}

func (c *trader) run() {
	c.Steps++
	if c.SaveIn > 0 {
		c.SaveIn--
		switch c.SaveIn {
		case 5:
			c.Save[0] = c.Item
		case 0:
			c.Save[1] = c.Trades
		}
	}
}

func switchOn(h Handheld) (c trader) {
	c = trader{Item: h.Save[0], Trades: h.Save[1], Save: [2]byte(h.Save)}
	if h.State != nil {
		must(binary.Decode(h.State, binary.LittleEndian, &c))
	}
	return c
}

// traders swap items at a press of A. The second saves most of a second after the first. At a
// press of B a game saves by itself, with one more trade than it has made.
type traders struct {
	emu.Pair
	consoles [2]trader
}

func (p *traders) Step(pads []emu.Pad, _ emu.Output) (emu.Frame, error) {
	a, b := &p.consoles[0], &p.consoles[1]
	a.run()
	b.run()
	if (pads[0].Buttons|pads[1].Buttons)&emu.A != 0 && a.SaveIn+b.SaveIn == 0 {
		a.Item, b.Item, a.Trades, b.Trades, a.SaveIn, b.SaveIn = b.Item, a.Item, a.Trades+1, b.Trades+1, 20, 70
	}
	if pads[0].Buttons&emu.B != 0 {
		a.Trades, a.SaveIn = a.Trades+1, 10
	}
	return emu.Frame{}, nil
}

func (p *traders) Save(buf []byte) ([]byte, error) {
	return binary.Append(buf, binary.LittleEndian, p.consoles)
}

func (p *traders) Restore(state []byte) error {
	_, err := binary.Decode(state, binary.LittleEndian, &p.consoles)
	return err
}

type traderSide struct {
	emu.Console
	*trader
}

func (s traderSide) Info() emu.Info           { return emu.Info{CanSave: true} }
func (s traderSide) Battery() ([]byte, error) { return slices.Clone(s.trader.Save[:]), nil }
func (s traderSide) BatterySum() uint64       { return uint64(binary.LittleEndian.Uint16(s.trader.Save[:])) }
func (s traderSide) Save(buf []byte) ([]byte, error) {
	return binary.Append(buf, binary.LittleEndian, s.trader)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// machine is a node with its home. Its tasks run when the test says, as on a slow disk.
type machine struct {
	*Saver
	save, journal []byte
	aside         [][]byte
	writesLeft    int // before it dies, or -1
	queue         []func()
	ran           int
	told          []int
}

var errDead = errors.New("the machine has died")

func (m *machine) write(to *[]byte, data []byte) error {
	if m.writesLeft == 0 {
		return errDead
	}
	*to, m.writesLeft = data, max(m.writesLeft-1, -1)
	return nil
}

func (m *machine) ReadJournal(string) []byte                { return m.journal }
func (m *machine) WriteJournal(_ string, data []byte) error { return m.write(&m.journal, data) }
func (m *machine) WriteSave(save []byte) error              { return m.write(&m.save, save) }
func (m *machine) SetAside(save []byte, _ string)           { m.aside = append(m.aside, save) }
func (m *machine) add(task func())                          { m.queue = append(m.queue, task) }

func (m *machine) wait() {
	for _, task := range m.queue {
		task()
	}
	m.queue = nil
}

type machines [2]*machine

func newMachines() machines {
	return machines{{save: []byte{1, 0}, writesLeft: -1}, {save: []byte{2, 0}, writesLeft: -1}}
}

// meet has the two catch up with each other, and reports whether either had to.
func (ms machines) meet(link uint64) (caughtUp bool) {
	var ledgers [2]*ledger
	for seat, m := range ms {
		m.writesLeft, m.queue, m.told, m.ran = -1, nil, nil, 0
		ledgers[seat] = openLedger(m, "", m.save)
	}
	for seat, theirs := range []mark{ledgers[1].Kept, ledgers[0].Kept} {
		caughtUp = must(ledgers[seat].catchUp(theirs, "the other")) || caughtUp
	}
	both := [2]Handheld{{Save: ms[0].save}, {Save: ms[1].save}}
	for seat, m := range ms {
		game := &traders{consoles: [2]trader{switchOn(both[0]), switchOn(both[1])}}
		p := &Pair{Pair: game, Handhelds: both, own: []int{seat}, Consoles: [2]emu.Console{traderSide{trader: &game.consoles[0]}, traderSide{trader: &game.consoles[1]}}}
		ledgers[seat].begin(link)
		m.Saver = must(newSaver(p, ledgers[seat], m, func(frames int) { m.told = append(m.told, frames) }))
	}
	return caughtUp
}

// play confirms frames up to one, after guessing some more wrongly, as a rollback does.
func (m *machine) play(pads func(frame int) [2]emu.Pad, to, guesses int) {
	step := func(frame int, pads [2]emu.Pad) {
		must(m.pair.Step(pads[:], 0))
		must(0, m.Ran(frame))
	}
	if m.ran > m.frames {
		state, since := m.state, slices.Clone(m.pads)
		must(0, m.pair.Restore(state))
		for _, pads := range since {
			must(m.pair.Step(pads[:], 0))
		}
	}
	for m.frames < to {
		step(m.frames, pads(m.frames))
		must(0, m.Confirm(pads(m.frames)))
	}
	for m.ran = m.frames; m.ran < m.frames+guesses; m.ran++ {
		step(m.ran, [2]emu.Pad{{Buttons: emu.A}})
	}
}

// deliver passes on what one has said to the other.
func (ms machines) deliver(from int) {
	for _, frames := range ms[from].told {
		ms[1-from].hear(frames)
	}
	ms[from].told = nil
}

// goOn ends the mirror, and plays on alone for a while.
func (m *machine) goOn() Parting {
	parting := must(m.part(lookAhead))
	console := switchOn(parting.Handheld)
	for range 200 {
		console.run()
	}
	if !slices.Equal(console.Save[:], parting.Save) {
		m.save = console.Save[:]
	}
	return parting
}

func (ms machines) agree() bool {
	a, b := ms[0].save, ms[1].save
	return a[1] == b[1] && a[0] == 1+a[1]%2 && b[0] == 3-a[0]
}

func pressAt(buttons emu.Buttons, frames ...int) func(int) [2]emu.Pad {
	return func(frame int) (pads [2]emu.Pad) {
		if slices.Contains(frames, frame) {
			pads[0].Buttons = buttons
		}
		return pads
	}
}

func TestATradeThatIsCutIsNeitherDoubledNorLost(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		ms, pads := newMachines(), pressAt(emu.A, 10, 260)
		ms.meet(seed)
		// The trades' save points come after 200 and 450 frames. Half of the cuts fall where those are agreed.
		cutAt := random.IntN(520)
		if seed%2 == 0 {
			cutAt = 200 + 250*random.IntN(2) + random.IntN(40)
		}
		for now := range cutAt {
			for seat, m := range ms {
				m.play(pads, now-random.IntN(12), random.IntN(25))
				if random.IntN(4) == 0 {
					m.wait()
				}
				if random.IntN(8) == 0 {
					ms.deliver(seat)
				}
			}
		}
		if random.IntN(5) == 0 { // the host has just ended the game, and not all may hear that
			for seat, m := range ms[:1+random.IntN(2)] {
				m.play(pads, cutAt, 0)
				must(0, m.finish(seenFor))
				m.wait()
				if random.IntN(2) == 0 {
					ms.deliver(seat)
				}
			}
		}
		killed, known := random.IntN(4), true // a bit for each machine; with none it is a partition
		for seat, m := range ms {
			if killed>>seat&1 != 0 {
				m.writesLeft, known = random.IntN(3), false
				m.wait()
			} else if parting := m.goOn(); parting.Undone {
				seen["undone"]++
				known = known && !parting.InDoubt
			}
		}
		if known && !ms.agree() {
			t.Errorf("seed %d: the saves are %v and %v, and neither player is told", seed, ms[0].save, ms[1].save)
		}
		most := max(ms[0].save[1], ms[1].save[1])
		if ms.meet(1000) {
			seen["caught up"]++
		}
		if !ms.agree() || ms[0].save[1] != most {
			t.Errorf("seed %d, cut at frame %d: the saves are %v and %v, and one home had %d trades", seed, cutAt, ms[0].save, ms[1].save, most)
		}
		seen[fmt.Sprint(most, " trades")]++
	}
	t.Log(seen)
	for _, outcome := range []string{"0 trades", "1 trades", "2 trades", "undone", "caught up"} {
		if seen[outcome] < 5 {
			t.Errorf("few cuts end with %q: %v", outcome, seen)
		}
	}
}

func TestAConsoleGoesOnFromWhereTheCableWasPulled(t *testing.T) {
	ms := newMachines()
	ms.meet(1)
	for seat, m := range ms {
		m.play(pressAt(emu.B, 95), 100, 8)
		parting := m.goOn()
		// The first is in the middle of a save of its own, and finishes it.
		if steps := switchOn(parting.Handheld).Steps; parting.Undone || seat == 1 && steps != 100 || m.save[1] != byte(1-seat) {
			t.Errorf("player %d goes on from %+v, and has the save %v", seat+1, parting, m.save)
		}
	}
}

func TestASaveThatWasPlayedOnIsNotReplacedByATrade(t *testing.T) {
	ms := newMachines()
	ms.meet(1)
	for _, m := range ms {
		m.play(pressAt(emu.A, 0), 300, 0)
		m.wait()
	}
	ms.deliver(1)
	if kept, doubtful := ms[0].goOn(), ms[1].goOn(); kept.Undone || !doubtful.InDoubt {
		t.Fatalf("they part with %+v and %+v", kept, doubtful)
	}
	ms[1].save, ms[1].aside = []byte{2, 7}, nil
	if ms.meet(2) || ms.meet(3) || ms[1].save[1] != 7 || len(ms[1].aside) != 1 || !slices.Equal(ms[1].aside[0], []byte{1, 1}) {
		t.Errorf("the save is %v, with %v set aside", ms[1].save, ms[1].aside)
	}
}

func TestAJournalThatCannotBeWrittenEndsTheMirror(t *testing.T) {
	ms := newMachines()
	ms.meet(1)
	m := ms[0]
	m.writesLeft = 0
	m.play(pressAt(emu.A, 0), 300, 0)
	m.hear(m.point)
	m.wait()
	if err := m.Confirm([2]emu.Pad{}); !errors.Is(err, errDead) || m.told != nil {
		t.Errorf("the other machine is told of %v, and the error is %v", m.told, err)
	}
}

func TestAGameThatHasSavedOutlastsAFullDisk(t *testing.T) {
	ms := newMachines()
	ms.meet(1)
	m := ms[0]
	m.play(pressAt(emu.B, 0), 200, 0)
	m.writesLeft = 0
	if parting, err := m.part(lookAhead); err != nil || parting.State == nil || switchOn(parting.Handheld).Save[1] != 1 {
		t.Errorf("it goes on from %+v: %v", parting, err)
	}
}

type stoppedSide struct{ emu.Console }

func (stoppedSide) Stopped() error { return emu.ErrStopped }

func TestAConsoleThatHasStoppedStartsFromItsSave(t *testing.T) {
	ms := newMachines()
	ms.meet(1)
	m := ms[0]
	m.play(pressAt(emu.B), 10, 0)
	m.pair.Consoles[0] = stoppedSide{m.pair.Consoles[0]}
	if parting := must(m.part(0)); parting.State != nil || !slices.Equal(parting.Save, m.save) {
		t.Errorf("it goes on from %+v", parting)
	}
}

func FuzzJournal(f *testing.F) {
	f.Add([]byte(`{"version":1,"kept":{"link":"1","frames":0},"sum":"0","waiting":[{"frames":190,"save":"AgE="}]}`), 190)
	f.Fuzz(func(t *testing.T, data []byte, frames int) {
		m := &machine{save: []byte{1, 0}, journal: data, writesLeft: -1}
		if changed := must(openLedger(m, "", m.save).catchUp(mark{1, frames}, "")); !changed && !slices.Equal(m.save, []byte{1, 0}) {
			t.Errorf("the save has become %v unannounced", m.save)
		}
	})
}
