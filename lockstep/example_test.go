package lockstep_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"log"
	"os"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
)

// Check finds state that Save misses, here the bonus, with nobody else in the room.
func Example() {
	var score, bonus uint64
	game := lockstep.Game{
		Check:  true,
		Sample: func(step, _ int) []byte { return []byte{byte(step)} },
		Step: func(step lockstep.Step) error {
			if step.Number == 2 {
				bonus++
			}
			score += uint64(step.Inputs[0][0]) + bonus
			return nil
		},
		Save: func(buf []byte) ([]byte, error) { return binary.Append(buf, binary.BigEndian, score) },
		Restore: func(state []byte) error {
			_, err := binary.Decode(state, binary.BigEndian, &score)
			return err
		},
		Fingerprint: func() (uint64, error) { return score, nil },
	}

	home, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(home)
	n := must(node.Start(node.Config{
		App: "example.com/sum", Home: home, NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"},
	}))
	defer n.Close()
	room := must(n.Host(node.RoomConfig{}, node.Entrance{}))
	_ = room.Start(node.StartConfig{})
	for changed := room.Changed(); !room.Lobby().Running; changed = room.Changed() {
		<-changed
	}
	for run := room.Play(room.Lobby().Start, game); ; _ = run.Wait(context.Background()) {
		if _, err := run.Advance(); err != nil {
			fmt.Println(err)
			break
		}
	}
	// Output: the game is not deterministic: step 2 gave fingerprint 0000000000000004, then 0000000000000005 from the same state and inputs
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
