package matching

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const step = 200 * time.Millisecond

// A player is a seeker at a place in a plane, on which a unit is a millisecond of round trip.
type player struct {
	*Seeker
	x, y float64
	// answer is asked at each step of an offer. Nil accepts at once.
	answer  func(*player, time.Duration)
	offered []string
	agreed  Offer
	sent    int
}

func silent(*player, time.Duration) {}

func declines(p *player, now time.Duration) { p.Decline(now, p.Offer().Person) }

type flight struct {
	due      time.Duration
	from, to *player
	data     []byte
}

type world struct {
	t       *testing.T
	random  *rand.Rand
	now     time.Duration
	players []*player
	byName  map[string]*player
	flights []flight
	loss    float64
	jitter  time.Duration
}

func newWorld(t *testing.T, seed uint64) *world {
	return &world{t: t, random: rand.New(rand.NewPCG(seed, 1)), now: time.Second, byName: map[string]*player{}}
}

func (w *world) add(name string, x, y float64) *player {
	p := &player{Seeker: New(name, Game{1}, 0), x: x, y: y}
	w.players, w.byName[name] = append(w.players, p), p
	return p
}

func distance(a, b *player) time.Duration {
	return time.Duration(math.Round(math.Hypot(a.x-b.x, a.y-b.y))) * time.Millisecond
}

func (w *world) send(from *player, out Outgoing) {
	from.sent++
	if to := w.byName[out.To]; to != nil && w.random.Float64() >= w.loss {
		delay := distance(from, to)/2 + time.Duration(w.random.Float64()*float64(w.jitter))
		w.flights = append(w.flights, flight{w.now + delay, from, to, out.Encode()})
	}
}

func (w *world) run(d time.Duration) {
	for end := w.now + d; w.now < end; w.now += step {
		flights := w.flights
		w.flights = nil
		slices.SortStableFunc(flights, func(a, b flight) int { return cmp.Compare(a.due, b.due) })
		for _, f := range flights {
			if f.due > w.now {
				w.flights = append(w.flights, f)
				continue
			}
			m, err := Parse(f.data)
			if err != nil {
				w.t.Fatal(err)
			}
			f.to.Receive(w.now, f.from.self, f.from.self, m)
			f.to.Measure(f.from.self, distance(f.from, f.to))
		}
		for _, p := range w.players {
			w.act(p)
		}
	}
}

func (w *world) act(p *player) {
	// As a node does, one that has agreed goes on until the other is in the room.
	if p.agreed.Agreed && w.byName[p.agreed.Person].agreed.Person == p.self {
		return
	}
	if other := w.players[w.random.IntN(len(w.players))]; other != p {
		if out, ok := p.Greeting(w.now, other.self); ok {
			w.send(p, out)
		}
	}
	for _, out := range p.Flush(w.now) {
		w.send(p, out)
	}
	offer := p.Offer()
	p.agreed = Offer{}
	if offer.Number > len(p.offered) {
		p.offered = append(p.offered, offer.Person)
	}
	switch {
	case offer.Agreed:
		p.agreed = offer
	case offer.Number > 0 && p.answer != nil:
		p.answer(p, w.now)
	case offer.Number > 0 && !p.accepted:
		p.Accept(Secret{byte(w.random.Int()), byte(w.random.Int()), 1})
	}
	if len(p.candidates) > MaxCandidates || len(p.passed) > maxPassed {
		w.t.Fatalf("%s keeps %d candidates, and ignores %d", p.self, len(p.candidates), len(p.passed))
	}
}

func (w *world) wantPair(a, b *player) {
	w.t.Helper()
	x, y := a.agreed, b.agreed
	if x.Person != b.self || y.Person != a.self || x.Hosts == y.Hosts || x.Secret != y.Secret || x.Secret == (Secret{}) || x.Trip != y.Trip {
		w.t.Fatalf("%s has %+v, and %s has %+v", a.self, x, b.self, y)
	}
}

func (w *world) unpaired() (count int) {
	for _, p := range w.players {
		if other := w.byName[p.agreed.Person]; other != nil && other.agreed.Person == p.self {
			w.wantPair(p, other)
		} else {
			count++
		}
	}
	return count
}

func TestNearestTwoOfThreePlayThoughTheFarOneCameFirst(t *testing.T) {
	for seed := range uint64(50) {
		w := newWorld(t, seed)
		far, ann := w.add("a far one", 100, 0), w.add("ann", 0, 0)
		w.run(2 * time.Second)
		bob := w.add("bob", 0, 20)
		w.run(8 * time.Second)
		w.wantPair(ann, bob)
		if len(far.offered) > 0 {
			t.Fatalf("seed %d: the far one was offered %v", seed, far.offered)
		}
	}
}

func TestSeekersAtEqualDistancesPairOff(t *testing.T) {
	for count := 2; count <= 9; count++ {
		w := newWorld(t, 1)
		for i := range count {
			w.add(fmt.Sprint(i), 0, 0)
		}
		w.run(pickFor) // so no timeout has helped
		if left := w.unpaired(); left != count%2 {
			t.Errorf("of %d, %d have no opponent", count, left)
		}
	}
}

