package lockstep_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

// expectFailure checks that machines were told once of a seat whose repairs failed, and how each game stands.
func (m *match) expectFailure(seat int, want error, machines ...*machine) {
	m.Helper()
	for _, c := range machines {
		if told := c.told(lockstep.RepairFailed); len(told) != 1 || told[0].Seat != seat || !errors.Is(c.err, want) {
			m.Errorf("%s was told %+v, and has the error %v", c.person, told, c.err)
		}
	}
}

func TestRepairsThatDoNotHoldEndAGameOfTwo(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m, ann, bob := duel(t, options, 40*ms)
		wes := m.join("wes", 0)
		bob.differsFrom = 10
		m.Run(6 * time.Second)
		m.expectFailure(1, lockstep.ErrDesync, ann, bob, wes)
		if repairs, failed := bob.told(lockstep.Repaired), ann.told(lockstep.RepairFailed); len(repairs) != 3 || failed[0].Step != 239 {
			t.Errorf("after %d repairs ann was told %+v", len(repairs), failed)
		}
	})
}

func TestSlowRepairsThatDoNotHoldEndItToo(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{Lane: true, Rollback: 8}, 40*ms)
	bob.differsFrom = 10
	for repairs := range 3 {
		m.statesFrom = m.Now + 15*time.Second
		m.Until("a repair", 16*time.Second, func() bool { return len(bob.told(lockstep.Repaired)) > repairs })
	}
	m.Run(3 * time.Second)
	m.expectFailure(1, lockstep.ErrDesync, ann, bob)
}

func TestTwoThatAgreePlayOnWithoutTheOneThatKeepsDiffering(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m := newMatch(t, options, 40*ms, "ann", "bob", "cat", "cat")
		ann, bob, cat := m.machines[0], m.machines[1], m.machines[2]
		cat.differsFrom = 10
		m.Run(6 * time.Second)
		m.expectFailure(2, lockstep.ErrDesync, cat)
		m.expectFailure(2, nil, ann, bob)
		m.agree(ann, bob)
	})
}

func TestLatecomerThatKeepsDifferingStopsAlone(t *testing.T) {
	for _, takes := range []time.Duration{0, 2 * time.Second} { // a slow repair takes the seat anew
		m := newMatch(t, lockstep.Options{Lane: true, Rollback: 8}, 40*ms, "ann", "")
		m.Run(time.Second)
		ann, bob := m.machines[0], m.join("bob", 1)
		bob.differsFrom = 0
		m.Until("a desync", 4*time.Second, func() bool { return len(bob.told(lockstep.Desync)) > 0 })
		wes := m.join("wes", 0) // who learns from a snapshot that bob came late
		m.statesFrom = m.Now + takes
		m.Run(12 * time.Second)
		m.expectFailure(1, lockstep.ErrDesync, bob)
		m.expectFailure(1, nil, ann, wes)
		m.agree(ann, wes)
	}
}

func TestWatcherThatKeepsDifferingStopsAlone(t *testing.T) {
	m := newMatch(t, lockstep.Options{Lane: true}, 40*ms, "ann")
	ann, wes := m.machines[0], m.join("wes", 0)
	wes.differsFrom = 10
	m.Run(8 * time.Second)
	m.expectFailure(-1, lockstep.ErrDesync, wes)
	if m.agree(ann); len(ann.told(lockstep.RepairFailed)) > 0 {
		t.Errorf("ann was told %+v", ann.events)
	}
}

func TestRepairsThatHoldAreNotCounted(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{Lane: true}, 40*ms)
	for range 5 {
		bob.corruptAt = bob.progress.Step + 10
		m.Run(12 * time.Second)
	}
	if m.agree(ann, bob); len(ann.told(lockstep.Repaired)) != 5 {
		t.Errorf("ann was told of %d repairs", len(ann.told(lockstep.Repaired)))
	}
}

