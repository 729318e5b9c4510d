package lobby_test

import (
	"fmt"

	"github.com/nullmodem-net/nullmodem/internal/ordering"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// A host picks a fighter and starts a game. Package node does the wiring for a
// room that has other members.
func Example() {
	var l *lobby.Lobby
	log := ordering.Found(0, ordering.Config{
		Self: ordering.Member{ID: 1, Person: "ann", Player: true, Info: lobby.Profile{Name: "Ann", Locals: 1}.Info()},
		Hear: func(entry ordering.Entry) { l.Hear(entry) },
	})
	l = lobby.Found(0, lobby.Config{Person: "ann", Send: log.Send, Members: log.Members}, lobby.Settings{Seats: 2})
	// Nothing that a member says counts until the log has given it back.
	say := func(err error) {
		if err != nil {
			panic(err)
		}
		log.Tick(0)
	}

	say(l.Pick([]byte("monk")))
	fmt.Println("waiting for", l.State().Waiting())
	say(l.Ready(true))
	fmt.Println("waiting for", l.State().Waiting())
	say(l.Start(42, nil))
	start := l.State().Start
	fmt.Printf("run %d, seed %d, seats %q, picks %q\n", start.Run, start.Seed, start.Seats, start.Picks)
	// Output:
	// waiting for [ann]
	// waiting for []
	// run 1, seed 42, seats ["ann" ""], picks ["monk" ""]
}
