package endtoend

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

func TestGamesAsPeopleKeepThem(t *testing.T) {
	together(t, map[string]func(*testing.T){
		"the host's header holds":       hostsHeaderHolds,
		"a patch on one side":           patchOnOneSide,
		"a patch on version 1's game":   patchOnASampleGame,
		"a sheet from another computer": sheetFromElsewhere,
	})
}

// spareBytePatch changes a byte that the NES cartridges of the tests do not use.
const spareBytePatch = "PATCH\x00\x30\x00\x00\x01\x77EOF"

func hostsHeaderHolds(t *testing.T) {
	testgames.Core(t, "nestopia")
	game := testgames.NES(t)
	wrong := read(t, game)
	copy(wrong[7:], "DiskDude!") // an old tool's signature, which names another mapper
	wrong[4], wrong[5] = 2, 0
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	for name, rom := range map[string][]byte{"one.nes": wrong, "two.nes": read(t, testgames.Saver(t, 1))} {
		entry, err := archive.Create(name)
		check(t, err)
		_, err = entry.Write(rom)
		check(t, err)
	}
	check(t, archive.Close())
	pack, recorded := write(t, "pack.zip", zipped.String()), filepath.Join(t.TempDir(), "guest.nmrec")

	host, guest := duet(testnet.Loopback(t), testnet.Loopback(t), endless,
		[]string{game, "--seats", "3", "--players", "2", "--bot", "1", underWay(t)}, []string{"--games", filepath.Dir(pack), "--bot", "2", "--record", recorded})
	host.Wait("reset")
	late := testnet.Loopback(t).Nullmodem("join", host.Wait("joined").Text("invite"), pack+"#one.nes")
	late.Wait("start")
	stopInAgreement(t, func(frames string) *testnet.Process {
		return testnet.Loopback(t).Nullmodem("replay", recorded, pack+"#one.nes", "--frames", frames)
	}, guest, host, late)
}

func patchOnOneSide(t *testing.T) {
	testgames.Core(t, "nestopia")
	plain := testgames.NES(t)
	patched := write(t, "hack.nes", string(read(t, plain)))
	check(t, os.WriteFile(strings.TrimSuffix(patched, "nes")+"ips", []byte(spareBytePatch), 0o600))
	host, guest := duet(testnet.Loopback(t), testnet.Loopback(t), "30", []string{plain}, []string{patched})
	if agree(t, host, guest); !strings.Contains(guest.Stderr(), "without the patch") {
		t.Errorf("the guest was told %q", guest.Stderr())
	}
	host, guest = duet(testnet.Loopback(t), testnet.Loopback(t), "30", []string{patched}, []string{plain})
	fails(t, guest, 1, "patches")
	host.Signal(os.Interrupt)
	if host.ExitStatus(); strings.Count(host.Stderr(), "hack.ips") != 1 {
		t.Errorf("the host was told %q", host.Stderr())
	}
}

func patchOnASampleGame(t *testing.T) {
	testgames.Core(t, "nestopia")
	machine, game := sampleMachine(t), write(t, "renamed.zip", string(read(t, sampleGames+"pads.zip")))
	check(t, os.WriteFile(strings.TrimSuffix(game, "zip")+"ips", []byte(spareBytePatch), 0o600))
	old := sample(t, filepath.Join(machine.Home(), "saves", "*.srm"))
	p := machine.Nullmodem("run", game, "--frames", "30", "--inputs", write(t, "inputs", "10 14 right"))
	agree(t, p)
	if offer := p.Wait("offer"); offer.Text("kind") != "earlier" || offer.Text("path") != old {
		t.Errorf("the offer is %v", offer.Fields)
	}
	if !bytes.Equal(read(t, old), read(t, sample(t, samples+"home/saves/*.srm"))) {
		t.Error("the patched game has written to the original's save")
	}
	replay := machine.Nullmodem("replay", sample(t, samples+"home/recordings/*_pads.nmrec"), "--games", filepath.Dir(game))
	if got := agree(t, replay); got != "f3dc24502dcc6f1c" {
		t.Errorf("the original's recording ends on %s", got)
	}
}

func sheetFromElsewhere(t *testing.T) {
	testgames.Core(t, "mednafen_pce_fast")
	sheet, system := testgames.Disc(t, 7)
	text := strings.NewReplacer("disc.bin", `"C:\Rips\DISC.BIN"`, "\n", " \r\n").Replace(string(read(t, sheet)))
	playlist, ram := filepath.Join(filepath.Dir(sheet), "game.m3u"), filepath.Join(t.TempDir(), "ram")
	check(t, os.WriteFile(sheet, []byte("\uFEFF"+text), 0o600))
	check(t, os.WriteFile(playlist, []byte("\uFEFF.\\Disc.cue \r\n"), 0o600))
	for _, game := range []string{sheet, playlist} {
		agree(t, testnet.Loopback(t).Nullmodem("run", game, "--system", system, "--frames", "10", "--dump-ram", ram))
		if got := read(t, ram)[0]; got != 7 {
			t.Errorf("with %s the BIOS has written %d", game, got)
		}
	}
}
