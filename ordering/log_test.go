package ordering_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/ordering"
)

func TestSenderHearsItsOwnMessage(t *testing.T) {
	n := newNetwork(t)
	ann, bob, cat := n.trio()
	n.say(bob, "hello")
	n.expect("", bob)
	n.Run(100 * time.Millisecond)
	n.expect("bob:hello", ann, bob, cat)
	if unheard := bob.Status().Unheard; unheard != 0 {
		t.Errorf("bob still waits for %d entries", unheard)
	}
}

func TestMemberAloneHearsItselfAtTheNextTick(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	n.say(ann, "one", "two")
	n.Tick()
	n.expect("ann:one ann:two", ann)
}

func TestEverybodyHearsOneOrderDespiteLossRepeatsAndReordering(t *testing.T) {
	for seed := range uint64(10) {
		n := newNetwork(t)
		ann, _, _ := n.trio()
		n.watcher(ann, "wes")
		n.jitter = rand.New(rand.NewPCG(seed, 0))
		n.copies = func(packet) int { return n.jitter.IntN(3) }
		const each = 50
		for i := range each {
			for _, m := range n.members {
				n.say(m, strconv.Itoa(i))
			}
			n.Tick()
		}
		n.Run(3 * time.Second)

		n.expect(transcript(ann.heard), n.members...)
		for _, m := range n.members {
			said := map[string]int{}
			for i, e := range m.heard {
				if want := ann.Status().Seq - uint64(len(m.heard)-1-i); e.Seq != want {
					t.Fatalf("seed %d: %s heard seq %d, want %d", seed, m.Person, e.Seq, want)
				}
				if e.Kind == ordering.Message {
					if string(e.Data) != strconv.Itoa(said[e.Member.Person]) {
						t.Fatalf("seed %d: %s's message %s is out of order", seed, e.Member.Person, e.Data)
					}
					said[e.Member.Person]++
				}
			}
			if said[m.Person] != each {
				t.Fatalf("seed %d: %s heard %d of its %d messages", seed, m.Person, said[m.Person], each)
			}
		}
	}
}

func TestNobodyHearsAnEntryUntilASecondPlayerHoldsIt(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	bob, wes := n.player(ann, "bob"), n.watcher(ann, "wes")
	bob.offline = true
	n.say(ann, "hello")
	n.Run(time.Second)
	n.expect("", ann, wes)
	bob.offline = false
	n.Run(time.Second)
	n.expect("ann:hello", ann, bob, wes)
}

func TestWatchersAreNeverWaitedFor(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	bob, wes := n.player(ann, "bob"), n.watcher(ann, "wes")
	view := ann.Status().View
	wes.dead = true
	n.say(ann, "hello")
	n.Run(3 * hop)
	n.expect("ann:hello", ann, bob)
	n.Until("wes is away", 4*time.Second, func() bool { return bob.sees(wes).Away })
	if ann.Status().View != view {
		t.Error("a watcher's silence changed the view")
	}
}

func TestSequencerSaysSomethingEvery250ms(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	last := map[*member]time.Duration{n.player(ann, "bob"): 0, n.watcher(ann, "wes"): 0}
	n.Run(time.Second)
	n.copies = func(p packet) int {
		if p.from == ann {
			last[p.to] = n.Now
		}
		return 1
	}
	for n.Run(250 * time.Millisecond); n.Now < 5*time.Second; n.Tick() {
		for m, at := range last {
			if n.Now-at > 250*time.Millisecond {
				t.Fatalf("%s had nothing for %v", m.Person, n.Now-at)
			}
		}
	}
}

func TestRoundTripIsTimed(t *testing.T) {
	n := newNetwork(t)
	ann, bob, _ := n.trio()
	n.Run(time.Second)
	if rtt, timed := bob.RoundTrip(ann.ID); !timed || rtt != 2*hop {
		t.Errorf("the round trip is %v (timed: %t), want %v", rtt, timed, 2*hop)
	}
}

func TestLargestEntryArrivesWholeAndInOrder(t *testing.T) {
	n := newNetwork(t)
	ann, bob, cat := n.trio()
	wes := n.watcher(ann, "wes")
	large, lost := strings.Repeat("0123456789abcdef", ordering.MaxEntry/16), map[*member]bool{}
	n.lose(func(p packet) bool {
		first := len(p.data) > ordering.MaxEntry && !lost[p.to]
		lost[p.to] = lost[p.to] || first
		return first && p.to == wes
	})
	n.say(bob, "before", large, "after")
	n.Run(10 * time.Second)
	for _, m := range []*member{ann, bob, cat, wes} {
		if got := transcript(m.heard); got != "bob:before bob:"+large+" bob:after" {
			t.Errorf("%s heard %d bytes: %.40q", m.Person, len(got), got)
		}
	}
}

