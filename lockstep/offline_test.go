package lockstep_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

func TestOfflineRunsAndConfirmsOneStepACallUntilItsLast(t *testing.T) {
	ann := newMatch(t, lockstep.Options{}, 0, "ann").machines[0]
	ann.game.Steps = 11
	offline := lockstep.Offline{Game: ann.game, Held: []bool{false, true, true}, Next: 9}
	for _, want := range []lockstep.Progress{
		{Ran: 1, Step: 10, Confirmed: 10}, {Ran: 1, Step: 11, Confirmed: 11, Done: true}, {Step: 11, Confirmed: 11, Done: true},
	} {
		if got, err := offline.Advance(); got != want || err != nil {
			t.Fatalf("got %+v and %v, want %+v", got, err, want)
		}
	}
	if got := fmt.Sprintf("%q", ann.confirmed); got != `["9 -,a0,b0" "10 -,a1,b1"]` {
		t.Errorf("confirmed %s", got)
	}
}

func TestOfflineCheckDoesNotGoBackPastAReset(t *testing.T) {
	for _, told := range []bool{true, false} {
		ann := newMatch(t, lockstep.Options{}, 0, "ann").machines[0]
		ann.game.Check = true
		offline := lockstep.Offline{Game: ann.game}
		var err error
		for err == nil && offline.Next < 30 {
			if offline.Next == 10 {
				ann.state = 0
				if told {
					offline.StateChanged()
				}
			}
			_, err = offline.Advance()
		}
		if errors.Is(err, lockstep.ErrNotDeterministic) == told {
			t.Errorf("told of the reset: %v; got %v", told, err)
		}
	}
}

func TestOfflineRefusesWhatARoomWould(t *testing.T) {
	step := func(lockstep.Step) error { return nil }
	long := func(int, int) []byte { return make([]byte, lockstep.MaxInput+1) }
	for want, offline := range map[string]*lockstep.Offline{
		"no Step":          {},
		"limit of 64":      {Game: lockstep.Game{Step: step, Sample: long}},
		"17 seats":         {Game: lockstep.Game{Step: step}, Held: make([]bool, 17)},
		"rollback of 31":   {Game: lockstep.Game{Step: step}, Rollback: 31},
		"step -1":          {Game: lockstep.Game{Step: step}, Next: -1},
		"Save, Restore an": {Game: lockstep.Game{Step: step, Check: true}},
	} {
		if progress, err := offline.Advance(); err == nil || !strings.Contains(err.Error(), want) || progress.Ran != 0 {
			t.Errorf("got %+v and %v, want a refusal with %q", progress, err, want)
		}
	}
}
