package lockstep_test

import (
	"encoding/binary"
	"fmt"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

// Check finds state that Save misses, here the bonus, with no network and no clock.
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

	offline := lockstep.Offline{Game: game}
	for range 600 {
		if _, err := offline.Advance(); err != nil {
			fmt.Println(err)
			break
		}
	}
	// Output: the game is not deterministic: step 2 gave fingerprint 0000000000000004, then 0000000000000005 from the same state and inputs
}
