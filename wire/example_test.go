package wire_test

import (
	"fmt"

	"github.com/nullmodem-net/nullmodem/wire"
)

func Example() {
	var w wire.Writer
	w.Count(3)
	w.Text("Ann")
	w.Bool(true)
	fmt.Printf("% x\n", w)

	// Read every field, then check once.
	r := wire.NewReader(w)
	fighter, name, ready := r.Count(7), r.Text(128), r.Bool()
	fmt.Println(fighter, name, ready, r.End())

	r = wire.NewReader(w[:3])
	fighter, name, ready = r.Count(7), r.Text(128), r.Bool()
	fmt.Printf("%d %q %t %v\n", fighter, name, ready, r.End())
	// Output:
	// 03 03 41 6e 6e 01
	// 3 Ann true <nil>
	// 3 "" false malformed message
}
