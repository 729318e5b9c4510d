package node_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
)

// Two nodes on one machine play a game that adds up what each presses. A real
// game sets only Config.App, and finds the other on the LAN.
func Example() {
	home, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(home)
	config := node.Config{App: "example.com/sum", Home: home, NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}}
	ctx := context.Background()

	ann := must(node.Start(config))
	defer ann.Close()
	bob := must(node.Start(config))
	defer bob.Close()
	hosted := must(ann.Host(node.RoomConfig{Name: "den"}, node.Entrance{}))
	joined := must(bob.Join(ctx, must(bob.Find(ctx, "den")), node.Entrance{}))

	sums := make(chan int)
	play := func(room *node.Room, press byte) {
		_ = room.SetReady(true)
		for started, changed := false, room.Changed(); !room.Lobby().Running; changed = room.Changed() {
			if l := room.Lobby(); !started && l.Host == room.Self() && l.Seated() == 2 && len(l.Unready()) == 0 {
				started = room.Start(node.StartConfig{}) == nil
			}
			<-changed
		}
		sum := 0
		run := room.Play(room.Lobby().Start, lockstep.Game{
			Steps:  10,
			Sample: func(_, _ int) []byte { return []byte{press} },
			Step: func(step lockstep.Step) error {
				sum += int(step.Inputs[0][0] + step.Inputs[1][0])
				return nil
			},
		})
		for !must(run.Advance()).Done {
			_ = run.Wait(ctx)
		}
		sums <- sum
	}
	go play(hosted, 1)
	go play(joined, 2)
	fmt.Println(<-sums, <-sums)
	// Output: 30 30
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
