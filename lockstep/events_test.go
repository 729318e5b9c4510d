package lockstep_test

import (
	"fmt"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

func ExampleEventKind_String() {
	fmt.Printf("%q", []lockstep.EventKind{lockstep.Started, lockstep.Repaired, 0, 200})
	// Output: ["started" "repaired" "EventKind(0)" "EventKind(200)"]
}