func TestEntryOverTheLimitIsRefused(t *testing.T) {
	ann := (newNetwork(t)).found("ann")
	err := ann.Send(make([]byte, ordering.MaxEntry+1))
	if err == nil || !strings.Contains(err.Error(), "262144") || ann.Status().Unheard != 0 {
		t.Errorf("got %v, want a refusal that names the limit", err)
	}
}

func TestSendDoesNotKeepItsCallersMemory(t *testing.T) {
	n := newNetwork(t)
	ann, data := n.found("ann"), []byte("hello")
	n.Must(ann.Send(data))
	clear(data)
	n.Tick()
	n.expect("ann:hello", ann)
}

func TestLatecomerGetsTheMembersAndTheLatestUnderEachKey(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	bob := n.player(ann, "bob")
	for _, kept := range []struct {
		by        *member
		key, text string
	}{{ann, "hat", "red"}, {bob, "hat", "blue"}, {bob, "map", "dunes"}, {ann, "hat", "green"}, {bob, "map", ""}, {ann, "", "hi"}} {
		n.Must(kept.by.Keep(kept.key, []byte(kept.text)))
		n.Run(100 * time.Millisecond)
	}
	cat := n.watcher(bob, "cat")
	for _, m := range n.members {
		if got, want := transcript(m.Kept()), "bob:hat=blue ann:hat=green"; got != want {
			t.Errorf("%s has %q kept, want %q", m.Person, got, want)
		}
	}
	if len(cat.Members()) != 3 || !cat.sees(ann).Plays() || !cat.sees(bob).Plays() || cat.sees(cat).Player {
		t.Errorf("cat's members are %+v", cat.Members())
	}
	n.say(ann, "welcome")
	n.Run(time.Second)
	n.expect("ann:welcome", cat)
}

func TestKeptEntriesOutlastARestartButNotLeaving(t *testing.T) {
	n := newNetwork(t)
	ann, bob, _ := n.trio()
	n.Must(bob.Keep("hat", []byte("blue")))
	n.Run(100 * time.Millisecond)
	bob.dead = true
	bob = n.watcher(ann, "bob")
	if got := transcript(bob.Kept()); got != "bob:hat=blue" {
		t.Errorf("after a restart bob finds %q", got)
	}
	bob.Leave()
	n.Until("bob has left", time.Second, func() bool { return bob.Status().Left })
	if got := transcript(ann.Kept()); got != "" {
		t.Errorf("after bob left ann keeps %q", got)
	}
}

func TestKeptKeysAreLimited(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	for i := range ordering.MaxKeys {
		n.Must(ann.Keep(fmt.Sprint("key", i), []byte("x")))
		if i == ordering.MaxKeys/2 {
			n.Tick() // the limit counts heard and unheard alike
		}
	}
	if ann.Keep("another", []byte("x")) == nil {
		t.Error("a key past the limit was accepted")
	}
	n.Must(ann.Keep("key0", []byte("replaced")))
	n.Must(ann.Keep("key1", nil))
	for _, key := range []string{strings.Repeat("k", ordering.MaxKey+1), "\xff"} {
		if ann.Keep(key, []byte("x")) == nil {
			t.Errorf("the key %q was accepted", key)
		}
	}
	n.Must(ann.Keep("another", []byte("x")))
	if n.Tick(); len(ann.Kept()) != ordering.MaxKeys {
		t.Errorf("%d keys are kept, want %d", len(ann.Kept()), ordering.MaxKeys)
	}
}

func TestKeptBytesAreLimited(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	n.Must(ann.Keep("a", make([]byte, ordering.MaxEntry)))
	if ann.Keep("b", make([]byte, ordering.MaxKept-ordering.MaxEntry+1)) == nil {
		t.Error("a byte past the limit was accepted")
	}
	n.Must(ann.Keep("b", make([]byte, ordering.MaxKept-ordering.MaxEntry)))
}

