package ordering_test

import (
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
)

// watched returns three players, and a watcher who has no leave to play.
func watched(t *testing.T, trusted string) (n *network, ann, bob, cat, wes *member) {
	n = newNetwork(t)
	n.tune = func(c *ordering.Config) {
		c.MayPlay = func(person string) bool { return person != "wes" }
		c.Trusted = func(person string) bool { return person == trusted }
	}
	ann, bob, cat = n.trio()
	wes = n.watcher(ann, "wes")
	n.Run(time.Second)
	return n, ann, bob, cat, wes
}

func TestAWatcherPutsNoPlayerOut(t *testing.T) {
	for name, try := range map[string]func(n *network, wes, bob *member){
		"by dismissing it": func(_ *network, wes, bob *member) { wes.Dismiss(bob.ID) },
		"by saying that it has restarted": func(n *network, wes, _ *member) {
			n.Must(wes.Admit(ordering.Member{ID: 99, Person: "bob"}))
		},
		"by playing first": func(n *network, wes, bob *member) {
			wes.SetPlayer(true)
			n.Run(time.Second)
			wes.Dismiss(bob.ID)
		},
		"by leading a view change": func(_ *network, wes, _ *member) { wes.Usurp() },
		"by beginning a view": func(_ *network, wes, _ *member) {
			wes.Depose()
		},
	} {
		t.Run(name, func(t *testing.T) {
			n, ann, bob, cat, wes := watched(t, "")
			view := ann.Status().View
			try(n, wes, bob)
			n.Run(10 * time.Second)
			for _, m := range []*member{ann, bob, cat} {
				if status := m.Status(); status.View != view || !status.Settled || !ann.sees(m).Plays() || m.sees(wes).Player {
					t.Errorf("%s has %+v among %+v", m.Person, status, m.Members())
				}
			}
		})
	}
}

func TestAWatcherCannotSpoilTheNextViewChange(t *testing.T) {
	n, ann, bob, cat, wes := watched(t, "")
	n.lose(func(p packet) bool { return p.from == wes && p.to != ann })
	wes.lies = true
	for i := range uint64(3) {
		wes.Inflate(i + 1)
		n.flush(wes)
		n.Run(300 * time.Millisecond)
	}
	wes.dead, cat.dead = true, true
	n.Until("ann and bob go on", 5*time.Second, func() bool { return bob.sees(cat).Away && bob.follows(ann) })
}

func TestARefusedRoleHoldsUpNoLaterEntry(t *testing.T) {
	n, ann, _, _, wes := watched(t, "")
	wes.SetPlayer(true)
	n.say(wes, "hello")
	n.Run(time.Second)
	n.expect("wes:hello", ann, wes)
}

func TestATrustedWatcherAdmitsARestartedPlayerAtOnce(t *testing.T) {
	n, _, bob, _, wes := watched(t, "wes")
	bob.dead = true
	n.watcher(wes, "bob") // within a second
}

// A request to join may be an old one, or its sender may have gone back to its own log.
func TestAWatcherGoesOnFollowingASequencerThatHasNotRestartedAfterAll(t *testing.T) {
	n, ann, bob, _, wes := watched(t, "")
	n.Must(wes.Admit(ordering.Member{ID: 99, Person: "ann"}))
	n.say(bob, "hello")
	n.Run(2 * time.Second)
	n.expect("bob:hello", ann, wes)
}

func TestAnAdmissionInPlaceOfAPlayerThatPlaysOnHoldsUpNoLaterEntry(t *testing.T) {
	for _, person := range []string{"ann", "bob"} {
		n, ann, bob, _, wes := watched(t, "")
		n.Must(wes.Admit(ordering.Member{ID: 99, Person: person}))
		n.say(wes, "hello")
		n.Run(3 * ordering.DefaultTimeout)
		n.expect("wes:hello", ann, wes)
		if !wes.sees(ann).Plays() || !wes.sees(bob).Plays() {
			t.Errorf("the members are %+v", wes.Members())
		}
	}
}
