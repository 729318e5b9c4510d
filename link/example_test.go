package link_test

import (
	"fmt"

	"github.com/nullmodem-net/nullmodem/link"
)

func Example() {
	var a, b link.Port
	link.Connect(&a, &b)
	for _, p := range []*link.Port{&a, &b} {
		p.Write(link.RegMode, 0x69) // 8 data bits, obey CTS, receive
		p.Write(link.RegBaud, 0x05) // 19,200 baud
	}

	a.Write(link.RegData, 'N')
	a.Advance(10_000)
	fmt.Println("held back:", a.Sending())

	b.Write(link.RegRTS, 0)
	fmt.Println("cycles on the line:", a.Due())
	a.Advance(a.Due())
	if b.Advance(0)&link.Received != 0 {
		fmt.Printf("received: %c\n", b.Read(link.RegData))
	}
	// Output:
	// held back: 1
	// cycles on the line: 3200
	// received: N
}
