package ordering_test

import (
	"fmt"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
)

// Two members speak at once, and both hear the same order.
func Example() {
	heard := map[string][]string{}
	config := func(id ordering.ID, person string) ordering.Config {
		return ordering.Config{
			Self: ordering.Member{ID: id, Person: person, Player: true},
			Hear: func(e ordering.Entry) {
				if e.Kind == ordering.Message {
					heard[person] = append(heard[person], fmt.Sprintf("%d %s: %s", e.Seq, e.Member.Person, e.Data))
				}
			},
		}
	}
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}

	var now time.Duration
	ann := ordering.Found(now, config(1, "ann"))
	check(ann.Admit(ordering.Member{ID: 2, Person: "bob"}))
	ann.Tick(now)
	bob, err := ordering.Resume(now, config(2, "bob"), ann.Snapshot())
	check(err)

	check(bob.Send([]byte("me first")))
	check(ann.Send([]byte("no, me")))
	for ; now < time.Second; now += 10 * time.Millisecond {
		ann.Tick(now)
		if message := ann.Message(now, 2, nil); len(message) > 0 {
			check(bob.Receive(now, ordering.Peer{ID: 1, Person: "ann"}, message))
		}
		bob.Tick(now)
		if message := bob.Message(now, 1, nil); len(message) > 0 {
			check(ann.Receive(now, ordering.Peer{ID: 2, Person: "bob"}, message))
		}
	}
	fmt.Printf("%q\n%q\n", heard["ann"], heard["bob"])
	// Output:
	// ["2 ann: no, me" "3 bob: me first"]
	// ["2 ann: no, me" "3 bob: me first"]
}
