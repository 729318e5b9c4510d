package measure

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

const (
	// settling lets the players' clocks find each other before anything is judged.
	settling = 2 * time.Second
	// patience is how long a match gets to begin, or to finish a span.
	patience = 30 * time.Second
)

// match is one game of the stopwatch core, with a machine for each player.
type match struct {
	b          testing.TB
	net        *testnet.Net
	core, game string
	length     time.Duration // the most that will be judged
	players    []*player
}

type player struct {
	*testnet.Process
	port int
	laps string // the path of the file that its core writes
}

// product starts all the players of a match. The first is the host.
type product func(m *match, players int)

func newMatch(b testing.TB, c cell, length time.Duration) *match {
	m := &match{b: b, net: testnet.New(b, c.players), length: length}
	m.net.SetRoundTrip(c.trip)
	m.game = m.write("game.lap", "lap")
	m.core = buildCore(b, "stopwatch")
	return m
}

// buildCore compiles one of the cores in testdata, with some more of gcc's arguments.
func buildCore(b testing.TB, name string, args ...string) string {
	path := filepath.Join(b.TempDir(), name+"_libretro.so")
	args = append([]string{"-O2", "-shared", "-fPIC", "-o", path, "testdata/" + name + ".c"}, args...)
	if out, err := exec.Command("gcc", args...).CombinedOutput(); err != nil {
		b.Skipf("the %s core needs gcc and Debian's retroarch-dev: %v: %s", name, err, out)
	}
	return path
}

// startMatch returns once everybody plays, and has settled to the cell's network.
func startMatch(b testing.TB, start product, c cell, length time.Duration) *match {
	m := newMatch(b, c, length)
	start(m, c.players)
	m.await(func(tracks []track) error {
		if !together(tracks, span{now() - time.Second/2, now()}) {
			return fmt.Errorf("%w: not everybody is playing", errEarly)
		}
		return nil
	})
	m.net.SetLoss(c.link.loss)
	m.net.SetJitter(c.link.jitter)
	time.Sleep(settling)
	return m
}

// write makes a file in a folder of its own.
func (m *match) write(name, content string) string {
	path := filepath.Join(m.b.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		m.b.Fatal(err)
	}
	return path
}

// add starts the next player. Its laps stay in memory, where no disk can hold up a frame.
func (m *match) add(cmd *exec.Cmd) *player {
	fd, err := unix.MemfdCreate("laps", unix.MFD_CLOEXEC)
	if err != nil {
		m.b.Fatal(err)
	}
	m.b.Cleanup(func() { _ = unix.Close(fd) })
	p := &player{port: len(m.players), laps: fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd)}
	// A killed player leaves its temporary files behind.
	cmd.Env = append(cmd.Environ(), "STOPWATCH="+p.laps, "TMPDIR="+m.b.TempDir())
	p.Process = testnet.Start(m.b, cmd)
	m.players = append(m.players, p)
	return p
}

// nullmodem is the built program, with the host's flags.
func nullmodem(hostFlags ...string) product {
	return func(m *match, players int) {
		for i := range players {
			args := []string{"join", "den"}
			if i == 0 {
				args = append([]string{"host", "--room", "den", "--players", strconv.Itoa(players)}, hostFlags...)
			}
			inputs := m.write("inputs", script(i, m.length+2*patience))
			m.add(m.net.Host(i).NullmodemCommand(append(args, m.game, "--core", m.core, "--inputs", inputs)...))
		}
		for _, p := range m.players {
			p.port = p.Wait("start").Int("seat")
		}
	}
}

// await calls judge with the players' tracks until it is no longer too early.
func (m *match) await(judge func([]track) error) {
	m.b.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(200 * time.Millisecond) {
		var tracks []track
		for _, p := range m.players {
			laps, err := parseLaps(read(m.b, p.laps))
			if err != nil {
				m.b.Fatal(err)
			}
			tracks = append(tracks, newTrack(p.port, laps))
		}
		if err := judge(tracks); err == nil {
			return
		} else if !errors.Is(err, errEarly) || time.Now().After(deadline) {
			m.b.Fatal(err)
		}
	}
}

// judge is await for one that gives figures.
func (m *match) judge(s span, judge func([]track, span) (figures, error)) (f figures) {
	m.b.Helper()
	m.await(func(tracks []track) (err error) {
		f, err = judge(tracks, s)
		return err
	})
	return f
}

// play lets the match run for its length, and returns that span and what it cost.
func (m *match) play() (span, figures) {
	var families []family
	for _, p := range m.players {
		families = append(families, familyOf(p.Pid()))
	}
	everybody, harness := slices.Concat(families...), family{os.Getpid()}
	sent := make([]int64, len(m.players))
	for i := range sent {
		sent[i] = -m.net.Sent(i)
	}
	from, cpu, switching := now(), -everybody.cpu(m.b), -harness.cpu(m.b)
	time.Sleep(m.length)
	s, cpu, switching := span{from, now()}, cpu+everybody.cpu(m.b), switching+harness.cpu(m.b)
	var total int64
	for i := range sent {
		sent[i] += m.net.Sent(i)
		total += sent[i]
	}
	var megabytes float64
	for _, f := range families {
		megabytes += f.megabytes(m.b)
	}
	seconds, players := (s.to - s.from).Seconds(), float64(len(m.players))
	return s, figures{
		"kB/s":      float64(total) / 1000 / seconds / players,
		"host-kB/s": float64(sent[0]) / 1000 / seconds,
		"cpu-%":     100 * cpu.Seconds() / seconds / players,
		"load-%":    100 * (cpu + switching).Seconds() / seconds / float64(runtime.NumCPU()),
		"MB":        megabytes / players,
	}
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
