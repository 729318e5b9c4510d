package endtoend

import (
	"bytes"
	"encoding/binary"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

func TestACoresOwnLink(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"three consoles, a forwarder and loss": threeLinkedConsoles,
		"refusals":                             refusedLinks,
		"a room that splits":                   linkAfterASplit,
	})
}

// roomOverAForwarder returns a LAN on which host 2 reaches host 0 only through host 1.
func roomOverAForwarder(t *testing.T) *testnet.Net {
	lan := testnet.New(t, 3)
	lan.SetRoundTrip(10 * time.Millisecond)
	lan.SetLoss(0.02)
	lan.Break(0, 2)
	return lan
}

func awaitLink(p *testnet.Process, name string, linked bool) {
	p.WaitFor("link", func(e testnet.Event) bool { return e.Text("name") == name && e.Bool("linked") == linked })
}

// saveOf waits for a process to end, and returns the test core's counts of packets by sender.
func saveOf(t *testing.T, p *testnet.Process, host *testnet.Host) (counts [8]uint32) {
	t.Helper()
	path := p.Wait("saved").Text("path")
	if _, err := binary.Decode(read(t, path), binary.LittleEndian, &counts); err != nil || !strings.HasPrefix(path, host.Home()) || strings.Contains(path, "matches") {
		t.Errorf("%s is not the player's own save: %v", path, err)
	}
	if status := p.ExitStatus(); status != 0 {
		t.Errorf("exit status %d: %s", status, p.Stderr())
	}
	return counts
}

// threeLinkedConsoles has a latecomer with another cartridge, which waits in the middle of each
// frame for an answer from the host, through a forwarder. Then the host leaves.
func threeLinkedConsoles(t *testing.T) {
	lan, core, dir := roomOverAForwarder(t), testgames.NetpacketCore(t), t.TempDir()
	start := func(host int, name string, args ...string) *testnet.Process {
		return lan.Host(host).Nullmodem(append(args, "--core", core, "--name", name, "--dump-ram", filepath.Join(dir, name))...)
	}
	game := write(t, "red.net", "greet")
	ann := start(0, "ann", "host", game, "--link", "cable", "--seats", "3", "--timeout", "1m")
	bob := start(1, "bob", "join", ann.Wait("joined").Text("invite"), game)
	awaitLink(bob, "ann", true)
	cat := start(2, "cat", "join", bob.Wait("joined").Text("invite"), write(t, "blue.net", "block"))
	awaitLink(cat, "ann", true)

	// A save reaches the disk twice a second while it changes.
	hasHeard := func(host, client int, times uint32) uint32 {
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
			saves, _ := filepath.Glob(filepath.Join(lan.Host(host).Home(), "saves", "*.srm"))
			for _, path := range saves {
				if got := binary.LittleEndian.Uint32(read(t, path)[4*client:]); got >= times {
					return got
				}
			}
		}
		t.Fatalf("host %d never heard %d packets from client %d", host, times, client)
		return 0
	}
	hasHeard(2, 0, 60)
	hasHeard(2, 1, 60)
	ann.Signal(os.Interrupt)
	awaitLink(cat, "bob", true)
	// The last of ann's packets also count as client 0's, but bob was client 1 itself until now.
	hasHeard(2, 0, hasHeard(2, 0, 0)+30)
	hasHeard(1, 1, 2)
	cat.Signal(os.Interrupt)
	awaitLink(bob, "cat", false)
	bob.Signal(os.Interrupt)

	for host, want := range []struct {
		p    *testnet.Process
		name string
		log  string
	}{
		{ann, "ann", `start0 connected1 connected2 (stop0 )?errors=0 polls=\d+ pongs=0`},
		{bob, "bob", `start1 hello0 stop1 start0 connected1 (disconnected1 )?(stop0 )?errors=0 polls=\d+ pongs=0`},
		{cat, "cat", `start2 hello0 stop2 start1 hello0 (stop1 )?errors=0 polls=\d+ pongs=[1-9]\d*`},
	} {
		counts := saveOf(t, want.p, lan.Host(host))
		ram := bytes.TrimRight(read(t, filepath.Join(dir, want.name)), "\x00")
		if !regexp.MustCompile("^" + want.log + ` large=\d+ reliable=[1-9]\d* sequenced=[1-9]\d* unsequenced=[1-9]\d*$`).Match(ram) {
			t.Errorf("%s's console shows %q, want %s and packets of each kind", want.name, ram, want.log)
		}
		if heardCat := counts[2] > 0; heardCat == (want.name == "cat") {
			t.Errorf("%s's save has the counts %v", want.name, counts)
		}
	}
}

