package ordering_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
)

func TestLongestStandingPlayerLeadsAfterThreeSecondsOfSilence(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	wes, bob, cat := n.watcher(ann, "wes"), n.player(ann, "bob"), n.player(ann, "cat")
	ann.dead = true
	n.say(cat, "one", "two")
	took := n.Until("bob leads", 3500*time.Millisecond, func() bool { return cat.follows(bob) })
	if took < 2800*time.Millisecond {
		t.Errorf("ann was given up after %v", took)
	}
	n.Run(time.Second)
	n.expect("cat:one cat:two", bob, cat, wes)
	if !wes.sees(ann).Away {
		t.Error("ann is not away")
	}
}

// An N64 core gives up three seconds after its room's timeout, whatever has held the node up.
func TestOwnStallIsLeftOutOfAnothersSilenceAndDoesNotRestartIt(t *testing.T) {
	n := newNetwork(t)
	ann, bob, cat := n.trio()
	ann.dead = true
	n.Run(2 * time.Second)
	bob.dead, cat.dead = true, true
	n.Run(1500 * time.Millisecond)
	bob.dead, cat.dead = false, false
	if took := n.Until("bob leads", 2*time.Second, func() bool { return cat.follows(bob) }); took < 800*time.Millisecond {
		t.Errorf("ann was given up %v after the stall", took)
	}
}

func TestEntryThatOnePlayerHeardSurvivesTheSequencer(t *testing.T) {
	n := newNetwork(t)
	ann, bob, cat := n.trio()
	n.lose(func(p packet) bool { return p.from == ann && p.to == bob })
	n.say(ann, "last")
	n.say(bob, "once")
	n.Run(100 * time.Millisecond)
	n.expect("", bob)
	heard := transcript(cat.heard)
	ann.dead = true
	n.Run(5 * time.Second)
	n.expect("ann:last bob:once", bob, cat)
	n.expect(heard, bob)
}

func TestPlayerWhoseRemovalWasLostIsToldToJoinAfresh(t *testing.T) {
	n := newNetwork(t)
	ann, bob, cat := n.trio()
	bob.Remove(cat.ID) // on an entry that nobody else will ever hear
	n.Until("cat is away", time.Second, func() bool { return ann.sees(cat).Away })
	n.Until("cat is told", time.Second, func() bool { return cat.Status().Lost })
}

func TestWatcherThatLeadsGivesWayToAPlayerWhoHasItAway(t *testing.T) {
	n := newNetwork(t)
	ann, bob, cat := n.trio()
	dan, wes := n.player(ann, "dan"), n.watcher(ann, "wes")
	cut := true
	n.lose(func(p packet) bool { return cut && (p.from == wes || p.to == wes) })
	n.Run(2900 * time.Millisecond)
	// Only ann's log will have wes away, and she and bob are no majority.
	cat.dead, dan.dead = true, true
	n.lose(func(p packet) bool { return cut && (p.from == wes || p.to == wes || p.from == ann) })
	n.Run(6 * time.Second)
	cut = false
	n.Run(5 * time.Second)
	for range 300 {
		if n.Tick(); !ann.Status().Waiting || !bob.Status().Waiting {
			t.Fatalf("the players are not asked whether to play on: %+v, %+v", ann.Status(), bob.Status())
		}
	}
}

func TestPlayersWhoAllLeaveAtOnceNeedOneHandOver(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	wes := n.watcher(ann, "wes")
	players := []*member{ann}
	for _, person := range []string{"bob", "cat", "dan", "eve", "fay"} {
		players = append(players, n.player(ann, person))
	}
	before := wes.Status().View.Number
	for _, m := range players {
		m.Leave()
	}
	n.Until("wes is alone", 2*time.Second, func() bool { return wes.follows(wes) && len(wes.Members()) == 1 })
	if views := wes.Status().View.Number - before; views > 2 {
		t.Errorf("it took %d views", views)
	}
}

