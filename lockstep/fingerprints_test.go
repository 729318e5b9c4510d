package lockstep_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

func TestFingerprintsAreTakenEverySixtyStepsByDefault(t *testing.T) {
	for every, want := range map[int][]int{0: {60, 120, 180}, 80: {80, 160}} {
		m, ann, _ := duel(t, lockstep.Options{FingerprintEvery: every}, 20*ms)
		var after []int
		ann.game.Fingerprint = func() (uint64, error) {
			after = append(after, len(ann.ran))
			return ann.state, nil
		}
		if m.Run(3500 * ms); !slices.Equal(after, want) {
			t.Errorf("every %d: taken after %v steps, want %v", every, after, want)
		}
	}
}

func TestDesyncIsSaidOnceWithItsStep(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		for _, options.NoStates = range []bool{false, true} {
			m, _, bob := duel(t, options, 40*ms)
			bob.corruptAt = 70
			m.Run(10 * time.Second)
			for _, c := range m.machines {
				if told := c.told(lockstep.Desync); len(told) != 1 || told[0].Step != 119 || told[0].Seat != 1 || c.err != nil {
					t.Errorf("NoStates %t: %s was told %+v, and has the error %v", options.NoStates, c.person, told, c.err)
				}
			}
		}
	})
}

func TestDesyncIsRepairedWithBothStatesOfOneStep(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m, ann, bob := duel(t, options, 40*ms)
		bob.corruptAt = 70
		m.Until("a desync", 3*time.Second, func() bool { return len(ann.told(lockstep.Desync)) > 0 })
		m.Until("a repair", 3*time.Second, func() bool { return len(ann.told(lockstep.Repaired)) > 0 })
		m.agree(ann, bob)
		told := bob.told(lockstep.Repaired)
		if len(told) != 1 || len(told[0].State) != 8 || len(told[0].Wrong) != 8 || bytes.Equal(told[0].State, told[0].Wrong) {
			t.Errorf("bob was told %+v", told)
		}
		if told := ann.told(lockstep.Repaired); len(told) != 1 || told[0].Seat != 1 {
			t.Errorf("ann was told %+v", told)
		}
	})
}

func TestMajorityWinsADesyncThenTheHostThenTheLowestSeat(t *testing.T) {
	for _, c := range []struct {
		name           string
		seats          []string
		host, corrupts string
		loser          int
	}{
		{"the majority, against the host", []string{"ann", "bob", "cat"}, "ann", "ann", 0},
		{"a machine has one vote", []string{"ann", "ann", "ann", "bob", "cat"}, "ann", "ann", 0},
		{"the host in a tie", []string{"ann", "bob"}, "bob", "bob", 0},
		{"the lowest seat if the host watches", []string{"ann", "bob"}, "wes", "ann", 1},
	} {
		m := newMatch(t, lockstep.Options{}, 40*ms, c.seats...)
		m.join("wes", 0)
		m.host, m.machine(c.corrupts).corruptAt = m.machine(c.host).id, 30
		m.Run(2 * time.Second)
		if told := m.machine("bob").told(lockstep.Desync); len(told) != 1 || told[0].Seat != c.loser {
			t.Errorf("%s: told %+v, want seat %d to lose", c.name, told, c.loser)
		}
	}
}

func TestMajorityWinsADesyncThatCameWhileTheLogStoodStill(t *testing.T) {
	for _, every := range []int{1, 4} {
		m := newMatch(t, lockstep.Options{Lane: true, FingerprintEvery: every}, 20*ms, "ann", "bob", "cat")
		m.machine("ann").corruptAt = 30
		m.Run(200 * ms)
		for first, end := len(m.log), m.Now+2500*ms; m.Now < end; m.Tick() {
			for i := first; i < len(m.log); i++ {
				m.log[i].at = end
			}
		}
		m.Run(time.Second)
		if told := m.machine("bob").told(lockstep.Desync); len(told) != 1 || told[0].Seat != 0 || told[0].Step > 31 {
			t.Errorf("with a fingerprint every %d steps, bob is told %+v", every, told)
		}
	}
}

func TestWatchersDesyncIsItsOwn(t *testing.T) {
	m, ann, _ := duel(t, lockstep.Options{Lane: true}, 40*ms)
	wes := m.join("wes", 0)
	wes.corruptAt = 70
	m.Run(10 * time.Second)
	if told := wes.told(lockstep.Desync); len(told) != 1 || told[0].Seat != -1 || len(wes.told(lockstep.Repaired)) != 1 {
		t.Errorf("wes was told %+v", wes.events)
	}
	if told := ann.told(lockstep.Desync); len(told) > 0 {
		t.Errorf("ann was told %+v", told)
	}
}
