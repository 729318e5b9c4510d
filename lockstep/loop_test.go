package lockstep_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
)

const ms = time.Millisecond

func TestEveryMachineRunsTheSameStepsOnEverySeatsInput(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m, ann, bob := duel(t, options, 60*ms)
		m.Run(time.Second)
		m.agree(ann, bob)
		for step, line := range ann.confirmed {
			if want := fmt.Sprintf("%d a%d,b%[2]d", step, step/10); line != want {
				t.Fatalf("confirmed %q, want %q", line, want)
			}
		}
	})
}

func TestStepIsASixtiethOfASecondByDefault(t *testing.T) {
	for stepTime, want := range map[time.Duration]int{0: 600, 20 * ms: 500} {
		m, ann, _ := duel(t, lockstep.Options{StepTime: stepTime}, 20*ms)
		m.Run(time.Second)
		if steps := m.steps(ann, 10*time.Second); steps < want-1 || steps > want+1 {
			t.Errorf("a step of %v: %d steps in 10 s, want %d", stepTime, steps, want)
		}
	}
}

func TestLocalsGiveOneInputEachAndTravelInOneMessage(t *testing.T) {
	m := newMatch(t, lockstep.Options{}, 40*ms, "ann", "ann", "ann", "xia")
	ann, xia := m.machines[0], m.machines[1]
	m.Run(time.Second)
	m.agree(ann, xia)
	if got := xia.inputsAt(25); got != "a2,b2,c2,x2" {
		t.Errorf("step 25 ran on %s", got)
	}
	if ann.sent > xia.sent+1 {
		t.Errorf("three players took %d messages, and one took %d", ann.sent, xia.sent)
	}
}

func TestEmptyInputIsNotASeatHandedToTheGame(t *testing.T) {
	m := newMatch(t, lockstep.Options{}, 0, "ann", "")
	ann := m.machines[0]
	ann.game.Sample = func(int, int) []byte { return nil }
	if m.Run(time.Second); ann.inputsAt(5) != ",-" {
		t.Errorf("step 5 ran on %q", ann.inputsAt(5))
	}
}

func TestSampleIsAskedForEachStepInOrderAsTheDelayChanges(t *testing.T) {
	m, ann, _ := duel(t, lockstep.Options{Lane: true}, 20*ms)
	m.Run(5 * time.Second)
	perFrame := func(d time.Duration) (least, most int) {
		least = 99
		for end := m.Now + d; m.Now < end; {
			before, step := len(ann.sampled), ann.progress.Step
			m.Until("another step", time.Second, func() bool { return ann.progress.Step > step })
			least, most = min(least, len(ann.sampled)-before), max(most, len(ann.sampled)-before)
		}
		return least, most
	}
	if least, most := perFrame(time.Second); least != 1 || most != 1 {
		t.Errorf("with a steady delay, %d-%d samples a step", least, most)
	}
	m.trip = 200 * ms
	if _, most := perFrame(time.Second); most < 2 {
		t.Error("never sampled twice in a frame as the delay grew")
	}
	m.trip = 20 * ms
	if least, _ := perFrame(7 * time.Second); least != 0 {
		t.Error("sampled in every frame as the delay shrank")
	}
	for i, step := range ann.sampled {
		if step != i {
			t.Fatalf("sample %d was for step %d", i, step)
		}
	}
}

func TestStepWaitsForEveryInputAndSaysForWhom(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{}, 40*ms)
	m.Run(time.Second)
	if seats := ann.Seats(nil); seats[0].Awaited != 0 || seats[1].Awaited != 0 {
		t.Errorf("waiting with nothing amiss: %+v", seats)
	}
	bob.noLoop = true
	m.Run(2 * time.Second)
	if ann.progress.Step != len(bob.sampled) || ann.progress.Confirmed != ann.progress.Step {
		t.Errorf("ann is at %+v, and bob gave %d inputs", ann.progress, len(bob.sampled))
	}
	if seats := ann.Seats(nil); seats[0].Awaited != 0 || seats[1].Awaited < time.Second || seats[1].Person != "bob" {
		t.Errorf("ann does not wait for bob alone: %+v", seats)
	}
	bob.noLoop = false
	m.Run(200 * ms)
	m.agree(ann, bob)
}

