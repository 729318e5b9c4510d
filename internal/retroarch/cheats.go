package retroarch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/folder"
	"github.com/nullmodem-net/nullmodem/internal/printable"
)

// MaxCheatFile is the size of the largest .cht file.
const MaxCheatFile = 8 << 20

// Cheat is one of a .cht file's.
type Cheat struct {
	emu.Cheat
	// Enabled says that the file has it switched on.
	Enabled bool
	// Problem is why it cannot be used, if it cannot.
	Problem error
}

// cheatDevices end the names of files in libretro's database, as in "Game (Game Genie).cht".
var cheatDevices = []string{"", " (Game Genie)", " (GameShark)", " (Action Replay)", " (Code Breaker)", " (Game Buster)", " (Xploder)"}

// CheatFiles returns the .cht files of a game: the one beside it, and those in RetroArch's
// folders, where they lie under the name of a core or a console.
func (f Folders) CheatFiles(game string) (files []string) {
	dirs := []string{filepath.Dir(game)}
	for _, dir := range f.Cheats {
		dirs = append(dirs, dir)
		entries, _ := os.ReadDir(dir) // most of the folders do not exist
		for _, entry := range entries {
			dirs = append(dirs, filepath.Join(dir, entry.Name()))
		}
	}
	name := strings.TrimSuffix(filepath.Base(game), filepath.Ext(game))
	for _, dir := range dirs {
		for _, device := range cheatDevices {
			path := filepath.Join(dir, name+device+".cht")
			if info, err := os.Stat(path); err == nil && folder.IsFile(info) && !slices.Contains(files, path) {
				files = append(files, path)
			}
		}
	}
	return files
}

// ReadCheats reads a .cht file. Its error names the file.
func ReadCheats(path string) ([]Cheat, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, fmt.Errorf("cannot read the cheats: %w", err)
	case !folder.IsFile(info):
		return nil, fmt.Errorf("%s is not a file of cheats; name a .cht file", path)
	case info.Size() > MaxCheatFile:
		return nil, fmt.Errorf("%s is over %d MiB, too large for a file of cheats", path, MaxCheatFile>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the cheats: %w", err)
	}
	cheats, err := parseCheats(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return cheats, nil
}

var cheatKey = regexp.MustCompile(`^cheat(\d{1,9})_(\w+)$`)

// parseCheats goes by the entries that are there, since the count in a file that has been
// edited by hand is often wrong.
func parseCheats(data []byte) (cheats []Cheat, err error) {
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil && !utf8.Valid(data) {
		data, err = charmap.Windows1252.NewDecoder().Bytes(data)
	}
	settings := ParseSettings(strings.ReplaceAll(string(data), "\r", "\n"))
	entries := map[int]map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if m := cheatKey.FindStringSubmatch(key); m != nil {
			n, _ := strconv.Atoi(m[1]) // nine digits fit
			if entries[n] == nil {
				entries[n] = map[string]string{}
			}
			entries[n][m[2]] = settings[key]
		}
	}
	for _, n := range slices.Sorted(maps.Keys(entries)) {
		// An entry with only a description is a heading.
		if entry := entries[n]; entry["code"] != "" || entry["handler"] == "1" {
			cheats = append(cheats, parseCheat(n, entry))
		}
	}
	if err != nil || len(cheats) == 0 && settings["cheats"] != "0" {
		return nil, errors.New(`it is damaged, or not one of RetroArch's .cht files: it has no line such as cheat0_code = "…"`)
	}
	return cheats, nil
}

func parseCheat(n int, entry map[string]string) (c Cheat) {
	isTrue := func(key string) bool { return entry[key] == "true" || entry[key] == "1" }
	number := func(key string, otherwise uint32) uint32 {
		if entry[key] == "" {
			return otherwise
		}
		value, err := strconv.ParseInt(entry[key], 0, 64)
		if err != nil || value < math.MinInt32 || value > math.MaxUint32 {
			c.Problem = fmt.Errorf("its %s, %.20q, is not a number of 32 bits", key, entry[key])
		}
		return uint32(value)
	}
	name := printable.Text(cmp.Or(entry["desc"], entry["code"], fmt.Sprint("Cheat ", n+1)))
	c.Name, c.Enabled = strings.ToValidUTF8(name[:min(len(name), emu.MaxCheatName)], ""), isTrue("enable")
	if entry["handler"] == "1" {
		c.Poke = emu.Poke{
			Op: emu.PokeOp(number("cheat_type", uint32(emu.PokeSet))), Address: number("address", 0), Value: number("value", 0),
			Bits: 1 << min(number("memory_search_size", 3), 6), Mask: byte(number("address_bit_position", 0)), BigEndian: isTrue("big_endian"),
			Repeats: number("repeat_count", 1), AddressStep: number("repeat_add_to_address", 1), ValueStep: number("repeat_add_to_value", 0),
		}
	} else {
		c.Code = entry["code"]
	}
	c.Problem = cmp.Or(c.Problem, c.Check())
	return c
}