func TestMemoryIsBounded(t *testing.T) {
	n := newNetwork(t)
	n.tune = func(c *ordering.Config) { c.Hear = func(ordering.Entry) {} }
	ann := n.found("ann")
	bob := n.player(ann, "bob")
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, data := heap(), make([]byte, 60<<10)
	for range 1000 {
		n.Must(bob.Send(data))
		n.Until("bob hears it", time.Second, func() bool { return bob.Status().Unheard == 0 })
	}
	if grown := heap() - before; grown > 2*10<<20 {
		t.Errorf("two members hold %d MiB after 60 MB of entries", grown>>20)
	}
	runtime.KeepAlive(n)
}

func TestTooManyUnheardEntriesAreRefusedUntilTheLogMoves(t *testing.T) {
	for _, size := range []int{1, 64 << 10} {
		n := newNetwork(t)
		_, bob, _ := n.trio()
		data := make([]byte, size)
		for sent := 0; !errors.Is(bob.Send(data), ordering.ErrBusy); sent++ {
			if sent > 10000 || sent*size > 4<<20 {
				t.Fatalf("%d entries of %d bytes are waiting, and more are accepted", sent, size)
			}
		}
		n.Until("all are heard", 5*time.Second, func() bool { return bob.Status().Unheard == 0 })
		n.Must(bob.Send(data))
	}
}

func TestMemberHearsWhatItMissedAndResendsAfterAReconnect(t *testing.T) {
	for _, outage := range []time.Duration{time.Second, 8 * time.Second} {
		n := newNetwork(t)
		ann, bob, cat := n.trio()
		cat.offline = true
		n.say(cat, "unsent")
		n.say(bob, "missed")
		n.Run(outage)
		if away := ann.sees(cat).Away; away != (outage > ordering.DefaultTimeout) {
			t.Errorf("after %v cat is away: %t", outage, away)
		}
		cat.offline = false
		n.say(cat, "later")
		n.Run(2 * time.Second)
		n.expect("bob:missed cat:unsent cat:later", ann, bob, cat)
		if !cat.follows(ann) || !ann.sees(cat).Plays() {
			t.Errorf("after %v cat is not back: %+v", outage, cat.Status())
		}
	}
}

func TestMessageWhoseEchoWasLostIsNotDoubled(t *testing.T) {
	n := newNetwork(t)
	ann, bob, cat := n.trio()
	n.lose(func(p packet) bool { return p.to == cat })
	n.say(cat, "once")
	n.Run(2 * time.Second)
	n.lose(nil)
	n.Run(time.Second)
	n.expect("cat:once", ann, bob, cat)
}

func TestMemberThatMissedMoreThanIsHeldIsLost(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	wes := n.watcher(ann, "wes")
	wes.offline = true
	for range 20 {
		n.say(ann, slices.Repeat([]string{"x"}, 1000)...)
		n.Tick()
	}
	wes.offline = false
	n.Until("wes is lost", time.Second, func() bool { return wes.Status().Lost })
	n.expect("", wes)
}

func TestForgedSenderIsRefused(t *testing.T) {
	n := newNetwork(t)
	ann, bob, cat := n.trio()
	n.say(bob, "hello")
	offer := bob.Message(n.Now, ann.ID, nil)
	if ann.Receive(n.Now, ordering.Peer{ID: bob.ID, Person: "eve"}, offer) == nil {
		t.Error("eve was taken for bob")
	}
	n.Must(ann.Receive(n.Now, ordering.Peer{ID: 99, Person: "eve"}, offer))
	n.Must(ann.Receive(n.Now, cat.Peer, offer))
	bob.dead = true
	n.Run(time.Second)
	n.expect("", ann, cat)
}

func TestNinthPlayerStaysAWatcher(t *testing.T) {
	n := newNetwork(t)
	ann := n.found("ann")
	for i := 1; i <= ordering.MaxPlayers; i++ {
		if m := n.player(ann, fmt.Sprint("player", i)); ann.sees(m).Player != (i < ordering.MaxPlayers) {
			t.Errorf("member %d plays: %t", i+1, ann.sees(m).Player)
		}
	}
}

func TestSnapshotIsOnlyForTheLatecomerThatItNames(t *testing.T) {
	n := newNetwork(t)
	ann, bob, _ := n.trio()
	snapshot := ann.Snapshot()
	for _, self := range []ordering.Member{{ID: 99, Person: "eve"}, {ID: ann.ID, Person: "eve"}, {ID: bob.ID, Person: "bob"}} {
		if _, err := ordering.Resume(n.Now, ordering.Config{Self: self}, snapshot); err == nil {
			t.Errorf("%s resumed as %d", self.Person, self.ID)
		}
	}
	if !bytes.Equal(snapshot, bob.Snapshot()) {
		t.Error("members at one seq give different snapshots")
	}
}
