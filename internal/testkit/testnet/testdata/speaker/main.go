// Speaker prints its arguments as lines. Two are special: "fail" ends it with
// status 3, and "stay" waits for an interrupt.
package main

import (
	"fmt"
	"os"
	"os/signal"
)

func main() {
	interrupt := make(chan os.Signal, 1)
	signal.Notify(interrupt, os.Interrupt)
	for _, arg := range os.Args[1:] {
		switch arg {
		case "fail":
			fmt.Fprint(os.Stderr, "it broke")
			os.Exit(3)
		case "stay":
			<-interrupt
		default:
			fmt.Println(arg)
		}
	}
}