func TestLeavingSequencerHandsOverWithoutATimeout(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	bob := n.player(ann, "bob")
	n.say(ann, "bye")
	ann.Leave()
	n.say(bob, "stay")
	n.Until("bob leads", 300*time.Millisecond, func() bool { return bob.follows(bob) && ann.Status().Left })
	n.Run(hop)
	n.expect("ann:bye bob:stay", bob)
	if len(bob.Members()) != 1 {
		t.Errorf("the members are %+v", bob.Members())
	}
}

func TestNothingIsWrittenWithoutAMajorityUntilPlayOn(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	bob := n.player(ann, "bob")
	ann.dead = true
	n.say(bob, "hello")
	n.Run(20 * time.Second)
	n.expect("", bob)
	if !bob.Status().Waiting || bob.sees(ann).Away {
		t.Fatalf("bob is not waiting: %+v", bob.Status())
	}
	bob.PlayOn()
	n.Run(100 * time.Millisecond)
	n.expect("bob:hello", bob)
}

func TestOutageBetweenTwoPlayersIsOnlyAPause(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	bob := n.player(ann, "bob")
	bob.offline = true
	n.say(bob, "hello")
	n.Run(10 * time.Second)
	bob.offline = false
	n.Run(2 * time.Second)
	n.expect("bob:hello", ann, bob)
	if slices.ContainsFunc(ann.heard, func(e ordering.Entry) bool { return e.Kind == ordering.CameBack }) {
		t.Error("somebody was dropped")
	}
}

func TestUnanimousRoomWaitsForEveryPlayer(t *testing.T) {
	n := newNetwork(t)
	n.tune = func(c *ordering.Config) { c.Unanimous = true }
	ann, bob, cat := n.trio()
	cat.dead = true
	if n.Run(time.Minute); !ann.Status().Waiting || !bob.Status().Waiting {
		t.Fatalf("they did not wait: %+v", ann.Status())
	}
	bob.PlayOn()
	n.Until("cat is away", time.Second, func() bool { return bob.sees(cat).Away })
}

func TestViewBeginsWithItsPlayersNotes(t *testing.T) {
	n := newNetwork(t)
	n.tune = func(c *ordering.Config) {
		c.Note = func() []byte { return []byte(c.Self.Person) }
		c.Gather = func(notes [][]byte) []byte { return bytes.Join(notes, []byte("+")) }
	}
	ann, bob, cat := n.trio()
	n.watcher(ann, "wes")
	cat.Report()
	n.Run(500 * time.Millisecond)
	for _, m := range n.members {
		if e := m.heard[len(m.heard)-1]; e.Kind != ordering.NewView || string(e.Data) != "ann+bob+cat" || !m.sees(bob).Plays() {
			t.Errorf("%s last heard %+v", m.Person, e)
		}
	}
}

func TestMessagesFromAnotherViewAreIgnored(t *testing.T) {
	n := newNetwork(t)
	n.tune = func(c *ordering.Config) { c.PlayOn = true }
	ann, bob, cat := n.trio()
	ann.offline = true
	n.say(ann, "stale")
	n.say(cat, "mine")
	ann.Tick(n.Now)
	entries, offer := ann.Message(n.Now, cat.ID, nil), cat.Message(n.Now, ann.ID, nil)
	if !bytes.Contains(entries, []byte("stale")) || !bytes.Contains(offer, []byte("mine")) {
		t.Fatal("the messages that are held back carry nothing")
	}
	n.Until("both sides play on", 5*time.Second, func() bool { return cat.follows(bob) && ann.sees(cat).Away })
	n.Must(cat.Receive(n.Now, ann.Peer, entries))
	n.Must(ann.Receive(n.Now, cat.Peer, offer))
	n.Run(time.Second)
	n.expect("cat:mine", bob, cat)
	n.expect("ann:stale", ann)
}

func TestOfferFromAnEarlierViewIsIgnored(t *testing.T) {
	n := newNetwork(t)
	ann, bob, cat := n.trio()
	n.say(bob, "held")
	offer, view := bob.Message(n.Now, ann.ID, nil), ann.Status().View
	n.lose(func(p packet) bool { return p.from == bob && bytes.Contains(p.data, []byte("held")) })
	cat.Report()
	n.Until("a new view", time.Second, func() bool { return ann.follows(ann) && ann.Status().View != view })
	n.Must(ann.Receive(n.Now, bob.Peer, offer))
	n.Run(200 * time.Millisecond)
	n.expect("", ann, cat)
	n.lose(nil)
	n.Run(time.Second)
	n.expect("bob:held", ann, bob, cat)
}

