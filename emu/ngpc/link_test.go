package ngpc_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
	"github.com/nullmodem-net/nullmodem/link"
)

var oneOfEach = [2]testcarts.Handlers{testcarts.BIOS, testcarts.Own}

func handlerPairs() map[string][2]testcarts.Handlers {
	pairs := map[string][2]testcarts.Handlers{"one of each": oneOfEach}
	if !testing.Short() {
		pairs["BIOS"] = [2]testcarts.Handlers{testcarts.BIOS, testcarts.BIOS}
		pairs["own"] = [2]testcarts.Handlers{testcarts.Own, testcarts.Own}
	}
	return pairs
}

var seeds = [2]byte{0x17, 0xA4}

func exchangers(t testing.TB, handlers [2]testcarts.Handlers) (a, b *ngpc.Console) {
	return start(t, testcarts.Exchange(handlers[0], seeds[0]), nil), start(t, testcarts.Exchange(handlers[1], seeds[1]), nil)
}

func mixedPair(t testing.TB) *ngpc.Pair { return ngpc.Link(exchangers(t, oneOfEach)) }

func expectExchanged(t *testing.T, consoles ...*ngpc.Console) {
	t.Helper()
	for i, c := range consoles {
		if o := testcarts.ReadExchange(must(c.RAM())); !o.Done() || o.PeerSeed != seeds[1-i] || !o.Plugged {
			t.Errorf("console %d: %+v", i, o)
		}
	}
}

func TestPairPassesTenThousandBytesBothWays(t *testing.T) {
	for name, handlers := range handlerPairs() {
		t.Run(name, func(t *testing.T) {
			a, b := exchangers(t, handlers)
			run(t, ngpc.Link(a, b), testcarts.ExchangeFrames)
			expectExchanged(t, a, b)
		})
	}
}

func TestWirePassesTenThousandBytesBothWays(t *testing.T) {
	for name, handlers := range handlerPairs() {
		for _, delay := range []int{0, 4} {
			t.Run(fmt.Sprintf("%s/%d frames late", name, delay), func(t *testing.T) {
				a, b := exchangers(t, handlers)
				consoles := [2]*ngpc.Console{a, b}
				ends := [2]*link.Remote{link.NewRemote(a.Port()), link.NewRemote(b.Port())}
				arriving := [2]map[int][][]byte{{}, {}}
				var crossed [2][]byte
				done := func(c *ngpc.Console) bool { return testcarts.ReadExchange(must(c.RAM())).Done() }
				for frame := 0; frame < 2*testcarts.ExchangeFrames && (!done(a) || !done(b)); frame++ {
					for i, end := range ends {
						for _, message := range arriving[i][frame] {
							if err := end.Receive(message); err != nil {
								t.Fatal(err)
							}
						}
						run(t, consoles[i], 1)
						for message, ok := end.Next(nil); ok; message, ok = end.Next(nil) {
							arriving[1-i][frame+1+delay] = append(arriving[1-i][frame+1+delay], message)
							crossed[i] = append(crossed[i], must(link.Parse(message)).Data...)
						}
					}
				}
				expectExchanged(t, a, b)
				for i, got := range crossed {
					want := make([]byte, testcarts.ExchangeBytes)
					for n := range want {
						want[n] = testcarts.ExchangeByte(seeds[i], n)
					}
					if !bytes.Equal(got, want) {
						t.Errorf("console %d put %d bytes on the wire that are not its sequence", i, len(got))
					}
				}
			})
		}
	}
}

