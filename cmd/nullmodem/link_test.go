package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// cableFrames leaves two consoles that keep their own time room to drift apart.
const cableFrames = testcarts.ExchangeFrames * 3 / 2

// linkFile writes a file into a folder of its own.
func linkFile(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func linkRead(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// handheldPlayer is a machine with a cartridge, and the program that last ran there.
type handheldPlayer struct {
	*testnet.Process
	t             testing.TB
	host          *testnet.Host
	cart, ramPath string
}

type handheldPlayers [2]*handheldPlayer

func newHandhelds(t testing.TB, lan *testnet.Net, first, second []byte) (players handheldPlayers) {
	for i, cart := range [][]byte{first, second} {
		p := &handheldPlayer{t: t, cart: linkFile(t, fmt.Sprintf("edition%d.ngc", i), cart), ramPath: filepath.Join(t.TempDir(), "ram")}
		if players[i] = p; lan != nil {
			p.host = lan.Host(i)
		} else {
			p.host = testnet.Loopback(t)
		}
	}
	return players
}

func newExchangers(t testing.TB, lan *testnet.Net) handheldPlayers {
	return newHandhelds(t, lan, testcarts.Exchange(testcarts.BIOS, 0x11), testcarts.Exchange(testcarts.Own, 0x77))
}

func newTraders(t testing.TB, lan *testnet.Net) handheldPlayers {
	return newHandhelds(t, lan, testcarts.Trader(0), testcarts.Trader(1))
}

func (p *handheldPlayer) start(frames int, args ...string) *handheldPlayer {
	p.Process = p.host.Nullmodem(append(args, "--frames", strconv.Itoa(frames), "--dump-ram", p.ramPath)...)
	return p
}

// ram waits for the program to end well, and returns the work RAM.
func (p *handheldPlayer) ram() []byte {
	p.t.Helper()
	if status := p.ExitStatus(); status != 0 {
		p.t.Fatalf("exit status %d: %s", status, p.Stderr())
	}
	return linkRead(p.t, p.ramPath)
}

func (p *handheldPlayer) fingerprint() string { return p.Wait("done").Text("fingerprint") }

func (p *handheldPlayer) awaitWarning(words string) {
	p.t.Helper()
	p.WaitFor("warning", func(e testnet.Event) bool { return strings.Contains(e.Text("text"), words) })
}

// shelves lets each find the other's cartridge.
func (both handheldPlayers) shelves() []string {
	return []string{"--games", filepath.Dir(both[0].cart), "--games", filepath.Dir(both[1].cart)}
}

// link starts a room of the two. flags has those of both, then of each, if any.
func (both handheldPlayers) link(frames int, flags ...[]string) handheldPlayers {
	flags = append(flags, nil, nil, nil)
	both[0].start(frames, slices.Concat([]string{"host", both[0].cart, "--timeout", "1m"}, flags[0], flags[1])...)
	invite := both[0].Wait("joined").Text("invite")
	both[1].start(frames, slices.Concat([]string{"join", invite, both[1].cart}, flags[0], flags[2])...)
	return both
}

// sideBySide runs both cartridges on a machine of their own.
func (both handheldPlayers) sideBySide(frames int, flags ...string) *handheldPlayer {
	t := both[0].t
	p := &handheldPlayer{t: t, host: testnet.Loopback(t), ramPath: filepath.Join(t.TempDir(), "ram")}
	return p.start(frames, append([]string{"run", both[0].cart, both[1].cart}, flags...)...)
}

func wantExchanged(t *testing.T, name string, rams ...[]byte) {
	t.Helper()
	for i, ram := range rams {
		if o := testcarts.ReadExchange(ram); len(ram) != testcarts.RAMSize || !o.Done() || o.PeerSeed != []byte{0x77, 0x11}[i] {
			t.Errorf("%s: console %d has %d bytes of RAM and got to %+v", name, i, len(ram), o)
		}
	}
}

func wantPictureWidth(t *testing.T, path string, width int) {
	t.Helper()
	if c, err := png.DecodeConfig(bytes.NewReader(linkRead(t, path))); err != nil || c.Width != width || c.Height != 152 {
		t.Errorf("the screenshot is %dx%d (%v), want %dx152", c.Width, c.Height, err, width)
	}
}

// changingPads returns a flag for a file of inputs that change ten times a second.
func changingPads(t testing.TB, seed uint64, frames int) []string {
	var lines []byte
	random := rand.New(rand.NewPCG(seed, 0))
	for frame := 0; frame < frames; frame += 6 {
		lines = fmt.Appendln(lines, frame, frame+5, []string{"up", "down", "left", "right", "a", "b"}[random.IntN(6)])
	}
	return []string{"--inputs", linkFile(t, "inputs", lines)}
}

// runAtOnce runs subtests at once. They mostly wait for their consoles' clocks, so more
// can run than t.Parallel allows.
func runAtOnce(t *testing.T, tests map[string]func(*testing.T)) {
	var group sync.WaitGroup
	for name, test := range tests {
		group.Go(func() { t.Run(name, test) })
	}
	group.Wait()
}

func TestLinkedHandhelds(t *testing.T) {
	t.Parallel()
	runAtOnce(t, map[string]func(*testing.T){
		"HandheldsExchangeOverTheNetwork":     handheldsExchangeOverTheNetwork,
		"ACableOutlastsAShortOutage":          aCableOutlastsAShortOutage,
		"MirrorFarApartIsAsOnOneMachine":      mirrorFarApartIsAsOnOneMachine,
		"AMirroredPlayerWhoWasDroppedPlaysOn": aMirroredPlayerWhoWasDroppedPlaysOn,
		"AMirrorIsWatchedFromItsStartOnly":    aMirrorIsWatchedFromItsStartOnly,
	})
}

func TestLinkedSaves(t *testing.T) {
	t.Parallel()
	runAtOnce(t, map[string]func(*testing.T){
		"AMirrorStoppedAfterATradeKeepsIt":               aMirrorStoppedAfterATradeKeepsIt,
		"ATradeOutlastsARestart":                         aTradeOutlastsARestart,
		"MirrorStartsFromEachOwnersLargeSaveAndLanguage": mirrorStartsFromEachOwnersLargeSaveAndLanguage,
		"AKillOrPartitionLeavesEachAWholeSave":           aKillOrPartitionLeavesEachAWholeSave,
	})
}

func TestTwoHandheldsSideBySideAndTheirReplay(t *testing.T) {
	t.Parallel()
	both := newExchangers(t, nil)
	shot, film := filepath.Join(t.TempDir(), "last.png"), filepath.Join(t.TempDir(), "film.nmrec")
	p := both.sideBySide(testcarts.ExchangeFrames, "--screenshot", shot, "--record", film,
		"--inputs", linkFile(t, "first", []byte("10 19 a")), "--inputs", linkFile(t, "second", []byte("10 12 up")))
	ram, want := p.ram(), p.fingerprint()
	wantExchanged(t, "run", ram[:testcarts.RAMSize], ram[testcarts.RAMSize:])
	if a, b := testcarts.ReadExchange(ram).Pads, testcarts.ReadExchange(ram[testcarts.RAMSize:]).Pads; a != 10*0x10 || b != 3*0x01 {
		t.Errorf("the pads sum to %#x and %#x", a, b)
	}
	wantPictureWidth(t, shot, 320)
	if p.start(testcarts.ExchangeFrames, "replay", film, both[1].cart, both[0].cart); !bytes.Equal(p.ram(), ram) || p.fingerprint() != want {
		t.Error("the replay ends otherwise")
	}
}

func handheldsExchangeOverTheNetwork(t *testing.T) {
	webRTC := []string{"--listen", "/ip4/127.0.0.1/udp/0/webrtc-direct"}
	shot := filepath.Join(t.TempDir(), "last.png")
	mirror, cable, channel, lacking := newExchangers(t, nil), newExchangers(t, nil), newExchangers(t, nil), newExchangers(t, nil)
	cable.link(cableFrames, append(cable.shelves(), "--link", "cable"))
	channel.link(cableFrames, webRTC, []string{"--link", "cable"})
	lacking.link(cableFrames, nil, lacking.shelves())
	mirror.link(testcarts.ExchangeFrames, mirror.shelves(), []string{"--screenshot", shot})
	for name, both := range map[string]handheldPlayers{"mirror": mirror, "cable": cable, "webrtc": channel, "lacking": lacking} {
		wantExchanged(t, name, both[0].ram(), both[1].ram())
		if mirrored := both[0].fingerprint() == both[1].fingerprint(); mirrored != (name == "mirror") {
			t.Errorf("%s: whether both machines ran both consoles is %t", name, mirrored)
		}
	}
	wantPictureWidth(t, shot, 160)
	lacking[0].awaitWarning(`does not have your cartridge, "edition0"`)
	lacking[1].awaitWarning(`you do not have the game "edition0"`)
	for _, addr := range channel[0].Wait("ready").Texts("addrs") {
		if !strings.Contains(addr, "webrtc-direct") {
			t.Errorf("the node also listens on %s", addr)
		}
	}
}

func aCableOutlastsAShortOutage(t *testing.T) {
	lan := testnet.New(t, 2)
	both := newExchangers(t, lan).link(cableFrames+300, []string{"--link", "cable"})
	both[0].Wait("start")
	both[1].Wait("start")
	lan.Cut(0)
	time.Sleep(2500 * time.Millisecond) // long enough for the nodes to give up their connection
	lan.Heal()
	wantExchanged(t, "outage", both[0].ram(), both[1].ram())
}

// mirrorFarApart plays at 134 ms with 5% loss, and wants what one machine computes.
// It returns each console's RAM and the lower of the two speeds.
func mirrorFarApart(t testing.TB, frames int, first, second []byte) (rams [2][]byte, speed float64) {
	lan := testnet.New(t, 2)
	lan.SetRoundTrip(134 * time.Millisecond)
	lan.SetLoss(0.05)
	both := newHandhelds(t, lan, first, second)
	pads := [2][]string{changingPads(t, 1, frames), changingPads(t, 2, frames)}
	local := both.sideBySide(frames, append(pads[0], pads[1]...)...)
	want := local.ram()
	film := filepath.Join(t.TempDir(), "film.nmrec")
	both.link(frames, both.shelves(), pads[0], append(pads[1], "--record", film))
	speed = 2
	for i, p := range both {
		done := p.Wait("done")
		if rams[i] = p.ram(); !bytes.Equal(rams[i], want[i*testcarts.RAMSize:][:testcarts.RAMSize]) || p.fingerprint() != local.fingerprint() {
			t.Errorf("console %d ends otherwise than on one machine", i)
		}
		if done.Int("rollbacks") == 0 {
			t.Errorf("player %d never rolled back", i)
		}
		t.Logf("player %d: %v", i, done.Fields)
		speed = min(speed, float64(frames)/(6_144_000.0/(515*199))/done.Float("seconds"))
	}
	if local.start(frames, append([]string{"replay", film}, both.shelves()...)...); !bytes.Equal(local.ram(), want) {
		t.Error("the mirror's recording ends otherwise")
	}
	return rams, speed
}

func mirrorFarApartIsAsOnOneMachine(t *testing.T) {
	rams, _ := mirrorFarApart(t, testcarts.ExchangeFrames, testcarts.Exchange(testcarts.BIOS, 0x11), testcarts.Exchange(testcarts.Own, 0x77))
	wantExchanged(t, "far apart", rams[:]...)
}

func BenchmarkMirroredProbe(b *testing.B) {
	probe, err := os.ReadFile(filepath.Join(os.Getenv("NULLMODEM_NGPC_CARTS"), "link_probe.ngc"))
	if err != nil {
		b.Skip("fetched cartridge: set NULLMODEM_NGPC_CARTS to a folder that holds link_probe.ngc")
	}
	for b.Loop() {
		rams, speed := mirrorFarApart(b, 1800, probe, probe)
		b.ReportMetric(speed, "speed")
		b.ReportMetric(float64(binary.LittleEndian.Uint16(rams[0][0x0C:])), "received")
	}
}

// restart switches a player's cartridge on alone, and returns what it finds in its save.
func (p *handheldPlayer) restart() testcarts.TradeOutcome {
	return testcarts.ReadTrade(p.start(4, "run", p.cart).ram())
}

func wantTraded(t *testing.T, name string, edition int, o testcarts.TradeOutcome) {
	t.Helper()
	if !o.Loaded || o.Damaged || !o.Traded || o.Edition != edition || o.Value != testcarts.TraderValues[1-edition] {
		t.Errorf("%s: after a restart, edition %d holds %+v", name, edition, o)
	}
}

func aTradeOutlastsARestart(t *testing.T) {
	const frames = 2 * testcarts.TradeFrames
	mirror, cable := newTraders(t, nil), newTraders(t, nil)
	mirror.link(frames, mirror.shelves())
	cable.link(frames, []string{"--link", "cable"})
	local := mirror.sideBySide(frames)
	local.ram()
	for edition := range 2 {
		for name, both := range map[string]handheldPlayers{"mirror": mirror, "cable": cable} {
			both[edition].ram()
			wantTraded(t, name, edition, both[edition].restart())
			if saves, _ := filepath.Glob(filepath.Join(both[edition].host.Home(), "saves", "*")); len(saves) != 1 {
				t.Errorf("%s: player %d keeps %q", name, edition, saves)
			}
		}
		local.cart = mirror[edition].cart
		wantTraded(t, "run", edition, local.restart())
	}
}

func aMirrorStoppedAfterATradeKeepsIt(t *testing.T) {
	// The friend leaves soon after the trade's save point, and the host plays on.
	both := newTraders(t, nil)
	both[0].start(1<<20, append(both.shelves(), "host", both[0].cart, "--timeout", "1m")...)
	both[1].start(240, append(both.shelves(), "join", both[0].Wait("joined").Text("invite"), both[1].cart)...)
	both[0].awaitWarning("the cable is unplugged")
	both[0].Signal(os.Interrupt)
	if status := both[0].ExitStatus(); status != 0 {
		t.Fatalf("exit status %d: %s", status, both[0].Stderr())
	}
	wantTraded(t, "stopped", 0, both[0].restart())
}

func mirrorStartsFromEachOwnersLargeSaveAndLanguage(t *testing.T) {
	// Twelve records of noise, in flash that the game does not use, outgrow a log entry.
	const records, size = 12, 32 << 10
	save := binary.LittleEndian.AppendUint32([]byte{0x53, 0, records, 0}, 8+records*(8+size))
	for i := range uint32(records) {
		save = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(save, 0x210000+i*size), size)
		save = append(save, make([]byte, size)...)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(save[len(save)-size:])
	}
	both := newTraders(t, nil)
	if err := os.WriteFile(strings.TrimSuffix(both[1].cart, "ngc")+"flash", save, 0o600); err != nil {
		t.Fatal(err)
	}
	both.link(testcarts.TradeFrames, both.shelves(), nil, []string{"--language", "Japanese"})
	const language = 0x6F87 - 0x4000
	if a, b := both[0].ram()[language], both[1].ram()[language]; a != 1 || b != 0 || both[0].fingerprint() != both[1].fingerprint() {
		t.Errorf("the languages are %d and %d, and the fingerprints %s and %s", a, b, both[0].fingerprint(), both[1].fingerprint())
	}
	saves, _ := filepath.Glob(filepath.Join(both[1].host.Home(), "saves", "*.flash"))
	if len(saves) != 1 || !bytes.Contains(linkRead(t, saves[0]), save[len(save)-size:]) {
		t.Errorf("the guest's saves, %q, have lost what it began with", saves)
	}
}

func aKillOrPartitionLeavesEachAWholeSave(t *testing.T) {
	// The trade is in flash after some 35 frames, and on disk after 120.
	stages := []time.Duration{0, 600 * time.Millisecond, 2100 * time.Millisecond}
	if testing.Short() {
		stages = stages[1:2]
	}
	tests := map[string]func(*testing.T){}
	for _, link := range []string{"mirror", "cable"} {
		for i, stage := range stages {
			for kind, victim := range map[string]int{"kill": i % 2, "partition": -1} {
				tests[fmt.Sprint(link, " ", kind, " after ", stage)] = func(t *testing.T) { interruptTrade(t, link, stage, victim) }
			}
		}
	}
	runAtOnce(t, tests)
}

// interruptTrade kills a player some time into a trade, or with none cuts the network.
func interruptTrade(t *testing.T, link string, after time.Duration, victim int) {
	const frames = 600
	lan := testnet.New(t, 2)
	both := newTraders(t, lan)
	for _, p := range both {
		p.start(testcarts.TradeFrames, "run", p.cart).ram() // each has a save to lose
	}
	both.link(frames, append(both.shelves(), "--link", link, "--timeout", "3s"))
	both[0].Wait("start")
	both[1].Wait("start")
	time.Sleep(after) // any moment must do: this only spreads them over the trade
	if victim >= 0 {
		both[victim].Kill()
	} else {
		lan.Cut(0)
		both[0].awaitWarning("the cable is unplugged")
		both[1].awaitWarning("the cable is unplugged")
		lan.Heal() // meeting again must not replace either console
	}
	for edition, p := range both {
		if edition != victim {
			p.awaitWarning("the cable is unplugged")
			if p.ram(); p.Wait("done").Int("frames") != frames {
				t.Errorf("a survivor ended with %v", p.Wait("done").Fields)
			}
		}
		if got := p.restart(); got.Traded {
			wantTraded(t, link, edition, got)
		} else if !got.Loaded || got.Damaged || got.Edition != edition || got.Value != testcarts.TraderValues[edition] {
			t.Errorf("edition %d holds %+v", edition, got)
		}
	}
}

func aMirroredPlayerWhoWasDroppedPlaysOn(t *testing.T) {
	const frames = 420
	lan := testnet.New(t, 2)
	both := newExchangers(t, lan)
	both.link(frames, append(both.shelves(), "--timeout", "3s"))
	both[0].Wait("start")
	both[1].Wait("start")
	freeze := func(signal string) { lan.Host(1).Run("", "sh", "-c", fmt.Sprint("kill ", signal, " ", both[1].Pid())) }
	freeze("-STOP")
	both[0].awaitWarning("the cable is unplugged")
	freeze("-CONT")
	for i, p := range both {
		if o := testcarts.ReadExchange(p.ram()); o.Plugged || o.Wrong > 0 || o.Frames < frames-1 {
			t.Errorf("console %d got to %+v", i, o)
		}
	}
}

func aMirrorIsWatchedFromItsStartOnly(t *testing.T) {
	both, watchers := newExchangers(t, nil), newExchangers(t, nil)
	const frames = 120
	both[0].start(1<<20, append(both.shelves(), "host", both[0].cart, "--timeout", "1m")...)
	join := append(both.shelves(), "join", both[0].Wait("joined").Text("invite"))
	watchers[0].start(frames, append(slices.Clone(join), "--watch")...).Wait("joined")
	both[1].start(frames, append(slices.Clone(join), both[1].cart)...)
	if ram := watchers[0].ram(); len(ram) != 2*testcarts.RAMSize || watchers[0].fingerprint() != both[1].fingerprint() {
		t.Errorf("the watcher saw %d bytes of RAM, or another game", len(ram))
	}
	both[0].awaitWarning("the cable is unplugged")
	if late := watchers[1].start(frames, append(join, "--watch")...); late.ExitStatus() != 1 || !strings.Contains(late.Stderr(), "once they run") {
		t.Errorf("a latecomer is told %q", late.Stderr())
	}
}

func TestLinkMistakesNameTheirCause(t *testing.T) {
	t.Parallel()
	good := linkFile(t, "good.ngc", testcarts.Trader(0))
	for want, args := range map[string][]string{
		"not a Neo Geo Pocket cartridge": {"run", good, linkFile(t, "noise.ngc", make([]byte, 4096))},
		"only those can be linked":       {"run", good, "paddles"},
		"player 2's crash":               {"run", good, linkFile(t, "crash.ngc", testcarts.Assemble("CRASH", "db 0x1F"))},
		"not mirror, cable or off":       {"host", good, "--link", "wire"},
		"has no link port":               {"host", "paddles", "--link", "cable"},
		"is no cable port":               {"cable", "den", "--port", "7788"},
	} {
		if p := testnet.Loopback(t).Nullmodem(args...); p.ExitStatus() == 0 || !strings.Contains(p.Stderr(), want) {
			t.Errorf("%q says %q, want %q", args, p.Stderr(), want)
		}
	}
}
