package endtoend

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

func TestDiscsAndCheats(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"two players turn a disk":  twoPlayersTurnADisk,
		"two players change discs": twoPlayersChangeDiscs,
		"the host's cheats":        theHostsCheats,
		"alone":                    discsAlone,
	})
}

// Where [testgames.FamicomSides] keeps the last side that it read, its resets, and its readings of side 1.
const sideRead, resets, readings = 5, 6, 0x21

func twoPlayersTurnADisk(t *testing.T) {
	core := testgames.Core(t, "nestopia")
	disk, system := testgames.FamicomSides(t, 4)
	wan := testnet.New(t, 2)
	wan.SetRoundTrip(100 * time.Millisecond)
	wan.SetLoss(0.05)
	ram, recording := filepath.Join(t.TempDir(), "ram"), filepath.Join(t.TempDir(), "match.nmrec")
	start := func(host int, args ...string) *testnet.Process {
		return wan.Host(host).Nullmodem(append(args, disk, "--core", core, "--system", system, "--frames", "560")...)
	}
	players := []*testnet.Process{
		start(0, "host", "--room", "den", "--timeout", "1m", "--bot", "1", "--inputs", write(t, "host.txt", "20 reset\n300 disc 2")),
		start(1, "join", "--bot", "2", "--inputs", write(t, "guest.txt", "10 reset\n40 disc 4"), "--record", recording, "--dump-ram", ram, "den"),
	}
	end := agree(t, players...)

	for i, p := range players {
		var told []string
		for _, e := range p.Events("reset", "disc") {
			told = append(told, fmt.Sprintf("%s by %d at %d", e.Name, e.Int("seat"), e.Int("frame")))
		}
		if want := []string{"reset by 0 at 20", "disc by 1 at 40", "disc by 0 at 300"}; !slices.Equal(told, want) {
			t.Errorf("player %d was told %q", i, told)
		}
		if e := p.Wait("disc"); e.Int("disc") != 4 || e.Text("name") != "Disk 2, side B" {
			t.Errorf("player %d was told %v", i, e.Fields)
		}
	}
	if !strings.Contains(players[1].Stderr(), "frame 10 is left out") {
		t.Errorf("the guest's reset got no warning: %s", players[1].Stderr())
	}
	if got := read(t, ram); got[sideRead] != 2 || got[readings+3] == 0 || got[readings+2] != 0 || got[resets] != 2 {
		t.Errorf("the game read side %d last, the sides % x times, and started %d times", got[sideRead], got[readings:readings+4], got[resets])
	}
	if replayed := agree(t, start(1, "replay", recording)); replayed != end {
		t.Errorf("the recording ends on %s, and the match on %s", replayed, end)
	}
}

// Debian's Beetle PSX shows no work RAM, so its fingerprints say little. Each machine's last
// state shows what its game has read.
func twoPlayersChangeDiscs(t *testing.T) {
	core := testgames.Core(t, "mednafen_psx")
	playlist, system := testgames.PlayStationDiscs(t)
	wan := testnet.New(t, 2)
	wan.SetRoundTrip(100 * time.Millisecond)
	wan.SetLoss(0.05)
	homes, recording := []string{t.TempDir(), t.TempDir()}, filepath.Join(t.TempDir(), "match.nmrec")
	start := func(host int, args ...string) *testnet.Process {
		return wan.Host(host).Nullmodem(append(args, playlist, "--core", core, "--system", system, "--frames", "300", "--home", homes[host])...)
	}
	players := []*testnet.Process{
		start(0, "host", "--room", "den", "--timeout", "1m"),
		start(1, "join", "--inputs", write(t, "guest.txt", "20 disc 2"), "--record", recording, "den"),
	}
	end := agree(t, players...)
	for i, p := range players {
		if e := p.Wait("disc"); e.Int("frame") != 20 || e.Int("seat") != 1 || e.Text("name") != "The second" {
			t.Errorf("player %d was told %v", i, e.Fields)
		}
		stops := (&play.Config{Dir: homes[i]}).Stops()
		if len(stops) != 1 {
			t.Fatalf("player %d has the states %v", i, stops)
		}
		if state, err := play.ReadState(stops[0].Path); err != nil || !bytes.Contains(state.Data, []byte("SAW:two.")) {
			t.Errorf("player %d's game has not read the second disc (%v)", i, err)
		}
	}
	if replayed := agree(t, start(1, "replay", recording)); replayed != end {
		t.Errorf("the recording ends on %s, and the match on %s", replayed, end)
	}
}