func TestBIOSHoldsTheSenderBackWhileItsRingIsFull(t *testing.T) {
	// The game leaves RTS on, and later empties the ring without the BIOS.
	deaf := start(t, testcarts.Assemble("DEAF", `
		bios cominit
		bios comreceivestart
	wait:	cp (pad),0
		jr z,wait
		ld (receive_count),0
	idle:	jr idle`), nil)
	pair := ngpc.Link(deaf, start(t, testcarts.Exchange(testcarts.BIOS, 0), nil))
	run(t, pair, 30)
	run(t, pair, 5, emu.Pad{Buttons: emu.A})
	ring := must(deaf.RAM())[0x2CC0:][:64]
	for i, b := range ring {
		if b != testcarts.ExchangeByte(0, 64+i) {
			t.Fatalf("the second ringful is % x", ring)
		}
	}
}

func TestUnpluggedConsolesPlayOnAlone(t *testing.T) {
	a, b := exchangers(t, oneOfEach)
	pair := ngpc.Link(a, b)
	run(t, pair, 50)
	pair.Unplug()
	for i, c := range []*ngpc.Console{a, b} {
		run(t, c, 20)
		before := testcarts.ReadExchange(must(c.RAM()))
		run(t, c, 20)
		after := testcarts.ReadExchange(must(c.RAM()))
		if after.Plugged || after.Frames != before.Frames+20 || after.Received != before.Received || after.Received == 0 || after.Wrong != 0 {
			t.Errorf("console %d went from %+v to %+v", i, before, after)
		}
	}
}

func TestEachConsoleOfAPairHasItsOwnPad(t *testing.T) {
	pair := mixedPair(t)
	run(t, pair, 2)
	run(t, pair, 1, emu.Pad{Buttons: emu.Up | emu.A}, emu.Pad{Buttons: emu.Start | emu.Right})
	run(t, pair, 1, emu.Pad{Buttons: emu.B}, emu.Pad{Buttons: emu.B, Vacant: true})
	ram := must(pair.RAM())
	if a, b := testcarts.ReadExchange(ram), testcarts.ReadExchange(ram[testcarts.RAMSize:]); a.Pads != 0x31 || b.Pads != 0x48 {
		t.Errorf("pads add up to %#x and %#x", a.Pads, b.Pads)
	}
}

func TestRollbackAndViewsNeverChangeTheGame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pads := func() []emu.Pad {
		return []emu.Pad{{Buttons: emu.Buttons(random.Uint32())}, {Buttons: emu.Buttons(random.Uint32())}}
	}
	straight, rolled := mixedPair(t), mixedPair(t)
	for frame := range 100 {
		state := must(rolled.Save(nil))
		run(t, rolled, random.IntN(4), pads()...)
		if frame%10 == 0 {
			rolled = mixedPair(t)
			rolled.Unplug()
		}
		if err := rolled.Restore(state); err != nil {
			t.Fatal(err)
		}
		rolled.Show(ngpc.View(random.IntN(3)))
		held := pads()
		must(rolled.Step(held, emu.Output(random.IntN(4))))
		run(t, straight, 1, held...)
		if must(rolled.Fingerprint()) != must(straight.Fingerprint()) {
			t.Fatalf("they differ at frame %d", frame)
		}
	}
}

func TestViews(t *testing.T) {
	pair := mixedPair(t)
	run(t, pair, 2)
	// Each cartridge's screen has its seed's low digit for red.
	red := [2]uint8{seeds[0] & 15 * 17, seeds[1] & 15 * 17}
	for view, want := range map[ngpc.View][]uint8{ngpc.First: red[:1], ngpc.Second: red[1:], ngpc.Both: red[:]} {
		pair.Show(view)
		frame := must(pair.Step(nil, emu.Picture|emu.Sound))
		var got []uint8
		for x := 80; x < frame.Picture.Rect.Dx(); x += 160 {
			got = append(got, frame.Picture.RGBAAt(x, 151).R)
		}
		samples := float64(len(frame.Sound)/2) - pair.Info().SampleRate/pair.Info().FrameRate
		if !slices.Equal(got, want) || frame.Aspect != float64(len(want))*160/152 || samples < -1 || samples > 1 {
			t.Errorf("view %d: reds %v, aspect %v, %d samples", view, got, frame.Aspect, len(frame.Sound))
		}
	}
}

