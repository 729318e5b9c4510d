package lobbycompat_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/lobbycompat"
)

// recorderROM returns a game that reads two pads at each VI and appends them to
// RDRAM. It is all boot code, which the console runs before any checksum.
func recorderROM() []byte {
	const (
		zero, temp, ram, si, vi, mi, cursor = 0, 8, 16, 17, 18, 19, 20
		beq, bne, addiu, andi, ori, lui     = 0x04, 0x05, 0x09, 0x0c, 0x0d, 0x0f
		lw, sw                              = 0x23, 0x2b

		block, history = 0x1000, 0x2000
	)
	rom := make([]byte, 0x40, 4096)
	order.PutUint32(rom, 0x80371240)
	copy(rom[0x20:], "PAD RECORDER")
	rom[0x3e] = 'E'

	op := func(code, to, from uint32, value int) {
		rom = order.AppendUint32(rom, code<<26|from<<21|to<<16|uint32(uint16(value)))
	}
	store := func(base uint32, offset int, value uint32) {
		op(lui, temp, zero, int(value>>16))
		op(ori, temp, temp, int(value&0xffff))
		op(sw, temp, base, offset)
	}
	branch := func(code uint32, target int) {
		op(code, zero, temp, (target-len(rom))/4-1)
		rom = order.AppendUint32(rom, 0) // the delay slot
	}
	spin := func(while, base uint32, offset, bits int) {
		again := len(rom)
		op(lw, temp, base, offset)
		op(andi, temp, temp, bits)
		branch(while, again)
	}
	transfer := func(direction int) {
		store(si, 0, block)
		store(si, direction, 0x1fc007c0)
		spin(bne, si, 0x18, 3)
	}

	op(lui, ram, zero, 0xa000)
	op(lui, si, zero, 0xa480)
	op(lui, vi, zero, 0xa440)
	op(lui, mi, zero, 0xa430)
	op(ori, cursor, ram, history)
	for i, word := range [16]uint32{0xff010401, 0xffffffff, 0xff010401, 0xffffffff, 0xfe000000, 15: 1} {
		store(ram, block+4*i, word)
	}
	transfer(0x10)       // the commands, to the PIF
	store(vi, 0x0c, 2)   // the line that interrupts
	store(vi, 0x18, 525) // lines in a frame

	frame := len(rom)
	spin(beq, mi, 0x08, 8)
	store(vi, 0x10, 0)
	transfer(0x04) // their answers, back
	for pad := range 2 {
		op(lw, temp, ram, block+8*pad+4)
		op(sw, temp, cursor, 4*pad)
	}
	op(addiu, cursor, cursor, 8)
	op(ori, temp, zero, 0)
	branch(beq, frame)
	return rom[:cap(rom)]
}

func buildPlayer(t testing.TB) string {
	t.Helper()
	library, _ := filepath.Glob("/usr/lib/*/libmupen64plus.so.2")
	_, noHeaders := os.Stat("/usr/include/mupen64plus")
	if _, noCompiler := exec.LookPath("gcc"); len(library) == 0 || noHeaders != nil || noCompiler != nil {
		t.Skip("needs Debian's gcc, libmupen64plus2 and libmupen64plus-dev")
	}
	player := filepath.Join(t.TempDir(), "player")
	if out, err := exec.Command("gcc", "-rdynamic", "-o", player, "testdata/player.c", library[0]).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return player
}

// startPlayer runs a real core in a frontend's seat, which reports after so many polls.
// Each of its frames takes longer by work.
func startPlayer(t testing.TB, player string, c *client, seat, polls int, work time.Duration) *testnet.Process {
	t.Helper()
	home := t.TempDir()
	rom := filepath.Join(home, "recorder.z64")
	if err := os.WriteFile(rom, recorderROM(), 0o600); err != nil {
		t.Fatal(err)
	}
	command := c.site.host.Command(player, rom, home, fmt.Sprint(c.port), fmt.Sprint(seat), fmt.Sprint(polls), fmt.Sprint(work.Microseconds()))
	command.Env = []string{"HOME=" + home, "SDL_VIDEODRIVER=dummy", "SDL_AUDIODRIVER=dummy"}
	return testnet.Start(t, command)
}

