package node_test

import (
	"errors"
	"testing"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func TestADesyncThatNobodyIsLeftToRepairIsAnError(t *testing.T) {
	ctx, nodes := party(t, 2)
	host := hostDen(t, nodes[0], lobby.Settings{Options: lockstep.Options{Lane: true, FingerprintEvery: 10}})
	guest := joinBy(ctx, t, nodes[1], "den")
	if err := errors.Join(host.SetReady(true), guest.SetReady(true)); err != nil {
		t.Fatal(err)
	}
	until(ctx, t, host.Changed, func() bool { l := host.Lobby(); return l.Seated() == 2 && len(l.Unready()) == 0 })
	if err := host.Start(node.StartConfig{}); err != nil {
		t.Fatal(err)
	}
	play := func(r *node.Room, game lockstep.Game) <-chan error {
		until(ctx, t, r.Changed, func() bool { return r.Lobby().Running })
		run, ended := r.Play(r.Lobby().Start, game), make(chan error, 1)
		go func() {
			var err error
			for err == nil {
				if _, err = run.Advance(); err == nil {
					err = run.Wait(ctx)
				}
			}
			ended <- err
		}()
		return ended
	}
	errBroken := errors.New("broken")
	broken := (&counter{breakAt: -1}).game(0)
	broken.Save = func([]byte) ([]byte, error) { return nil, errBroken }
	hostEnded, guestEnded := play(host, broken), play(guest, (&counter{breakAt: 5}).game(0))
	if hostErr, guestErr := <-hostEnded, <-guestEnded; !errors.Is(hostErr, errBroken) || !errors.Is(guestErr, lockstep.ErrDesync) {
		t.Errorf("the host ended with %v, and the guest with %v", hostErr, guestErr)
	}
}

func TestErrEndedComesWithTheLastProgress(t *testing.T) {
	ctx, nodes := party(t, 1)
	room := hostDen(t, nodes[0], lobby.Settings{Options: lockstep.Options{Lane: true}})
	for round, how := range []string{"the host ends it", "it is stopped"} {
		if err := room.Start(node.StartConfig{}); err != nil {
			t.Fatal(err)
		}
		until(ctx, t, room.Changed, func() bool { l := room.Lobby(); return l.Running && l.Start.Run == round+1 })
		ran, confirmed := 0, 0
		run := room.Play(room.Lobby().Start, lockstep.Game{
			Step:    func(lockstep.Step) error { ran++; return nil },
			Confirm: func(lockstep.Step) { confirmed++ },
		})
		for confirmed < 5 {
			_, err := run.Advance()
			if err := errors.Join(err, run.Wait(ctx)); err != nil {
				t.Fatal(err)
			}
		}
		if round == 1 {
			run.Stop()
		} else if err := room.End(); err != nil {
			t.Fatal(err)
		}
		until(ctx, t, room.Changed, func() bool { return round == 1 || !room.Lobby().Running })
		for call := range 2 {
			before := ran
			got, err := run.Advance()
			want := lockstep.Progress{Ran: ran - before, Step: ran, Confirmed: confirmed}
			if got != want || !errors.Is(err, node.ErrEnded) {
				t.Errorf("%s: call %d gave %+v and %v, want %+v", how, call, got, err, want)
			}
		}
	}
}