const cheatFile = "\uFEFFcheats = 1\r\n" + `cheat0_desc = "Lives"
cheat0_code = "0300:42"
cheat1_desc = "Gold"
cheat1_handler = 1
cheat1_cheat_type = 2
cheat1_address = 769
cheat1_value = 1
cheat1_enable = true
cheat2_desc = "Never"
cheat2_code = "0302:42"
`

func theHostsCheats(t *testing.T) {
	core, game := testgames.Core(t, "nestopia"), testgames.NES(t)
	wan := testnet.New(t, 2)
	wan.SetRoundTrip(100 * time.Millisecond)
	ram, recording := filepath.Join(t.TempDir(), "ram"), filepath.Join(t.TempDir(), "match.nmrec")
	host := wan.Host(0).Nullmodem("host", game, "--core", core, "--room", "den", "--timeout", "1m", "--bot", "1", "--frames", "120",
		"--cheats", write(t, "mine.cht", cheatFile), "--cheat", "gold", "--cheat", "Lives")
	guest := wan.Host(1).Nullmodem("join", "den", game, "--core", core, "--bot", "2", "--frames", "120", "--record", recording, "--dump-ram", ram)
	end := agree(t, host, guest)
	if first := guest.Events("cheats", "start")[0]; fmt.Sprint(first.Fields["cheats"]) != "[Lives Gold]" {
		t.Errorf("before the start the guest was told %v", first.Fields)
	}
	// Nestopia's memory starts as zeros.
	if got := read(t, ram)[0x300:0x303]; !slices.Equal(got, []byte{0x42, 120, 0}) {
		t.Errorf("the guest's memory has % x", got)
	}
	if replayed := agree(t, wan.Host(1).Nullmodem("replay", recording, game, "--core", core)); replayed != end {
		t.Errorf("the recording ends on %s, and the match on %s", replayed, end)
	}

	damaged := write(t, "damaged.cht", "<html>")
	fails(t, wan.Host(0).Nullmodem("run", game, "--cheats", damaged), 1, damaged, "is damaged")
	fails(t, wan.Host(0).Nullmodem("run", game, "--cheat", "Lives"), 1, "no .cht file", "--cheats")
	fails(t, wan.Host(0).Nullmodem("run", game, "--cheats", write(t, "mine.cht", cheatFile), "--cheat", "Wings"), 1, `no cheat "Wings"`)
	fails(t, wan.Host(0).Nullmodem("run", "paddles", "--cheats", write(t, "mine.cht", cheatFile)), 1, "only games on a libretro core")
}

func discsAlone(t *testing.T) {
	core := testgames.Core(t, "nestopia")
	disk, system := testgames.FamicomSides(t, 2)
	host, recording := testnet.New(t, 1).Host(0), filepath.Join(t.TempDir(), "alone.nmrec")
	p := host.Nullmodem("run", disk, "--core", core, "--system", system, "--frames", "30", "--check-determinism", "--record", recording,
		"--inputs", write(t, "inputs.txt", "5 reset\n10 disc 2\n11 disc 3\n15 16 l"))
	if end := agree(t, p); agree(t, host.Nullmodem("replay", recording, disk, "--core", core, "--system", system)) != end {
		t.Error("the recording ends otherwise than the game")
	}
	if len(p.Events("reset", "disc")) != 2 || !strings.Contains(p.Stderr(), "no disc 3: the game has 2") {
		t.Errorf("it told of %v, and warned %q", p.Events("reset", "disc"), p.Stderr())
	}
	for line, words := range map[string]string{"5 disc 0": "not a disc's number", "5 disc": "FRAME disc NUMBER", "5 reset\n5 disc 2": "line 2: frame 5"} {
		fails(t, host.Nullmodem("run", "--inputs", write(t, "inputs.txt", line)), 1, words)
	}
}