func TestWithoutTheLaneAStepWaitsForItsOwnInputsEcho(t *testing.T) {
	m := newMatch(t, lockstep.Options{}, 500*ms, "ann")
	ann := m.machines[0]
	if took := m.Until("a step", time.Second, func() bool { return len(ann.ran) > 0 }); took < 500*ms {
		t.Errorf("a step ran after %v", took)
	}
}

func TestCatchUpIsThirtyStepsAFrameByDefault(t *testing.T) {
	for catchUp, want := range map[int]int{0: 30, 5: 5} {
		m, ann, _ := duel(t, lockstep.Options{}, 20*ms)
		wes := m.join("wes", 0)
		wes.game.CatchUp = catchUp
		m.Run(time.Second)
		wes.noLoop = true
		m.Run(4 * time.Second)
		wes.noLoop, wes.ran = false, nil
		m.Tick()
		if wes.progress.Ran != want || len(wes.ran) != want {
			t.Fatalf("CatchUp %d: ran %d steps in a frame, want %d", catchUp, len(wes.ran), want)
		}
		if i := slices.IndexFunc(wes.ran, func(s ranStep) bool { return s.shown }); i != want-1 {
			t.Errorf("step %d of %d was shown", i+1, want)
		}
		m.agree(ann, wes)
	}
}

func TestAtMostThirtyMessagesASecond(t *testing.T) {
	for name, options := range map[string]lockstep.Options{
		"log": {}, "fast steps": {StepTime: 5 * ms}, "a fingerprint every step": {FingerprintEvery: 1}, "lane": {Lane: true},
	} {
		m, ann, _ := duel(t, options, 20*ms)
		m.Run(time.Second)
		before := ann.sent
		if m.Run(10 * time.Second); ann.sent-before > 301 {
			t.Errorf("%s: %d messages in 10 s", name, ann.sent-before)
		}
	}
}

func TestMessageCarriesTwoStepsInAFewBytes(t *testing.T) {
	m, ann, _ := duel(t, lockstep.Options{}, 20*ms)
	m.Run(5 * time.Second)
	before, first := ann.sent, len(m.log)
	if steps := m.steps(ann, 10*time.Second); ann.sent-before < steps/2-3 {
		t.Errorf("%d steps took %d messages", steps, ann.sent-before)
	}
	for _, entry := range m.log[first:] {
		if len(entry.Data) > 48 {
			t.Fatalf("a message of %d bytes", len(entry.Data))
		}
	}
}

func TestMessagesOfAnotherRunAreIgnored(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{Lane: true}, 20*ms)
	config := m.config(bob)
	config.Run = 2
	bob.Streams = lockstep.NewStreams(0, config, []string{"ann", "bob"})
	if m.Run(time.Second); bob.sent == 0 || ann.Known() != 0 || bob.Known() != 0 {
		t.Errorf("ann knows %d steps, and bob %d", ann.Known(), bob.Known())
	}
}

func TestRunEndsAfterItsStepsAreConfirmed(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m, ann, bob := duel(t, options, 100*ms)
		ann.game.Steps, bob.game.Steps = 95, 95
		m.Until("both are done", 3*time.Second, func() bool { return ann.progress.Done && bob.progress.Done })
		if m.Run(time.Second); len(ann.confirmed) != 95 || ann.progress.Step != 95 || ann.state != bob.state {
			t.Errorf("ann ended at %+v with %x, and bob with %x", ann.progress, ann.state, bob.state)
		}
	})
}