func TestOneConsoleCrashingLeavesTheOtherRunning(t *testing.T) {
	good := start(t, testcarts.Exchange(testcarts.BIOS, 1), nil)
	pair := ngpc.Link(good, start(t, testcarts.Assemble("BAD", "db 0x1F"), nil))
	if _, err := pair.Step(nil, 0); !errors.Is(err, ngpc.ErrStopped) || !strings.HasPrefix(err.Error(), "player 2: ") {
		t.Fatal(err)
	}
	pair.Unplug()
	run(t, good, 5)
	if o := testcarts.ReadExchange(must(good.RAM())); o.Frames != 5 {
		t.Errorf("%+v", o)
	}
}

func TestTradeIsSavedAndEverySaveOnTheWayIsWhole(t *testing.T) {
	carts := [2][]byte{testcarts.Trader(0), testcarts.Trader(1)}
	pair := ngpc.Link(start(t, carts[0], nil), start(t, carts[1], nil))
	var saves [2][]byte
	var restarted [2]testcarts.TradeOutcome
	for range testcarts.TradeFrames {
		run(t, pair, 1)
		for i, cart := range carts {
			save := must(pair.Console(i).Battery())
			if bytes.Equal(save, saves[i]) {
				continue
			}
			c := start(t, cart, save)
			run(t, c, 2)
			o := testcarts.ReadTrade(must(c.RAM()))
			if !o.Loaded || o.Edition != i || !o.Traded && o.Value != testcarts.TraderValues[i] {
				t.Fatalf("console %d restarts as %+v", i, o)
			}
			saves[i], restarted[i] = save, o
		}
	}
	for i, o := range restarted {
		if !o.Traded || o.Value != testcarts.TraderValues[1-i] {
			t.Errorf("console %d ends as %+v", i, o)
		}
	}
}

func TestResetPairStartsAgainOverTheSameCable(t *testing.T) {
	pair := mixedPair(t)
	run(t, pair, 10)
	want := must(pair.RAM())
	if err := pair.Reset(); err != nil {
		t.Fatal(err)
	}
	if run(t, pair, 10); !bytes.Equal(must(pair.RAM()), want) {
		t.Errorf("the second time: %+v", testcarts.ReadExchange(must(pair.RAM())))
	}
}

func TestRollbackTakesBackASave(t *testing.T) {
	pair := ngpc.Link(start(t, testcarts.Trader(0), nil), start(t, testcarts.Trader(1), nil))
	var states, saves [][]byte
	for _, frames := range []int{0, 5, testcarts.TradeFrames} {
		run(t, pair, frames)
		states, saves = append(states, must(pair.Save(nil))), append(saves, must(pair.Console(1).Battery()))
	}
	if len(saves[0]) != 0 || bytes.Equal(saves[1], saves[2]) {
		t.Fatal("the game did not save twice")
	}
	for _, i := range []int{1, 0, 2} {
		if err := pair.Restore(states[i]); err != nil || !bytes.Equal(must(pair.Console(1).Battery()), saves[i]) {
			t.Errorf("state %d: error %v, or another's save", i, err)
		}
	}
}

func TestFramesAndRollbacksAllocateNothing(t *testing.T) {
	for _, pair := range []*ngpc.Pair{mixedPair(t), ngpc.Link(start(t, testcarts.Trader(0), nil), start(t, testcarts.Trader(1), nil))} {
		state := must(pair.Save(make([]byte, 0, 1<<17)))
		again := make([]byte, 0, 1<<17)
		play := func() {
			for range 40 {
				must(pair.Step(nil, emu.Picture|emu.Sound))
			}
			must(pair.Save(again))
			must(pair.Fingerprint())
			if err := pair.Restore(state); err != nil {
				t.Fatal(err)
			}
		}
		if n := testing.AllocsPerRun(2, play); n != 0 {
			t.Errorf("%v allocations", n)
		}
	}
}
