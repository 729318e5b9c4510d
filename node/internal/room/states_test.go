package room_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/internal/room"
)

func TestStateThatTheGameRefusesIsFetchedFromAnotherMember(t *testing.T) {
	n, ann, bob, _ := playing(t, room.Charter{}, lockstep.Options{Lane: true})
	ann.padding, bob.padding = 1, 2
	n.Run(3 * time.Second)
	n.join("dan", "ann")
	n.Until("dan has a seat", 2*time.Second, func() bool { return ann.seated() == "ann bob cat dan" })
	n.inStep(n.nodes...)
}

func TestGameThatRefusesEveryStateEndsWithItsError(t *testing.T) {
	for _, gone := range []int{0, 2} {
		n, _, _, _ := playing(t, room.Charter{}, lockstep.Options{Lane: true})
		for _, c := range n.nodes[3-gone:] {
			c.Leave()
		}
		n.Run(3 * time.Second)
		dan := n.ask("dan", "ann")
		dan.padding = 1
		n.Until("dan gives up", 3*time.Second, func() bool { return dan.err != nil })
		if !strings.Contains(dan.err.Error(), "another player's state: not a state") {
			t.Errorf("with %d donors: %v", 3-gone, dan.err)
		}
	}
}

func TestStateOverTheLimitIsRefusedAndThePlayersGoOn(t *testing.T) {
	n, ann, bob, cat := playing(t, room.Charter{}, lockstep.Options{Lane: true})
	ann.padding = room.MaxState - 7
	n.Run(3 * time.Second)
	dan := n.ask("dan", "ann")
	n.Until("dan is out", 3*time.Second, func() bool { return dan.Status().Closed })
	n.refused(dan, nil, "128 MiB")
	n.inStep(ann, bob, cat)
}

func TestLatecomerGetsInStepDuringAPause(t *testing.T) {
	n, ann, _, _ := playing(t, room.Charter{}, lockstep.Options{Lane: true, Rollback: 8, Delay: lockstep.FixedDelay(4)})
	n.Run(time.Second)
	n.Must(ann.Streams().Pause(true))
	n.Run(time.Second)
	dan := n.join("dan", "ann")
	n.Until("dan has a state", 2*time.Second, func() bool { return slices.Contains(dan.events, lockstep.Started) })
	n.Run(time.Second)
	paused := ann.progress.Step
	if n.Run(time.Second); ann.progress.Step != paused {
		t.Errorf("the paused game went from step %d to %d", paused, ann.progress.Step)
	}
	n.Must(ann.Streams().Pause(false))
	n.Until("dan has a seat", 2*time.Second, func() bool { return ann.seated() == "ann bob cat dan" })
	n.inStep(n.nodes...)
}
