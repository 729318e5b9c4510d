package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

func TestBadCommandLines(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing.nes")
	for _, c := range []struct {
		args   []string
		status int
		words  []string
	}{
		{[]string{"join"}, 2, []string{"arg", "--help"}},
		{[]string{"host", "--frobnicate"}, 2, []string{"frobnicate"}},
		{[]string{"host", "--delay", "9-3"}, 2, []string{"9-3"}},
		{[]string{"host", "--players", "17"}, 2, []string{"17", "1-16"}},
		{[]string{"host", "--players", "3", "--seats", "2"}, 2, []string{"--players 3", "--seats 2"}},
		{[]string{"host", "--listen", "44900"}, 2, []string{"multiaddr"}},
		{[]string{"host", "--option", "fast"}, 2, []string{"KEY=VALUE"}},
		{[]string{"host", "--players", "5"}, 1, []string{"paddles", "4"}},
		{[]string{"host", "--name", strings.Repeat("x", 129)}, 1, []string{"128 bytes"}},
		{[]string{"host", missing}, 1, []string{"missing.nes"}},
		{[]string{"host", write(t, "empty.nes", "")}, 1, []string{"empty"}},
		{[]string{"run", write(t, "game.xyz", "text")}, 1, []string{"core", "xyz"}},
		{[]string{"run", write(t, "game.nes", "text"), "--core", write(t, "core.so", "text")}, 1, []string{"core.so"}},
		{[]string{"run", "--inputs", write(t, "in.txt", "1 2 a\n3 4 jump\n")}, 1, []string{"line 2", "jump"}},
		{[]string{"run", "--frames", "1", "--screenshot", filepath.Join(missing, "a.png")}, 1, []string{"a.png"}},
		{[]string{"host", "--record", write(t, "thesis.txt", "text")}, 1, []string{"will not record over", "thesis.txt"}},
		{[]string{"host", "--record", t.TempDir()}, 1, []string{"is a folder"}},
		{[]string{"join", "den", "--games", missing}, 1, []string{"--games", "missing.nes"}},
		{[]string{"run", "--option", "a=b"}, 1, []string{"no options"}},
		{[]string{"replay", write(t, "a.nmrec", "text")}, 1, []string{"not a nullmodem recording"}},
		{[]string{"replay", write(t, "a.nmrec", "nullmodem recording 9\n")}, 1, []string{"format 9", "up to 2"}},
		{[]string{"join", "den", "--wait", "1s"}, 1, []string{`"den"`}},
	} {
		t.Run(strings.Join(c.words, " "), func(t *testing.T) { fails(t, testnet.Loopback(t).Nullmodem(c.args...), c.status, c.words...) })
	}
}

func TestRefusals(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"another game or core": anotherGameOrCore,
		"a room by its tag":    roomByItsTag,
		"a port in use":        portInUse,
		"a core that dies":     coreThatDies,
	})
}

func anotherGameOrCore(t *testing.T) {
	gambatte, mgba := testgames.Core(t, "gambatte"), testgames.Core(t, "mgba")
	game, other, lan := testgames.GB(t), testgames.GBA(t), testnet.New(t, 2)
	host := lan.Host(0).Nullmodem("host", game, "--core", gambatte, "--room", "den")
	host.Wait("joined")
	hash := lan.Host(1).Nullmodem("rooms", "--wait", "1m", "--home", t.TempDir()).Wait("room").Text("hash")[:12]
	fails(t, lan.Host(1).Nullmodem("join", "den", other), 1, hash, "yours is")
	fails(t, lan.Host(1).Nullmodem("join", "den", "paddles"), 1, hash, "paddles")
	fails(t, lan.Host(1).Nullmodem("join", "den"), 1, hash, "--games")
	fails(t, lan.Host(1).Nullmodem("join", "den", game, "--core", mgba), 1, "Gambatte", "mGBA")
	if joined := host.Events("member"); len(joined) > 0 {
		t.Errorf("a node that could not play got into the room: %v", joined[0].Fields)
	}
}

func roomByItsTag(t *testing.T) {
	lan := testnet.New(t, 3)
	lan.Host(0).Nullmodem("host", "--room", "den", "--frames", "60").Wait("joined")
	lan.Host(1).Nullmodem("host", "--room", "DEN", "--frames", "60").WaitFor("warning", func(e testnet.Event) bool {
		return strings.Contains(e.Text("text"), `nullmodem join "den@`)
	})
	rooms := lan.Host(2).Nullmodem("rooms", "--wait", "1m", "--home", t.TempDir())
	first := rooms.Wait("room").Text("tag")
	second := rooms.WaitFor("room", func(e testnet.Event) bool { return e.Text("tag") != first }).Text("tag")
	agree(t, lan.Host(2).Nullmodem("join", second, "--frames", "60"))
}

func portInUse(t *testing.T) {
	host := testnet.New(t, 1).Host(0)
	host.Nullmodem("host").Wait("ready")
	fails(t, host.Nullmodem("host", "--listen", "/ip4/0.0.0.0/tcp/44900"), 1, "44900", "in use")
	host.Nullmodem("host").Wait("joined") // with no port named, any will do
}

func coreThatDies(t *testing.T) {
	testgames.Core(t, "nestopia")
	game, lan := testgames.NES(t), testnet.New(t, 2)
	host := lan.Host(0).Nullmodem("host", game, "--room", "den", "--frames", "420")
	friend := lan.Host(1).Nullmodem("join", "den", game, "--frames", "420")
	host.Wait("delay")
	friend.Wait("delay")
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", host.Pid()))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // its thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			if core, err := os.FindProcess(pid); err != nil || core.Kill() != nil {
				t.Fatalf("cannot end the core's process %s", child)
			}
		}
	}
	fails(t, host, 1, "Nestopia")
	friend.WaitFor("seat", seatEvent(0, false))
	agree(t, friend)
}
