package endtoend

import (
	"archive/zip"
	"bytes"
	"image"
	"image/png"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

func TestMatches(t *testing.T) {
	matches := map[string]func(*testing.T){
		"a real game on a LAN":       realGameOnALAN,
		"bsnes plays a match":        bsnesPlaysAMatch,
		"scripts reach a game":       scriptsReachAGame,
		"four play paddles":          func(t *testing.T) { fourPlayPaddles(t) },
		"four play over TCP alone":   func(t *testing.T) { fourPlayPaddles(t, "--listen", "/ip4/0.0.0.0/tcp/44900") },
		"two share a machine":        twoShareAMachine,
		"a guest finds the first":    guestFindsTheFirst,
		"a zipped game by its hash":  zippedGameByItsHash,
		"a password or an invite":    passwordOrInvite,
		"the network changes no end": networkChangesNoEnd,
	}
	matches["arm64"] = againstARM64
	together(t, matches)
}

func realGameOnALAN(t *testing.T) {
	testgames.Core(t, "nestopia")
	game := testgames.LJ65(t)
	var ends [2][]*testnet.Process
	for i, seeds := range [][2]string{{"1", "2"}, {"3", "4"}} {
		lan := testnet.New(t, 2)
		ends[i] = []*testnet.Process{
			lan.Host(0).Nullmodem("host", game, "--room", "den", "--bot", seeds[0], "--frames", length(1200), "--timeout", "1m"),
			lan.Host(1).Nullmodem("join", "den", game, "--bot", seeds[1], "--frames", length(1200)),
		}
	}
	if first, second := agree(t, ends[0]...), agree(t, ends[1]...); first == second {
		t.Errorf("other seeds gave the same fingerprint, %s", first)
	}
}

// bsnes calls back from stacks of its own, and its states differ between processes.
func bsnesPlaysAMatch(t *testing.T) {
	core, game := testgames.Core(t, "bsnes_mercury_performance"), testgames.SNES(t)
	ram, flags := filepath.Join(t.TempDir(), "ram"), []string{game, "--core", core, "--frames", "90", "--timeout", "1m"}
	host := testnet.Loopback(t).Nullmodem(append([]string{"host", "--inputs", write(t, "1.txt", "20 40 b")}, flags...)...)
	agree(t, host, testnet.Loopback(t).Nullmodem(append([]string{
		"join", host.Wait("joined").Text("invite"), "--inputs", write(t, "2.txt", "30 60 up"), "--dump-ram", ram,
	}, flags...)...))
	untouched := filepath.Join(t.TempDir(), "ram")
	agree(t, testnet.Loopback(t).Nullmodem(append([]string{"run", "--dump-ram", untouched}, flags...)...))
	// The cartridge folds each pad into a sum of its own.
	if sums, idle := read(t, ram)[2:4], read(t, untouched)[2:4]; sums[0] == idle[0] || sums[1] == idle[1] {
		t.Errorf("the pads' sums are %x, and %x with nothing pressed", sums, idle)
	}
}

func scriptsReachAGame(t *testing.T) {
	testgames.Core(t, "nestopia")
	game, lan, shots := testgames.LJ65(t), testnet.New(t, 2), t.TempDir()
	const dropAPiece = "200 203 a b\r\n260 263 A\r\n\r\n 480 483 up\r\n490 493 down\r\n"
	agree(t,
		lan.Host(0).Nullmodem("host", game, "--room", "den", "--timeout", "1m", "--frames", "560", "--screenshot", filepath.Join(shots, "0.png"),
			"--inputs", write(t, "1.txt", "30 33 start\n90 93 start\n150 153 start\n"+dropAPiece)),
		lan.Host(1).Nullmodem("join", "den", game, "--frames", "560", "--screenshot", filepath.Join(shots, "1.png"),
			"--inputs", write(t, "2.txt", dropAPiece)),
	)
	shot := read(t, filepath.Join(shots, "0.png"))
	if !bytes.Equal(shot, read(t, filepath.Join(shots, "1.png"))) {
		t.Error("the players' screenshots differ")
	}
	picture, err := png.Decode(bytes.NewReader(shot))
	if err != nil {
		t.Fatal(err)
	}
	// Menus are white on black, so colour on a well's floor is a piece that has landed.
	for player, floor := range []image.Rectangle{image.Rect(18, 210, 94, 214), image.Rect(162, 210, 238, 214)} {
		landed := false
		for x := floor.Min.X; x < floor.Max.X; x++ {
			r, g, b, _ := picture.At(x, floor.Min.Y+1).RGBA()
			landed = landed || max(r, g, b)-min(r, g, b) > 0x4000
		}
		if !landed {
			t.Errorf("player %d has landed no piece", player+1)
		}
	}
}

func fourPlayPaddles(t *testing.T, flags ...string) {
	lan := testnet.New(t, 4)
	var players []*testnet.Process
	for i := range 4 {
		args := []string{"join", "den"}
		if i == 0 {
			args = []string{"host", "--room", "den", "--players", "4", "--timeout", "1m"}
		}
		args = append(args, "--bot", strconv.Itoa(i+1), "--frames", length(900))
		players = append(players, lan.Host(i).Nullmodem(append(args, flags...)...))
	}
	agree(t, players...)
	seats := map[int]bool{}
	for _, p := range players {
		seats[p.Wait("start").Int("seat")] = true
	}
	if len(seats) != 4 || seats[-1] {
		t.Errorf("the players had the seats %v", seats)
	}
}

func twoShareAMachine(t *testing.T) {
	lan := testnet.New(t, 2)
	host := lan.Host(0).Nullmodem("host", "--room", "den", "--players", "3", "--locals", "2", "--bot", "1", "--frames", "300", "--timeout", "1m")
	friend := lan.Host(1).Nullmodem("join", "DEN", "--bot", "2", "--frames", "300")
	agree(t, host, friend)
	if seat := friend.Wait("start").Int("seat"); seat != 2 {
		t.Errorf("the third player has port %d", seat)
	}
}

func guestFindsTheFirst(t *testing.T) {
	laptop := testnet.Offline(t)
	first := laptop.Nullmodem("host", "--room", "den", "--frames", "120", "--timeout", "1m")
	first.Wait("joined")
	second := laptop.Nullmodem("join", "den", "--frames", "120")
	agree(t, first, second)
	if a, b := first.Wait("ready"), second.Wait("ready"); a.Bool("guest") || !b.Bool("guest") || a.Text("id") == b.Text("id") {
		t.Errorf("the nodes said %v and %v", a.Fields, b.Fields)
	}
}

func zippedGameByItsHash(t *testing.T) {
	testgames.Core(t, "nestopia")
	game, lan := testgames.NES(t), testnet.New(t, 2)
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	entry, err := archive.Create("Other Name.NES")
	if err == nil {
		_, err = entry.Write(read(t, game))
	}
	if err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	agree(t,
		lan.Host(0).Nullmodem("host", game, "--bot", "1", "--frames", "120", "--no-mdns", "--timeout", "1m"),
		lan.Host(1).Nullmodem("join", lan.Host(0).Addr().String(), "--games", filepath.Dir(write(t, "GAME.ZIP", zipped.String())),
			"--bot", "2", "--frames", "120", "--no-mdns"),
	)
}

func passwordOrInvite(t *testing.T) {
	lan := testnet.New(t, 3)
	host := lan.Host(0).Nullmodem("host", "--room", "den", "--password", "swordfish", "--players", "3", "--frames", "120", "--timeout", "1m")
	invite := host.Wait("joined").Text("invite")
	fails(t, lan.Host(1).Nullmodem("join", "den"), 1, "password")
	fails(t, lan.Host(1).Nullmodem("join", "den", "--password", "herring"), 1, "wrong password")
	agree(t, host,
		lan.Host(1).Nullmodem("join", "den", "--password", "swordfish", "--frames", "120"),
		lan.Host(2).Nullmodem("join", invite, "--no-mdns", "--frames", "120"),
	)
}

func networkChangesNoEnd(t *testing.T) {
	var ends [2][]*testnet.Process
	for i, flags := range [][]string{{"--delay", "0"}, {"--rollback", "0"}} {
		wan := testnet.New(t, 2)
		wan.SetRoundTrip(100 * time.Millisecond)
		host := wan.Host(0).Nullmodem(append([]string{"host", "--room", "den", "--bot", "1", "--frames", length(900), "--timeout", "1m"}, flags...)...)
		ends[i] = []*testnet.Process{host, wan.Host(1).Nullmodem("join", "den", "--bot", "2", "--frames", length(900))}
		host.Wait("start")
		wan.SetLoss(0.05)
	}
	if guessing, waiting := agree(t, ends[0]...), agree(t, ends[1]...); guessing != waiting {
		t.Errorf("the same presses ended on %s with rollback and on %s with delay", guessing, waiting)
	}
	if with, without := ends[0][1].Wait("done").Int("rollbacks"), ends[1][1].Wait("done").Int("rollbacks"); with == 0 || without != 0 {
		t.Errorf("%d rollbacks with guessing, and %d without", with, without)
	}
}

func TestForcedRollbackChangesNothing(t *testing.T) {
	for core, game := range map[string]func(testing.TB) string{"nestopia": testgames.NES, "gambatte": testgames.GB, "mgba": testgames.GBA} {
		t.Run(core, func(t *testing.T) {
			args := []string{"run", game(t), "--core", testgames.Core(t, core), "--frames", length(300)}
			end := func(more ...string) string { return agree(t, testnet.Loopback(t).Nullmodem(append(more, args...)...)) }
			plain, rolled, other := end("--bot=1"), end("--bot=1", "--check-determinism=true"), end("--bot=2")
			if plain != rolled || plain == other {
				t.Errorf("fingerprints: %s plain, %s rolled back, %s with other presses", plain, rolled, other)
			}
		})
	}
}

func TestRoomsListsAnOpenRoom(t *testing.T) {
	lan := testnet.New(t, 2)
	lan.Host(0).Nullmodem("host", "--room", "den", "--seats", "3", "--password", "x").Wait("joined")
	room := lan.Host(1).Nullmodem("rooms", "--wait", "1m").Wait("room")
	if room.Text("game") != "paddles" || room.Int("players") != 1 || room.Int("seats") != 3 || !room.Bool("protected") || room.Bool("running") {
		t.Errorf("listed as %v", room.Fields)
	}
}
