package endtoend

import (
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// sampleState is frame 200 of paddles, in a room with three seats and a delay of 2.
const sampleState = "../../../../testdata/v2/paddles.nmstate"

func TestStateFlag(t *testing.T) {
	fixed := []string{"--headless", "--frames", "60"}
	with := func(args ...string) []string { return append(args, fixed...) }
	together(t, map[string]func(*testing.T){
		"the sample goes on alike alone and in a room": func(t *testing.T) {
			const want = "a1033351254fbc0a"
			alone := testnet.Loopback(t).Nullmodem(with("run", "--state", sampleState, "--locals", "2")...)
			machine := testnet.Loopback(t)
			host := machine.Nullmodem(with("host", "--state", sampleState, "--room", "den", "--timeout", "1m")...)
			guest := testnet.Loopback(t).Nullmodem(with("join", host.Wait("joined").Text("invite"))...)
			if got := agree(t, alone, host, guest); got != want {
				t.Errorf("the fingerprint is %s, want %s", got, want)
			}
			if delay := guest.Wait("delay").Int("frames"); delay != 2 || len(guest.Events("state_loaded")) != 1 {
				t.Errorf("the guest has a delay of %d, or was not told of the state", delay)
			}
		},
		"bad ones are named": func(t *testing.T) {
			whole := read(t, sampleState)
			cut, later := write(t, "cut.nmstate", string(whole[:len(whole)-1])), write(t, "later.nmstate", "nullmodem state 2\n")
			machine := testnet.Loopback(t)
			for _, command := range []string{"run", "host"} {
				fails(t, machine.Nullmodem(with(command, "--state", cut)...), 1, cut, "damaged")
				fails(t, machine.Nullmodem(with(command, "--state", later)...), 1, later, "newer")
				fails(t, machine.Nullmodem(with(command, sampleGames+"trader0.ngc", "--state", sampleState)...), 1, sampleState, "paddles", "trader0")
			}
			fails(t, machine.Nullmodem(with("run", sampleGames+"trader0.ngc", "--save", sampleState)...), 1, sampleState, "--state")
			copied := write(t, "mine.nmstate", string(whole))
			fails(t, machine.Nullmodem(with("run", "--screenshot", copied)...), 1, "would replace a state")
		},
	})
}