// linkAfterASplit cuts the network until each player has dropped the other and plays on.
func linkAfterASplit(t *testing.T) {
	lan, game := testnet.New(t, 2), write(t, "game.net", "quiet")
	flags := []string{game, "--core", testgames.NetpacketCore(t), "--timeout", "3s"}
	ann := lan.Host(0).Nullmodem(append([]string{"host", "--name", "ann", "--link", "cable"}, flags...)...)
	bob := lan.Host(1).Nullmodem(append([]string{"join", ann.Wait("joined").Text("invite"), "--name", "bob"}, flags...)...)
	awaitChanges := func(count int) {
		for _, p := range []*testnet.Process{ann, bob} {
			p.WaitFor("link", func(testnet.Event) bool { return len(p.Events("link")) >= count })
		}
	}
	awaitChanges(1)
	lan.Cut(0)
	awaitChanges(2)
	lan.Heal()
	awaitChanges(3)
	for _, p := range []*testnet.Process{ann, bob} {
		if links := p.Events("link"); !links[2].Bool("linked") || len(p.Events("start")) != 1 {
			t.Errorf("a console is not linked again, or has restarted: %v", p.Events("link", "start", "warning"))
		}
	}
}

func refusedLinks(t *testing.T) {
	core, game := testgames.NetpacketCore(t), write(t, "game.net", "pair quiet")
	start := func(args ...string) *testnet.Process { return native(t, append(args, "--core", core)...) }
	fails(t, start("host", write(t, "game.net", "none"), "--link", "cable"), 1, "Netpacket cannot link")

	host := start("host", game, "--link", "cable", "--seats", "3")
	invite := host.Wait("joined").Text("invite")
	fails(t, start("join", invite, write(t, "game.net", "other")), 1, `"one"`, `"two"`, "same version")
	second := start("join", invite, game, "--name", "bob")
	awaitLink(host, "bob", true)
	watcher, third := start("join", invite, game, "--watch"), start("join", invite, game)
	fails(t, watcher, 1, "nothing to watch")
	third.WaitFor("warning", func(e testnet.Event) bool { return strings.Contains(e.Text("text"), "no more consoles") })
	second.Signal(os.Interrupt)
	third.WaitFor("link", func(e testnet.Event) bool { return e.Bool("linked") })

	// Without --link, the players share one console.
	sharing := start("host", game, "--frames", "60")
	agree(t, sharing, start("join", sharing.Wait("joined").Text("invite"), game, "--frames", "60"))
}

// TestARealCoreLinksThroughAForwarder runs Aelvryx/mgba-wifi-link's core on that repository's
// gba-link-test.gba, which ends on yellow for the first player, blue for the second, and red if
// a transfer went wrong. The pictures are left in NULLMODEM_TEST_SHOTS, if that is set.
func TestARealCoreLinksThroughAForwarder(t *testing.T) {
	core, game, shots := os.Getenv("NULLMODEM_TEST_NETPACKET_CORE"), os.Getenv("NULLMODEM_TEST_NETPACKET_GAME"), os.Getenv("NULLMODEM_TEST_SHOTS")
	if core == "" || game == "" {
		t.Skip("on request: set NULLMODEM_TEST_NETPACKET_CORE and NULLMODEM_TEST_NETPACKET_GAME")
	}
	if shots == "" {
		shots = t.TempDir()
	}
	// mGBA takes this cartridge for a multiboot program, which it cannot link, unless it is over 256 KiB.
	rom := string(read(t, game))
	game = write(t, "link.gba", rom+strings.Repeat("\xff", max(512<<10-len(rom), 0)))
	lan, paths := roomOverAForwarder(t), [2]string{filepath.Join(shots, "host.png"), filepath.Join(shots, "guest.png")}
	host := lan.Host(0).Nullmodem("host", game, "--core", core, "--link", "cable", "--frames", "900", "--screenshot", paths[0], "--timeout", "1m")
	forwarder := lan.Host(1).Nullmodem("join", host.Wait("joined").Text("invite"), game, "--core", core, "--watch", "--no-browser")
	guest := lan.Host(2).Nullmodem("join", forwarder.Wait("joined").Text("invite"), game, "--core", core, "--frames", "900", "--screenshot", paths[1])
	for i, p := range []*testnet.Process{host, guest} {
		p.Patience = 5 * time.Minute
		if status := p.ExitStatus(); status != 0 {
			t.Fatalf("player %d exited with %d: %s", i+1, status, p.Stderr())
		}
		picture, err := png.Decode(bytes.NewReader(read(t, paths[i])))
		if err != nil {
			t.Fatal(err)
		}
		r, g, b, _ := picture.At(120, 80).RGBA()
		if lit := [3]bool{r > 0x8000, g > 0x8000, b > 0x8000}; lit != [2][3]bool{{true, true, false}, {false, false, true}}[i] {
			t.Errorf("player %d's screen is %v", i+1, picture.At(120, 80))
		}
	}
}
