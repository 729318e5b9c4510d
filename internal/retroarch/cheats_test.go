package retroarch

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/nullmodem-net/nullmodem/emu"
)

const sampleCheats = `cheats = 2

cheat0_desc = "Infinite lives # café"
cheat0_code = "SXIOPO+0301:42"
cheat0_enable = false
# a heading
cheat1_desc = "Player 2"
cheat1_code = ""

cheat10_code=AAAAAA
cheat10_enable = "true"

cheat2_address = "769"
cheat2_address_bit_position = "255"
cheat2_big_endian = "true"
cheat2_cheat_type = "2"
cheat2_code = ""
cheat2_desc = "Gold"
cheat2_handler = "1"
cheat2_memory_search_size = "4"
cheat2_value = "0x10"
`

func TestCheatsAsPeopleHaveThem(t *testing.T) {
	want := []Cheat{
		{Cheat: emu.Cheat{Name: "Infinite lives # café", Code: "SXIOPO+0301:42"}},
		{Cheat: emu.Cheat{Name: "Gold", Poke: emu.Poke{Op: emu.PokeAdd, Address: 769, Value: 16, Bits: 16, Mask: 255, BigEndian: true, Repeats: 1, AddressStep: 1}}},
		{Cheat: emu.Cheat{Name: "AAAAAA", Code: "AAAAAA"}, Enabled: true},
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sampleCheats)
	for name, text := range map[string]string{
		"plain": sampleCheats, "Notepad's": "\uFEFF" + strings.ReplaceAll(sampleCheats, "\n", "\r\n"), "UTF-16": wide,
		"Latin-1": strings.ReplaceAll(sampleCheats, "é", "\xE9"), "no count": sampleCheats[10:], "old Mac's": strings.ReplaceAll(sampleCheats, "\n", "\r"),
	} {
		if got, err := parseCheats([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestABadCheatSpoilsOnlyItself(t *testing.T) {
	for want, lines := range map[string]string{
		"over 255":     "cheat5_code = " + strings.Repeat("A", 256),
		"not a number": "cheat5_handler = 1\ncheat5_value = lots",
		"size":         "cheat5_handler = 1\ncheat5_memory_search_size = 64",
		"type, 0":      "cheat5_handler = 1\ncheat5_cheat_type = 0",
	} {
		got, err := parseCheats([]byte(sampleCheats + lines))
		if err != nil || len(got) != 4 || got[3].Problem != nil || got[2].Problem == nil || !strings.Contains(got[2].Problem.Error(), want) {
			t.Errorf("%s: got %+v, %v", want, got, err)
		}
	}
}

func TestCheatFilesAreFoundAndADamagedOneIsNamed(t *testing.T) {
	root := t.TempDir()
	var files []string
	for _, name := range []string{"roms/Pong (USA).cht", "cheats/Nestopia/Pong (USA).cht", "cheats/Nintendo/Pong (USA) (Game Genie).cht", "cheats/Nintendo/Pong (USA) (Rev 1).cht"} {
		path := filepath.Join(root, name)
		if files = append(files, path); os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte("<html>\x00\xFF"), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	t.Setenv(Variable, root)
	if got := Find().CheatFiles(filepath.Join(root, "roms", "Pong (USA).zip")); !reflect.DeepEqual(got, files[:3]) {
		t.Errorf("found %q", got)
	}
	if err := os.Truncate(files[1], MaxCheatFile+1); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{files[0]: "damaged", files[1]: "over 8 MiB", root: "not a file"} {
		if _, err := ReadCheats(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzCheats(f *testing.F) {
	f.Add([]byte(sampleCheats))
	f.Fuzz(func(t *testing.T, data []byte) {
		cheats, _ := parseCheats(data)
		for _, c := range cheats {
			if c.Problem == nil && c.Check() != nil || len(c.Name) > emu.MaxCheatName {
				t.Errorf("%+v is offered", c)
			}
		}
	})
}
