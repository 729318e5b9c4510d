package lockstep_test

import (
	"fmt"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/ordering"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

// One player runs a counting game on a log of its own. Package node does the
// wiring for a room that has other members.
func Example() {
	var now time.Duration
	var streams *lockstep.Streams
	log := ordering.Found(now, ordering.Config{
		Self: ordering.Member{ID: 1, Person: "ann", Player: true},
		Hear: func(entry ordering.Entry) { streams.Hear(now, entry) },
	})
	streams = lockstep.Begin(now, lockstep.Config{
		Self: 1, Run: 1, Send: log.Send, Members: log.Members,
		Host: func() ordering.ID { return 1 },
	}, []string{"ann", ""})

	score := 0
	loop := lockstep.NewLoop(lockstep.Game{
		Steps:  3,
		Sample: func(step, _ int) []byte { return []byte{byte(10 * step)} },
		Step: func(step lockstep.Step) error {
			score += int(step.Inputs[0][0])
			fmt.Printf("step %d: score %d, the game plays seat 1: %t\n", step.Number, score, step.Inputs[1] == nil)
			return nil
		},
	})
	for {
		progress, err := loop.Advance(now, streams, 1)
		if err != nil || progress.Done {
			fmt.Println("done:", progress.Done, err)
			return
		}
		now += time.Second / 60
		streams.Tick(now, log.Status().Settled)
		log.Tick(now)
	}
	// Output:
	// step 0: score 0, the game plays seat 1: true
	// step 1: score 10, the game plays seat 1: true
	// step 2: score 30, the game plays seat 1: true
	// done: true <nil>
}
