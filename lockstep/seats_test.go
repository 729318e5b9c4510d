package lockstep_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/ordering"
)

func TestSeatIsHandedToTheGameAfterThreeSecondsByDefault(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		for timeout, want := range map[time.Duration]time.Duration{0: 3 * time.Second, time.Second: time.Second} {
			m, ann, bob := duel(t, options, 40*ms)
			config := m.config(ann)
			config.Timeout = timeout
			ann.Streams = lockstep.NewStreams(0, config, []string{"ann", "bob"})
			m.Run(time.Second)
			bob.noLoop = true
			m.Until("ann waits", time.Second, func() bool { return ann.Seats(nil)[1].Awaited > 0 })
			took := m.Until("bob is dropped", 5*time.Second, func() bool { return !ann.Seats(nil)[1].Held })
			if took < want-frame || took > want+frame {
				t.Errorf("dropped after %v, want %v", took, want)
			}
			m.agree(ann)
		}
	})
}

func TestDropTakesEffectFromTheFirstMissingInputOnEveryMachine(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m := newMatch(t, options, 40*ms, "ann", "bob", "xia", "xia")
		ann, bob, xia := m.machines[0], m.machines[1], m.machines[2]
		m.Run(time.Second)
		xia.noLoop = true
		m.Run(4 * time.Second)
		m.agree(ann, bob)
		step := len(xia.sampled) / 2
		for _, c := range []*machine{ann, bob} {
			told := c.told(lockstep.SeatDropped)
			if len(told) != 2 || told[0].Step != step || told[1].Step != step || told[0].Seat != 2 || told[1].Seat != 3 {
				t.Errorf("%s was told %+v, want both of xia's seats at step %d", c.person, told, step)
			}
			if strings.Contains(c.inputsAt(step-1), "-") || !strings.HasSuffix(c.inputsAt(step), ",-,-") {
				t.Errorf("%s ran %s, then %s", c.person, c.inputsAt(step-1), c.inputsAt(step))
			}
		}
	})
}

func TestSeatIsAskedBackOnceCaughtUp(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m, ann, bob := duel(t, options, 40*ms)
		m.Run(time.Second)
		bob.noLoop = true
		m.Run(10 * time.Second)
		bob.noLoop = false
		m.Until("bob has asked", time.Second, func() bool { return ann.Seats(nil)[1].Held })
		if behind := ann.progress.Step - bob.progress.Step; behind > 60 {
			t.Errorf("bob asked from %d steps behind", behind)
		}
		ran := ann.progress.Step
		m.Run(time.Second)
		m.agree(ann, bob)
		here, there := ann.told(lockstep.SeatTaken), bob.told(lockstep.SeatTaken)
		if len(here) != 1 || len(there) != 1 || here[0].Step != there[0].Step || here[0].Step < ran {
			t.Fatalf("at step %d ann was told %+v, and bob %+v", ran, here, there)
		}
		if step := here[0].Step; !strings.HasSuffix(ann.inputsAt(step-1), ",-") || !strings.Contains(ann.inputsAt(step), ",b") {
			t.Errorf("ann ran %s, then %s", ann.inputsAt(step-1), ann.inputsAt(step))
		}
	})
}

func TestSeatOfSomebodyWhoLeftIsHandedOverAtOnceWithAllThatItRead(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m, ann, bob := duel(t, options, 40*ms)
		m.Run(time.Second)
		m.Must(bob.ReleaseAll())
		bob.seats = 0
		if steps := m.steps(ann, time.Second); steps < 57 {
			t.Errorf("ann ran %d steps in the next second", steps)
		}
		if told := ann.told(lockstep.SeatDropped); len(told) != 1 || told[0].Step != len(bob.sampled) {
			t.Errorf("bob read %d inputs, and ann was told %+v", len(bob.sampled), told)
		}
		m.agree(ann, bob)
	})
}

func TestSeatOfSomebodyAwayAtTheStartIsTheGames(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{}, 40*ms)
	m.changeView(bob)
	ann.Streams = lockstep.NewStreams(0, m.config(ann), []string{"ann", "bob"})
	if m.Run(time.Second); ann.inputsAt(0) != "a0,-" {
		t.Errorf("step 0 ran on %s", ann.inputsAt(0))
	}
}

func TestSeatMayTakeLongOverItsFirstInput(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{Lane: true}, 40*ms)
	bob.frameAt = 20 * time.Second
	m.Run(21 * time.Second)
	if m.agree(ann, bob); ann.inputsAt(0) != "a0,b0" {
		t.Errorf("step 0 ran on %s", ann.inputsAt(0))
	}
}

func TestViewChangeGathersInputsThatOnlyTheLaneCarried(t *testing.T) {
	m := newMatch(t, lockstep.Options{Lane: true}, 20*ms, "ann", "bob", "cat")
	ann, bob, cat := m.machines[0], m.machines[1], m.machines[2]
	m.Run(time.Second)
	sent := cat.sent
	m.Until("cat logs its inputs", time.Second, func() bool { return cat.sent > sent })
	m.lose = func(p lanePacket) bool { return p.from == cat && p.to == ann }
	m.Run(100 * ms)
	ahead, behind := bob.Seats(nil)[2].Next, ann.Seats(nil)[2].Next
	if ahead <= behind {
		t.Fatalf("bob holds %d of cat's inputs, and ann %d", ahead, behind)
	}
	m.changeView(cat)
	m.agree(ann, bob)
	if told := ann.told(lockstep.SeatDropped); len(told) != 1 || told[0].Step != ahead || len(bob.ran) != bob.progress.Step {
		t.Errorf("bob held %d of cat's inputs, and ann was told %+v", ahead, told)
	}
}