func TestAnyPlayerPausesEverybodyAndNobodyIsDropped(t *testing.T) {
	eachMode(t, func(t *testing.T, options lockstep.Options) {
		m, ann, bob := duel(t, options, 40*ms)
		m.Run(time.Second)
		m.Must(bob.Pause(true))
		m.Run(200 * ms)
		if steps := m.steps(ann, 10*time.Second); steps != 0 || ann.Paused() != "bob" {
			t.Errorf("%d steps ran, paused by %q", steps, ann.Paused())
		}
		m.Must(ann.Pause(false))
		m.Run(100 * ms)
		if m.agree(ann, bob); len(ann.told(lockstep.SeatDropped)) > 0 {
			t.Error("a seat was dropped")
		}
	})
}

func TestWatcherCannotPause(t *testing.T) {
	m, ann, _ := duel(t, lockstep.Options{}, 20*ms)
	m.Must(m.join("wes", 0).Pause(true))
	if m.Run(time.Second); ann.Paused() != "" {
		t.Errorf("paused by %s", ann.Paused())
	}
}

func TestGameThatLacksWhatItsRunNeedsIsToldWhat(t *testing.T) {
	for want, spoil := range map[string]func(*lockstep.Game){
		"no Step":          func(g *lockstep.Game) { g.Step = nil },
		"Save and Restore": func(g *lockstep.Game) { g.Restore = nil },
	} {
		m, ann, _ := duel(t, lockstep.Options{FromHost: true}, 20*ms)
		spoil(&ann.game)
		if m.Run(100 * ms); ann.err == nil || !strings.Contains(ann.err.Error(), want) {
			t.Errorf("got %v, want %q", ann.err, want)
		}
	}
}

func TestGamesErrorEndsTheLoop(t *testing.T) {
	broken := errors.New("broken")
	for name, spoil := range map[string]func(*lockstep.Game){
		"Step":        func(g *lockstep.Game) { g.Step = func(lockstep.Step) error { return broken } },
		"Save":        func(g *lockstep.Game) { g.Save = func([]byte) ([]byte, error) { return nil, broken } },
		"Restore":     func(g *lockstep.Game) { g.Restore = func([]byte) error { return broken } },
		"Fingerprint": func(g *lockstep.Game) { g.Fingerprint = func() (uint64, error) { return 0, broken } },
	} {
		m, ann, _ := duel(t, lockstep.Options{Rollback: 8}, 100*ms)
		spoil(&ann.game)
		if m.Run(2 * time.Second); !errors.Is(ann.err, broken) {
			t.Errorf("%s: got %v", name, ann.err)
		}
	}
}

func TestInputOverTheLimitIsRefused(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{}, 0)
	ann.game.Sample = func(int, int) []byte { return make([]byte, lockstep.MaxInput+1) }
	m.Tick()
	_, err := bob.Put(1, make([]byte, lockstep.MaxInput+1))
	for _, err := range []error{ann.err, err} {
		if err == nil || !strings.Contains(err.Error(), "limit of 64") {
			t.Errorf("got %v, want a refusal that names the limit", err)
		}
	}
}

func TestOptionsOutOfRangeAreRefused(t *testing.T) {
	for want, options := range map[string]lockstep.Options{
		"delay of 5-4":   {Delay: lockstep.Delay{Min: 5, Max: 4}},
		"delay of 61-61": {Delay: lockstep.FixedDelay(61)},
		"rollback of -1": {Rollback: -1},
		"rollback of 31": {Rollback: 31},
		"step of 2s":     {StepTime: 2 * time.Second},
		"every -1 steps": {FingerprintEvery: -1},
		"host's state":   {FromHost: true, NoStates: true},
	} {
		if err := options.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}

func TestEndRunsTheStepsThatTheLogHad(t *testing.T) {
	m, ann, bob := duel(t, lockstep.Options{Delay: lockstep.FixedDelay(10)}, 20*ms)
	m.Run(time.Second)
	bob.noLoop = true
	m.Run(500 * ms)
	before := bob.progress.Step
	got, err := bob.loop.End()
	want := lockstep.Progress{Ran: ann.Confirmed() - before, Step: ann.Confirmed(), Confirmed: ann.Confirmed()}
	if got != want || got.Ran == 0 || err != nil || bob.state != ann.state {
		t.Errorf("got %+v and %v, want %+v and ann's state", got, err, want)
	}
}