func TestOnlyASlowRepairHandsTheSeatToTheGame(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		for takes, drops := range map[time.Duration]int{0: 0, 700 * ms: 0, 2 * time.Second: 1} {
			m, ann, bob := duel(t, options, 40*ms)
			bob.corruptAt = 70
			m.Until("a desync", 3*time.Second, func() bool { return len(bob.told(lockstep.Desync)) > 0 })
			m.statesFrom = m.Now + takes
			if steps := m.steps(ann, 4*time.Second); steps < 235 {
				t.Errorf("ann ran %d steps in 4 s", steps)
			}
			m.agree(ann, bob)
			if len(ann.told(lockstep.SeatDropped)) != drops || len(ann.told(lockstep.SeatTaken)) != drops || len(ann.told(lockstep.Repaired)) != 1 {
				t.Errorf("with a state that takes %v, ann was told %+v", takes, ann.events)
			}
		}
	})
}

// playOut runs until the machines are done or have failed. Each gives up its seats when it is done.
func (m *match) playOut(limit time.Duration, machines ...*machine) {
	m.Helper()
	m.Until("the games end", limit, func() bool {
		over := true
		for _, c := range machines {
			if c.progress.Done {
				m.Must(c.ReleaseAll())
			}
			over = over && (c.progress.Done || c.err != nil)
		}
		return over
	})
}

func TestGamesThatDifferAreNeverDone(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		for _, options.NoStates = range []bool{false, true} {
			for _, steps := range []int{1, 30, 59, 60, 61, 65, 70, 75, 80, 90, 120, 130, 400} {
				for _, takes := range []time.Duration{0, 2500 * ms} {
					m, ann, bob := duel(t, options, 40*ms)
					ann.game.Steps, bob.game.Steps, bob.differsFrom, m.statesFrom = steps, steps, 0, takes
					m.playOut(8*time.Second, ann, bob)
					if m.expectFailure(1, lockstep.ErrDesync, ann, bob); t.Failed() {
						t.Fatalf("with %d steps, states from %v on, and NoStates %t", steps, takes, options.NoStates)
					}
				}
			}
		}
	})
}

func TestTwoThatAgreeAreDoneWithoutTheOneThatDiffers(t *testing.T) {
	for _, steps := range []int{30, 60, 65, 130} {
		m := newMatch(t, lockstep.Options{Lane: true, Rollback: 8}, 40*ms, "ann", "bob", "cat")
		ann, bob, cat := m.machines[0], m.machines[1], m.machines[2]
		ann.game.Steps, bob.game.Steps, cat.game.Steps, cat.differsFrom = steps, steps, steps, 0
		m.playOut(4*time.Second, ann, bob, cat)
		m.expectFailure(2, lockstep.ErrDesync, cat)
		m.expectFailure(2, nil, ann, bob)
	}
}

func TestRepairThatHoldsToTheEndIsDone(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{Lane: true, Rollback: 8}, 40*ms)
	ann.game.Steps, bob.game.Steps, bob.corruptAt = 110, 110, 10
	if m.playOut(3*time.Second, ann, bob); !ann.progress.Done || !bob.progress.Done || ann.state != bob.state {
		t.Errorf("ann ended with %v, and bob with %v", ann.err, bob.err)
	}
}

func TestGameIsDoneWhateverTheOtherPlayerDoes(t *testing.T) {
	const steps = 95
	hangAt := func(last int) func(*machine) {
		return func(bob *machine) {
			bob.game.Steps = steps
			bob.game.Sample = func(step, _ int) []byte {
				bob.noLoop = bob.noLoop || step == last
				return fmt.Append(nil, step/10)
			}
		}
	}
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		for name, c := range map[string]struct {
			change func(bob *machine)
			limit  time.Duration
		}{
			"has no end":                  {func(bob *machine) { bob.game.Steps = 0 }, 2200 * ms},
			"ends later":                  {func(bob *machine) { bob.game.Steps = steps + 1 }, 2200 * ms},
			"ends earlier":                {func(bob *machine) { bob.game.Steps = steps - 1 }, 2500 * ms},
			"takes no fingerprints":       {func(bob *machine) { bob.game.Steps, bob.game.Fingerprint = steps, nil }, 6 * time.Second},
			"hangs after its last input":  {hangAt(steps - 1), 6 * time.Second},
			"hangs before its last input": {hangAt(steps - 3), 6 * time.Second},
		} {
			t.Run(name, func(t *testing.T) {
				m, ann, bob := duel(t, options, 40*ms)
				ann.game.Steps = steps
				c.change(bob)
				m.Until("ann is done", c.limit, func() bool {
					if bob.progress.Done {
						m.Must(bob.ReleaseAll())
					}
					return ann.progress.Done
				})
			})
		}
	})
}