func TestLatecomerLoadsAStateCatchesUpAndTakesAnEmptySeat(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m := newMatch(t, options, 40*ms, "ann", "", "bob")
		ann := m.machines[0]
		m.Run(5 * time.Second)
		cat := m.join("cat", 1)
		m.Until("cat plays", 2*time.Second, func() bool { return len(ann.told(lockstep.SeatTaken)) > 0 })
		m.agree(m.machines...)
		if told := cat.told(lockstep.Started); len(told) != 1 || told[0].Step < 250 || told[0].State == nil {
			t.Errorf("cat was told %+v", told)
		}
		if got := ann.inputsAt(450); got != "a45,c45,b45" {
			t.Errorf("step 450 ran on %s", got)
		}
	})
}

func TestEverybodyStartsFromTheHostsState(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		options.FromHost = true
		m, ann, bob := duel(t, options, 40*ms)
		ann.state = 1234
		m.Run(time.Second)
		m.agree(ann, bob)
		if len(ann.told(lockstep.Desync)) > 0 || bob.inputsAt(0) != "a0,b0" {
			t.Errorf("bob ran step 0 on %s, and was told %+v", bob.inputsAt(0), bob.events)
		}
	})
}

func TestMachineThatMissedPartOfTheLogIsLostIfItCannotLoadAState(t *testing.T) {
	for name, c := range map[string]struct{ noStates, noSaves bool }{"the run": {noStates: true}, "the game": {noSaves: true}, "neither": {}} {
		m, ann, bob := duel(t, lockstep.Options{NoStates: c.noStates}, 40*ms)
		if c.noSaves {
			bob.game.Save, bob.game.Restore = nil, nil
		}
		m.Run(time.Second)
		bob.noLoop = true
		m.Run(5 * time.Second)
		m.readmit(bob)
		bob.noLoop = false
		m.Run(2 * time.Second)
		if name == "neither" {
			m.agree(ann, bob)
		} else if !errors.Is(bob.err, lockstep.ErrLost) {
			t.Errorf("%s forbids states: got %v, want ErrLost", name, bob.err)
		}
	}
}

func TestDropIsFinalOnTheLaneWhereNoStateMayBeLoaded(t *testing.T) {
	for _, lane := range []bool{false, true} {
		m, ann, bob := duel(t, lockstep.Options{Lane: lane, NoStates: true}, 40*ms)
		m.Run(time.Second)
		bob.noLoop = true
		m.Run(5 * time.Second)
		bob.noLoop = false
		m.Run(2 * time.Second)
		if m.agree(ann); errors.Is(bob.err, lockstep.ErrDropped) != lane || ann.Seats(nil)[1].Held == lane {
			t.Errorf("lane %t: bob has %v, and his seat is %+v", lane, bob.err, ann.Seats(nil)[1])
		}
	}
}

func TestInputsReadForAStartThatWasLostAreNotPlayedElsewhere(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{Lane: true}, 20*ms)
	m.Must(ann.ReleaseAll())
	ann.seats = 0
	m.Run(time.Second)
	// Only cat gets the inputs of bob's that decide where her claim starts.
	cat := m.join("cat", 1)
	m.Until("cat has claimed", time.Second, func() bool { return ann.Seats(nil)[0].Held })
	bob.unheard = true
	m.lose = func(p lanePacket) bool { return p.from == bob && p.to == ann }
	m.Until("cat has read inputs", 2*time.Second, func() bool { return len(cat.sampled) > 0 })
	m.Run(200 * ms)
	bob.noLoop, cat.noLoop = true, true
	m.changeView(bob, cat)
	m.Run(2 * time.Second)
	if told := ann.told(lockstep.SeatTaken); len(told) > 0 {
		t.Errorf("cat read inputs from step %d, and ann was told %+v", cat.sampled[0], told)
	}
}

func TestSecondSeatThatStartsDuringAViewChangeKeepsItsInputs(t *testing.T) {
	m := newMatch(t, lockstep.Options{Lane: true, Rollback: 8, Delay: lockstep.FixedDelay(6)}, 20*ms, "ann", "bob", "")
	ann, bob := m.machines[0], m.machines[1]
	m.Run(time.Second)
	bob.seats = 2
	m.Until("bob has claimed", time.Second, func() bool {
		last := m.log[len(m.log)-1]
		return last.Member.ID == bob.id && len(last.Data) == 3 && last.Data[1] == 1
	})
	bob.noLoop = true
	m.Run(500 * ms)
	// Both answer an invitation, and bob's game goes on while the view is on its way.
	notes := [][]byte{ann.Note(), bob.Note()}
	m.lane, bob.noLoop, bob.unheard = nil, false, true
	for end := m.Now + 500*ms; m.Now < end; m.Now += quantum {
		bob.Tick(m.Now, false)
		m.advance(bob)
	}
	m.write(ordering.Entry{Kind: ordering.NewView, Data: lockstep.Gather(notes)})
	m.hear(ann, time.Hour)
	m.hear(bob, time.Hour)
	// Only the lane carries those inputs before he dies.
	bob.noLoop = true
	m.Run(time.Second)
	step := ann.Known() - 1
	ran := ann.inputsAt(step)
	m.changeView(bob)
	if m.Run(time.Second); strings.Contains(ran, "-") || !slices.Contains(ann.confirmed, fmt.Sprint(step, " ", ran)) {
		t.Errorf("ann knew step %d as %s, and did not confirm that: %v", step, ran, ann.err)
	}
}
