package main

import (
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

func TestNearestTwoOfThreeStrangersPlay(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*testing.T){}
	for name, internet := range map[string]func(*testing.T) *sealedInternet{"Mainline": withMainline, "a public relay": withPublicServer} {
		cases["by "+name] = func(t *testing.T) {
			const seconds = 1
			in := internet(t)
			var machines []*testnet.Host
			for _, millis := range []time.Duration{120, 10, 20} {
				machines = append(machines, in.Distant(testnet.HomeNAT, millis*time.Millisecond))
			}
			var players []*testnet.Process
			for _, machine := range machines {
				players = append(players, in.start(machine, "match", "--frames", "60", "--bot", "1"))
			}
			far, ann, bob := players[0], players[1], players[2]
			began := far.Wait("ready").At
			offer := ann.Wait("opponent")
			if offer.Text("id") != bob.Wait("ready").Text("id") || offer.Int("ping") < 30 {
				t.Fatalf("the offer is %v", offer.Fields)
			}
			in.finish(seconds, ann, bob)
			if offers := far.Events("opponent"); len(offers) > 0 {
				t.Errorf("the far one was offered %v", offers[0].Fields)
			}
			t.Logf("offered after %v at %d ms, playing after %v", offer.At.Sub(began), offer.Int("ping"), ann.Wait("start").At.Sub(began))
		}
	}
	runAtOnce(t, cases)
}