func TestARealCoreStartsWithoutPlayerOnesSaves(t *testing.T) {
	t.Parallel()
	const polls = 30
	player := buildPlayer(t)
	clients := begin(t, object{"room_name": "room"}, startSites(t, 2, lobbycompat.Config{})...)
	first := clients[0].core(0)
	together(t, []*core{first}, (*core).register)
	first.tcp.Close()
	if pads := startPlayer(t, player, clients[1], 1, polls, 0).Wait("read").Texts("pads"); pads[2*polls-1] == pads[1] {
		t.Errorf("the game never read player 2's presses: %v", pads)
	}
	clients[1].hears("starts without them")
}

func TestRealCoresReadTheSamePads(t *testing.T) {
	t.Parallel()
	playReal(t, testnet.New(t, 2), 150, 0) // past the second sync packet
}

// playReal has two real cores play, and returns what they read, which it has checked.
func playReal(t testing.TB, lan *testnet.Net, polls int, work time.Duration) (cores []*core, programs []*testnet.Process) {
	t.Helper()
	player := buildPlayer(t)
	sites, _ := startApart(t, lan, 2)
	for seat, c := range begin(t, object{"room_name": "room"}, sites...) {
		programs = append(programs, startPlayer(t, player, c, seat, polls, work))
	}
	for seat, p := range programs {
		c := &core{seat: seat}
		for i, text := range p.Wait("read").Texts("pads") {
			buttons, _ := strconv.ParseUint(text, 16, 32)
			c.read[i%2] = append(c.read[i%2], key{buttons: uint32(buttons)})
		}
		if cores = append(cores, c); c.polls() != polls {
			t.Errorf("player %d's game polled %d times, want %d", seat+1, c.polls(), polls)
		}
		for _, e := range p.Events("error") {
			t.Errorf("player %d's core logged %q", seat+1, e.Text("text"))
		}
	}
	wantSameInputs(t, cores...)
	return cores, programs
}

// BenchmarkDelay judges the second half of a match between two real cores: the median frames
// from a press to its own game's reading it, the slower core's speed, and the share of frames
// that came over half a frame late. Work is added to each frame, as on a slower machine.
func BenchmarkDelay(b *testing.B) {
	const polls, half, ms = 1200, 10 * time.Second, time.Millisecond
	for _, path := range []struct {
		trip time.Duration
		loss float64
		work time.Duration
	}{{0, 0, 0}, {50 * ms, 0, 0}, {100 * ms, 0, 0}, {100 * ms, 0.05, 0}, {100 * ms, 0.05, 6 * ms}, {100 * ms, 0.05, 11 * ms}} {
		b.Run(fmt.Sprintf("rtt=%v/loss=%v/work=%v", path.trip, path.loss, path.work), func(b *testing.B) {
			var delays [2][]int
			var slowest time.Duration
			var stutters int
			for b.Loop() {
				lan := testnet.New(b, 2)
				lan.SetRoundTrip(path.trip)
				lan.SetLoss(path.loss)
				cores, programs := playReal(b, lan, polls, path.work)
				for seat, p := range programs {
					read := p.Wait("read")
					slowest, stutters = max(slowest, read.At.Sub(p.Wait("halfway").At)), max(stutters, read.Int("stutters"))
					for count := polls / 2; count < polls; count += 8 {
						if at := slices.Index(cores[seat].read[seat], key{buttons: pressOf(seat, count)}); at >= 0 {
							delays[seat] = append(delays[seat], at-count)
						}
					}
				}
			}
			for seat, own := range delays {
				slices.Sort(own)
				b.ReportMetric(float64(own[len(own)/2]), fmt.Sprintf("player%d-frames", seat+1))
			}
			b.ReportMetric(float64(slices.Max(slices.Concat(delays[:]...))), "most-frames")
			b.ReportMetric(half.Seconds()/slowest.Seconds(), "speed")
			b.ReportMetric(100*float64(stutters)/(polls/2), "stutter-%")
		})
	}
}