func TestDecliningMovesBothOnForGood(t *testing.T) {
	w := newWorld(t, 1)
	ann, bob, cy := w.add("ann", 0, 0), w.add("bob", 10, 0), w.add("cy", 50, 0)
	ann.answer = declines
	w.run(10 * time.Second)
	w.wantPair(bob, cy)

	w = newWorld(t, 1)
	ann, bob = w.add("ann", 0, 0), w.add("bob", 10, 0)
	ann.answer = declines
	w.run(10 * passFor)
	if len(ann.offered) != 1 || len(bob.offered) != 1 {
		t.Errorf("the offers were %v and %v", ann.offered, bob.offered)
	}
}

func TestSilenceMovesOnAndIsCounted(t *testing.T) {
	w := newWorld(t, 1)
	away, bob, cy := w.add("away", 0, 0), w.add("bob", 10, 0), w.add("cy", 50, 0)
	away.answer = silent
	w.run(OfferFor + 10*time.Second)
	w.wantPair(bob, cy)
	if away.Missed() != 1 || bob.Missed() != 0 {
		t.Errorf("the silent player has missed %d, and the other %d", away.Missed(), bob.Missed())
	}
}

func TestNearSeekerThatNeverAnswersAPickIsPassedOver(t *testing.T) {
	for _, stance := range []Stance{Free, Picks, Offers} {
		w := newWorld(t, 1)
		ann, bob := w.add("ann", 0, 0), w.add("bob", 80, 0)
		for serial := uint64(1); w.now < OfferFor+15*time.Second; serial++ {
			ann.Receive(w.now, "staller", "there", Message{Game: Game{1}, Serial: serial, Stance: stance, Trip: time.Millisecond})
			ann.Measure("staller", time.Millisecond)
			w.run(step)
		}
		w.wantPair(ann, bob)
	}
}

func TestSeekerCannotClaimToBeNearer(t *testing.T) {
	w := newWorld(t, 1)
	ann, bob := w.add("ann", 0, 0), w.add("bob", 30, 0)
	for serial := uint64(1); w.now < 10*time.Second; serial++ {
		ann.Receive(w.now, "liar", "there", Message{Game: Game{1}, Serial: serial, Stance: Offers, Trip: time.Microsecond})
		ann.Measure("liar", 200*time.Millisecond)
		w.run(step)
	}
	w.wantPair(ann, bob)
}

func TestOtherGamesAndUntimedSeekersAreNeverOffered(t *testing.T) {
	w := newWorld(t, 1)
	ann, bob := w.add("ann", 0, 0), w.add("bob", 10, 0)
	bob.game = Game{2}
	for serial := uint64(1); w.now < time.Minute; serial++ {
		ann.Receive(w.now, "relayed", "there", Message{Game: Game{1}, Serial: serial, Stance: Offers, Trip: time.Millisecond})
		w.run(step)
	}
	if len(ann.offered)+len(bob.offered) > 0 {
		t.Errorf("the offers were %v and %v", ann.offered, bob.offered)
	}
}

func TestCrowdPairsOffOnALossyNetwork(t *testing.T) {
	for seed, count := range []int{5, 12, 40, 41, 1000} {
		w := newWorld(t, uint64(seed))
		w.loss, w.jitter = 0.1, 500*time.Millisecond
		for i := range count {
			w.add(fmt.Sprint(i), 200*w.random.Float64(), 200*w.random.Float64())
		}
		w.run(30 * time.Second)
		if left := w.unpaired(); left > 2+count/5 {
			t.Errorf("after 30 s, %d of %d have no opponent", left, count)
		}
		if count < 100 { // among so many, the last few do not meet by greeting at random
			w.run(2 * time.Minute)
			if left := w.unpaired(); left != count%2 {
				t.Errorf("in the end, %d of %d have no opponent", left, count)
			}
		}
	}
}

func TestFloodCostsBoundedMemoryAndMessages(t *testing.T) {
	for _, origins := range []int{1, 1000} {
		w := newWorld(t, 1)
		ann := w.add("ann", 0, 0)
		var bob *player
		const seconds = 20
		for serial := uint64(1); w.now < seconds*time.Second; w.run(step) {
			for range 500 {
				serial++
				m := Message{Game: Game{1}, Serial: serial, Stance: Stance(w.random.IntN(6)), Trip: time.Millisecond}
				n := w.random.IntN(2000)
				ann.Receive(w.now, fmt.Sprint("flood", n), fmt.Sprint(n%origins), m)
			}
			if bob == nil && origins == 1 {
				bob = w.add("bob", 30, 0)
			}
		}
		if most := seconds * int(time.Second/step) * (MaxCandidates + 2); ann.sent > most {
			t.Errorf("from %d addresses: %d messages were sent, and the most is %d", origins, ann.sent, most)
		}
		if bob != nil {
			w.wantPair(ann, bob)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(Message{Serial: 7, Stance: Free}.Encode())
	f.Add(Message{Game{1}, math.MaxUint64, Accepts, maxTrip, Secret{2}}.Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Parse(data)
		if err != nil {
			return
		}
		again, err := Parse(m.Encode())
		if err != nil || again != m || len(m.Encode()) > MaxMessage {
			t.Fatalf("%+v came back as %+v, %v", m, again, err)
		}
	})
}