func TestPlayerThatHasAnsweredIgnoresTheOldView(t *testing.T) {
	n := newNetwork(t)
	ann, bob, cat := n.trio()
	n.say(ann, "stale")
	ann.Tick(n.Now)
	entries := ann.Message(n.Now, cat.ID, nil)
	ann.dead = true
	n.Until("cat has answered", 4*time.Second, func() bool { return !cat.Status().Settled })
	n.Must(cat.Receive(n.Now, ann.Peer, entries))
	n.Until("bob leads", time.Second, func() bool { return cat.follows(bob) })
	n.expect("", bob, cat)
}

func TestRemovedPlayerGoesWithoutATimeout(t *testing.T) {
	n := newNetwork(t)
	ann, bob, cat := n.trio()
	ann.Remove(cat.ID)
	bob.Remove(cat.ID)
	n.Until("cat is out", 500*time.Millisecond, func() bool { return bob.sees(cat).ID == 0 })
}

func TestWatcherPlaysOnlyOnceItKnowsEveryPlayer(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	wes := n.watcher(ann, "wes")
	n.Run(300 * time.Millisecond)
	n.lose(func(p packet) bool { return p.from == ann && p.to == wes })
	bob := n.player(ann, "bob")
	wes.SetPlayer(true)
	n.Run(300 * time.Millisecond)
	// To wes, bob is a stranger, whose invitation he would not answer.
	ann.dead = true
	n.Until("bob is asked whether to play on", 5*time.Second, func() bool { return bob.Status().Waiting })
	bob.PlayOn()
	n.Until("bob leads", time.Second, func() bool { return bob.follows(bob) })
}

func TestLeaderThatLearnsOfItsRetirementReleasesThoseWhoAnswered(t *testing.T) {
	n := newNetwork(t)
	ann, bob, cat := n.trio()
	dan := n.player(ann, "dan")
	annFades := func(p packet) bool { return p.from == ann && p.to != dan || p.from == dan && p.to == ann }
	n.lose(annFades)
	n.Run(2 * time.Second)
	n.lose(func(p packet) bool { return annFades(p) || p.from == dan && p.to == bob })
	bob.SetPlayer(false)
	n.Until("dan hears it", 500*time.Millisecond, func() bool { return !dan.sees(bob).Player })
	ann.dead = true
	n.Until("they have answered bob", 2*time.Second, func() bool { return !cat.Status().Settled && !dan.Status().Settled })
	// With no invitation to answer, dan tells bob only where it stands.
	n.lose(func(p packet) bool { return p.from == bob && p.to == dan || p.from == dan && p.to == bob })
	n.Run(3 * hop)
	n.lose(func(p packet) bool { return p.from == bob && p.to == dan })
	n.Run(200 * time.Millisecond)
	n.lose(nil)
	n.Until("cat leads", 3*time.Second, func() bool { return bob.follows(cat) && dan.follows(cat) })
}

func TestTwoWatchersWhoTakeEachOtherForPlayersDoNotWaitForEachOther(t *testing.T) {
	n := newNetwork(t)
	ann, bob, cat := n.trio()
	wes := n.watcher(ann, "wes")
	n.Run(time.Second)
	n.lose(func(p packet) bool { return p.from == ann && p.to == wes })
	wes.SetPlayer(true)
	cat.SetPlayer(false)
	n.Until("cat hears both", time.Second, func() bool { return cat.sees(wes).Player && !cat.sees(cat).Player })
	ann.dead, bob.dead = true, true
	n.Until("they are asked whether to play on", 10*time.Second, func() bool { return wes.Status().Waiting })
	wes.PlayOn()
	n.Until("wes leads", 2*time.Second, func() bool { return cat.follows(wes) && cat.sees(wes).Plays() })
}
