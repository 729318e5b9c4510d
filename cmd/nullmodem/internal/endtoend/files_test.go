package endtoend

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
	"github.com/nullmodem-net/nullmodem/emu/paddles"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// The files under testdata/v1 stand for those on users' disks. Never make them
// again: a new format gets a folder of its own. Their identity is nobody's.
const (
	samples     = "../../../../testdata/v1/"
	sampleGames = samples + "games/"
	sampleID    = "12D3KooWCJjPT2L48Cu3jj7SuvedCwfyB1uWvW8rb5gtEoxGgErJ"
)

func sample(t *testing.T, pattern string) string {
	t.Helper()
	found, _ := filepath.Glob(pattern)
	if len(found) != 1 {
		t.Fatalf("%s matches %q", pattern, found)
	}
	return found[0]
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sampleMachine has a copy of the sample home folder, without the friend whom a node would call.
func sampleMachine(t *testing.T) *testnet.Host {
	machine := testnet.Loopback(t)
	check(t, os.CopyFS(machine.Home(), os.DirFS(samples+"home")))
	check(t, os.Remove(filepath.Join(machine.Home(), "friends.json")))
	return machine
}

func TestSampleHomeOpens(t *testing.T) {
	dir := sampleMachine(t).Home()
	first, err := home.Open(dir)
	check(t, err)
	defer first.Close()
	id, err := peer.IDFromPrivateKey(first.Key())
	if check(t, err); id.String() != sampleID {
		t.Errorf("the identity is %s", id)
	}
	check(t, first.Update(func(*home.Settings) {}))
	settings := first.Settings()
	var controls struct {
		Version        int
		Keys, Gamepads map[string]map[string]string
	}
	check(t, json.Unmarshal(settings.Controls, &controls))
	if settings.Name != "ann" || settings.Internet || !slices.Equal(settings.GameDirs, []string{"/tmp/games"}) ||
		controls.Version != 1 || controls.Keys["0"]["a"] != "Space" || controls.Gamepads["Sample Pad"]["up"] != "h9:0" {
		t.Errorf("the settings are %+v, with the controls %+v", settings, controls)
	}

	// An address counts only while its node holds a lock, which announcing takes.
	check(t, first.Announce(peer.AddrInfo{ID: id}))
	check(t, os.WriteFile(filepath.Join(dir, "address.json"), read(t, samples+"home/address.json"), 0o600))
	guest, err := home.Open(dir)
	check(t, err)
	defer guest.Close()
	if found := guest.Siblings(); len(found) != 1 || found[0].String() != "{"+sampleID+": [/ip4/127.0.0.1/udp/44900/quic-v1]}" {
		t.Errorf("the guest finds %v", found)
	}
}

var sampleRecordings = []struct {
	name, file, core string
	frames, repairs  int
	fingerprint      string
}{
	{"paddles", "home/recordings/*_paddles.nmrec", "", 600, 0, "9b6db7b0b5312ce2"},
	{"repaired", "repaired.nmrec", "", 420, 1, "a81779832d06e583"},
	{"format 2", "../v2/keyframes.nmrec", "", 400, 0, "8fffa89e34c7550e"},
	{"handheld", "single.nmrec", "", 120, 0, "b98716235b18cba7"},
	{"linked", "home/recordings/*_trader0.nmrec", "", 180, 0, "69fdd5ff4d85040e"},
	{"libretro", "home/recordings/*_pads.nmrec", "nestopia", 180, 0, "f3dc24502dcc6f1c"},
}

func TestSampleRecordingsReplay(t *testing.T) {
	for _, c := range sampleRecordings {
		t.Run(c.name, func(t *testing.T) {
			if c.core != "" {
				testgames.Core(t, c.core)
			}
			path := sample(t, samples+c.file)
			p := testnet.Loopback(t).Nullmodem("replay", path, "--games", sampleGames)
			if done := p.Wait("done"); done.Int("frames") != c.frames || done.Text("fingerprint") != c.fingerprint || p.ExitStatus() != 0 {
				t.Errorf("it ends with %v: %s", done.Fields, p.Stderr())
			}
			later := write(t, "later.nmrec", withLaterStates(t, path, 1+c.repairs))
			fails(t, testnet.Loopback(t).Nullmodem("replay", later, "--games", sampleGames), 1, "later.nmrec", "version", " 3")
		})
	}
}

type closingBuffer struct{ bytes.Buffer }

func (*closingBuffer) Close() error { return nil }

// withLaterStates returns a recording's states alone, each with its version raised.
func withLaterStates(t *testing.T, path string, states int) string {
	r, err := recording.NewReader(bytes.NewReader(read(t, path)))
	check(t, err)
	var out closingBuffer
	w := recording.NewWriter(&out, r.Header)
	for part, err := r.Next(); !errors.Is(err, io.EOF); part, err = r.Next() {
		if check(t, err); part.State != nil {
			part.State[0] += 2 // a core's state may have version 2
			w.State(part.Step, part.State)
			states--
		}
	}
	if check(t, w.Close()); states != 0 {
		t.Errorf("the recording lacks %d states", states)
	}
	return out.String()
}

func TestSampleSavesLoad(t *testing.T) {
	t.Run("flash", func(t *testing.T) {
		ram := filepath.Join(t.TempDir(), "ram")
		agree(t, sampleMachine(t).Nullmodem("run", sampleGames+"trader0.ngc", "--frames", "4", "--dump-ram", ram))
		if got := testcarts.ReadTrade(read(t, ram)); !got.Loaded || !got.Traded || got.Edition != 0 || got.Value != 0xD2 {
			t.Errorf("the cartridge finds %+v", got)
		}
	})
	t.Run("battery", func(t *testing.T) {
		testgames.Core(t, "nestopia")
		machine := sampleMachine(t)
		// The game adds its pad to the first byte of its save each frame, and Right counts 1.
		agree(t, machine.Nullmodem("run", sampleGames+"pads.zip", "--frames", "30", "--inputs", write(t, "inputs", "10 14 right")))
		want := read(t, sample(t, samples+"home/saves/*.srm"))
		if want[0] += 5; !bytes.Equal(read(t, sample(t, filepath.Join(machine.Home(), "saves", "*.srm"))), want) {
			t.Errorf("the save did not go on to %#x", want[0])
		}
	})
}

func TestSampleDesyncLoads(t *testing.T) {
	for name, want := range map[string]uint64{"mine.state": 0xd4ec40a5fb47b49e, "theirs.state": 0xa9f79926fbc7fe5d} {
		console := paddles.New(2, 0)
		check(t, console.Restore(read(t, sample(t, samples+"home/desyncs/*/"+name))))
		if got, _ := console.Fingerprint(); got != want {
			t.Errorf("%s has the fingerprint %#x, want %#x", name, got, want)
		}
	}
}

func TestLaterFormatsAreNamedAndLeftAlone(t *testing.T) {
	const object = `{"version": 2, "name": [], "secret": {}, "games": 7}`
	for _, c := range []struct {
		file, content string
		args, words   []string
	}{
		{"identity.json", object, []string{"rooms"}, []string{"identity.json", "version 2", "update"}},
		{"settings.json", object, []string{"rooms"}, []string{"settings.json", "version 2", "update"}},
		{"friends.json", object, []string{"rooms"}, []string{"friends.json", "version 2", "update"}},
		{"saves/trader0-96f66586c6ba.flash", "\x54\x00\x00\x00\x08\x00\x00\x00", []string{"run", sampleGames + "trader0.ngc", "--frames", "120"}, []string{"not a Neo Geo Pocket .flash"}},
		{"later.nmrec", "nullmodem recording 3\n", []string{"replay", "FILE"}, []string{"later.nmrec", "format 3", "update"}},
		{"later.nmrec", "nullmodem recording 3\n", []string{"run", "--frames", "1", "--record", "FILE"}, []string{"later.nmrec", "format 3", "will not record over"}},
	} {
		t.Run(c.args[0]+" with "+filepath.Base(c.file), func(t *testing.T) {
			machine := sampleMachine(t)
			path := filepath.Join(machine.Home(), c.file)
			check(t, os.WriteFile(path, []byte(c.content), 0o600))
			if i := slices.Index(c.args, "FILE"); i >= 0 {
				c.args[i] = path
			}
			p := machine.Nullmodem(c.args...)
			if fails(t, p, 1, c.words...); strings.Contains(p.Stderr(), "delete") {
				t.Errorf("the advice would lose the file: %s", p.Stderr())
			}
			if string(read(t, path)) != c.content {
				t.Error("the file was changed")
			}
		})
	}
}
