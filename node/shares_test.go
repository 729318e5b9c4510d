package node

import (
	"fmt"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/node/internal/joining"
)

func machine(i int) joining.Origin {
	return joining.OriginOf(ma.StringCast(fmt.Sprintf("/ip4/10.0.0.%d/tcp/1", i)))
}

func nth(i int) peer.ID { return peer.ID(fmt.Sprint(i)) }

func TestGuessesAtACodeAreBoundedAndOneOriginCannotTakeAnothers(t *testing.T) {
	var g guesses
	count := func(id func(int) peer.ID, from func(int) joining.Origin) (allowed int) {
		for i := range 1000 {
			if g.allow(id(i), from(i)) {
				allowed++
			}
		}
		return allowed
	}
	onePeer := count(func(int) peer.ID { return "stubborn" }, func(int) joining.Origin { return machine(1) })
	oneOrigin := count(nth, func(int) joining.Origin { return machine(2) })
	if onePeer != peerCodeGuesses || oneOrigin != originCodeGuesses || !g.allow("honest", machine(3)) {
		t.Errorf("one peer got %d guesses, and one origin %d", onePeer, oneOrigin)
	}
	if rest := count(nth, func(i int) joining.Origin { return machine(i % 256) }); onePeer+oneOrigin+1+rest != codeGuesses {
		t.Errorf("many origins got %d more", rest)
	}
}

func TestCrowdedRoomHasPlacesForEveryOtherOrigin(t *testing.T) {
	c, members := crowd{}, map[peer.ID]bool{"host": true}
	for i := range 1000 {
		if c.admit(members, nth(i), arrival{from: machine(1)}) && i%2 == 0 {
			members[nth(i)] = true
		}
	}
	if len(c) != crowdedAt-1 {
		t.Errorf("one origin holds %d places", len(c))
	}
	for i := range 30 {
		if !c.admit(members, nth(-1-i), arrival{from: machine(2 + i/2)}) {
			t.Fatalf("honest newcomer %d was refused", i)
		}
	}
	if !c.admit(members, "later", arrival{machine(1), 2 * arrivalFor}) {
		t.Error("places that were never taken are still held")
	}
}
