package endtoend

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

func TestSaves(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"the core reports less than the save": coreReportsLess,
		"a longer save":                       longerSave,
		"a new version of a hack":             newVersionOfAHack,
		"friends take turns to host":          friendsTakeTurns,
		"a core's own files":                  coresOwnFiles,
		"a renamed game's files":              renamedGamesFiles,
		"different BIOS files":                differentBIOSFiles,
	})
}

// duet has two machines play a match, each with its own further arguments.
func duet(host, guest *testnet.Host, frames string, hosting, joining []string) (_, _ *testnet.Process) {
	first := host.Nullmodem(append([]string{"host", "--frames", frames, "--name", "ann", "--timeout", "1m"}, hosting...)...)
	return first, guest.Nullmodem(append([]string{"join", first.Wait("joined").Text("invite"), "--frames", frames, "--name", "bob"}, joining...)...)
}

// savedBy waits for a game to end and let go of its home, and returns where it saved.
func savedBy(t *testing.T, p *testnet.Process) string {
	t.Helper()
	agree(t, p)
	return p.Wait("saved").Text("path")
}

func coreReportsLess(t *testing.T) {
	testgames.Core(t, "mgba")
	game, save := testgames.EEPROM(t), bytes.Repeat([]byte{0x5A}, 8192)
	ann, bob := testnet.Loopback(t), testnet.Loopback(t)
	agree(t, ann.Nullmodem("run", game, "--frames", "30", "--save", write(t, "quest.srm", string(save))))
	host, guest := duet(ann, bob, "30", []string{game}, []string{game})
	agree(t, host, guest)
	if got := read(t, host.Wait("save").Text("path")); !bytes.Equal(got, save) || len(guest.Events("saved")) > 0 {
		t.Errorf("the save has %d bytes, and the guest has written %v though the game only read", len(got), guest.Events("saved"))
	}
}

func longerSave(t *testing.T) {
	testgames.Core(t, "nestopia")
	game, machine, save := testgames.Saver(t, 1), testnet.Loopback(t), bytes.Repeat([]byte{0x5A}, 16384)
	path := savedBy(t, machine.Nullmodem("run", game, "--frames", "60"))
	check(t, os.WriteFile(path, save, 0o600))
	p := machine.Nullmodem("run", game, "--frames", "60")
	agree(t, p)
	kept := sample(t, filepath.Join(filepath.Dir(path), "earlier", "*", "*.srm"))
	if !bytes.Equal(read(t, kept), save) || read(t, path)[0] != 0x5B || !strings.Contains(p.Stderr(), kept) {
		t.Errorf("the earlier save is not kept whole, or the game did not go on from it, or the player was told only %q", p.Stderr())
	}
}

func newVersionOfAHack(t *testing.T) {
	testgames.Core(t, "nestopia")
	game, machine := testgames.Saver(t, 1), testnet.Loopback(t)
	earlier := savedBy(t, machine.Nullmodem("run", game, "--frames", "200"))
	check(t, os.WriteFile(game, read(t, testgames.Saver(t, 2)), 0o600))
	second := machine.Nullmodem("run", game, "--frames", "1")
	agree(t, second)
	if offer := second.Wait("offer"); offer.Text("kind") != "earlier" || offer.Text("path") != earlier || !strings.Contains(second.Stderr(), "earlier version") {
		t.Errorf("the offer is %v, in the words %q", offer.Fields, second.Stderr())
	}
	third := machine.Nullmodem("run", game, "--frames", "60", "--save", earlier)
	if agree(t, third); read(t, third.Wait("saved").Text("path"))[0] != read(t, earlier)[0]+1 {
		t.Error("the new version did not go on from the earlier one's save")
	}
}

func friendsTakeTurns(t *testing.T) {
	testgames.Core(t, "nestopia")
	game := []string{testgames.Saver(t, 1)}
	ann, bob := testnet.Loopback(t), testnet.Loopback(t)
	host, guest := duet(ann, bob, "100", game, game)
	agree(t, host, guest)
	ours := guest.Wait("saved").Text("path")
	if host.Wait("save").Text("source") != "none" || guest.Wait("save").Text("source") != "host" || len(read(t, guest.Wait("recorded").Text("path"))) == 0 {
		t.Errorf("the events are %v and %v", host.Events("save"), guest.Events("save", "recorded"))
	}
	host = bob.Nullmodem("host", game[0])
	if offer := host.Wait("offer"); offer.Text("kind") != "match" || offer.Text("path") != ours {
		t.Errorf("the offer is %v", offer.Fields)
	}
	host.Kill()
	host, guest = duet(bob, ann, "100", append(game, "--save", ours), game)
	if agree(t, host, guest); read(t, guest.Wait("saved").Text("path"))[0] != read(t, ours)[0]+2 {
		t.Error("the second evening did not go on from the first")
	}
}

func coresOwnFiles(t *testing.T) {
	testgames.Core(t, "mednafen_wswan")
	game := testgames.WonderSwan(t)
	renamed := write(t, "Count (J).ws", string(read(t, game)))
	ann, bob := testnet.Loopback(t), testnet.Loopback(t)
	agree(t, ann.Nullmodem("run", game, "--frames", "1000"))
	host, guest := duet(ann, bob, "100", []string{game}, []string{renamed})
	agree(t, host, guest)
	for p, name := range map[*testnet.Process]string{host: "count.sav", guest: "Count (J).sav"} {
		if frames := binary.LittleEndian.Uint16(read(t, filepath.Join(p.Wait("saved").Text("path"), name))); frames < 1098 || frames > 1100 {
			t.Errorf("after 1,100 frames %s has counted %d", name, frames)
		}
		if !strings.Contains(p.Stderr(), "a desync cannot be noticed") {
			t.Errorf("of a core that hides its memory, the player was told %q", p.Stderr())
		}
	}
	agree(t, bob.Nullmodem("replay", guest.Wait("recorded").Text("path"), renamed))
}

// The first release did not note the name for which a core's files are named.
func renamedGamesFiles(t *testing.T) {
	testgames.Core(t, "mednafen_wswan")
	machine, first := testnet.Loopback(t), testgames.WonderSwan(t)
	dir := savedBy(t, machine.Nullmodem("run", first, "--frames", "1000"))
	check(t, os.Remove(filepath.Join(dir, ".game")))
	for _, game := range []string{write(t, "b.ws", string(read(t, first))), first} {
		agree(t, machine.Nullmodem("run", game, "--frames", "100"))
	}
	if frames := binary.LittleEndian.Uint16(read(t, sample(t, filepath.Join(dir, "*.sav")))); frames < 1197 {
		t.Errorf("after 1,200 frames the save has counted %d", frames)
	}
}

func differentBIOSFiles(t *testing.T) {
	testgames.Core(t, "mednafen_pce_fast")
	var args [2][]string
	for i := range args {
		sheet, system := testgames.Disc(t, byte(i))
		args[i] = []string{sheet, "--system", system, "--core", "mednafen_pce_fast"}
	}
	for _, frames := range []string{"30", endless} {
		host, guest := duet(testnet.Loopback(t), testnet.Loopback(t), frames, args[0], args[1])
		fails(t, host, 1, "games differ", "bob's BIOS file syscard3.pce")
		fails(t, guest, 1, "games differ", "ann's BIOS file syscard3.pce")
	}
	_, withPage := duet(testnet.Loopback(t), testnet.Loopback(t), endless, append(args[0], "--players", "1"), append(args[1], "--watch", "--no-browser"))
	fails(t, withPage, 1, "games differ")
}
