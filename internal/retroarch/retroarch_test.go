package retroarch

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func write(t *testing.T, root, name, text string) {
	t.Helper()
	path := filepath.Join(root, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestEachInstallationsFoldersAreFound(t *testing.T) {
	const flatpak = "home/.var/app/org.libretro.RetroArch/config/retroarch"
	for _, c := range []struct {
		name, system string
		file, text   string // ROOT stands for the test's folder
		variable     string
		cores, saves string
	}{
		{name: "package", system: "linux", cores: "config/retroarch/cores", saves: "config/retroarch/saves"},
		{name: "Snap", system: "linux", cores: "home/snap/retroarch/current/.config/retroarch/cores", saves: "home/snap/retroarch/current/.config/retroarch/saves"},
		{
			name: "Flatpak", system: "linux", file: flatpak + "/retroarch.cfg", text: "savefile_directory = \"~/my #1 saves\" # moved\nlibretro_directory = \"default\"",
			cores: flatpak + "/cores", saves: "home/my #1 saves",
		},
		{
			name: "installer", system: "windows", file: "drive/RetroArch-Win64/retroarch.cfg", text: "\uFEFFsavefile_directory = \":\\a\\b\"\r\nlibretro_directory=ROOT/c\r\n",
			cores: "c", saves: "drive/RetroArch-Win64/a/b",
		},
		{
			name: "Steam on another disk", system: "windows", file: "programs/Steam/steamapps/libraryfolders.vdf", text: "\"1\"\n{\n\t\"path\"\t\t\"ROOT/games\"\n}",
			cores: "games/steamapps/common/RetroArch/cores", saves: "programs/Steam/steamapps/common/RetroArch/saves",
		},
		{
			name: "macOS", system: "darwin", file: "config/RetroArch/config/retroarch.cfg", text: "# savefile_directory = \"~/no\"\nvideo_driver = \"metal\"",
			cores: "config/RetroArch/cores", saves: "home/Documents/RetroArch/saves",
		},
		{name: "portable", system: "windows", variable: "stick", cores: "stick/cores", saves: "stick/saves"},
	} {
		root := t.TempDir()
		in := func(name string) string { return filepath.Join(root, name) }
		if c.file != "" {
			write(t, root, c.file, strings.ReplaceAll(c.text, "ROOT", filepath.ToSlash(root)))
		}
		env := map[string]string{"SystemDrive": in("drive"), "ProgramFiles(x86)": in("programs")}
		if c.variable != "" {
			env[Variable] = in(c.variable)
		}
		f := machine{c.system, in("home"), in("config"), func(name string) string { return env[name] }}.folders()
		if !slices.Contains(f.Cores, in(c.cores)) || !slices.Contains(f.Saves, in(c.saves)) || slices.Contains(f.Saves, in("home/no")) {
			t.Errorf("%s: found %+v", c.name, f)
		}
		if c.variable != "" && !slices.Equal(f.System, []string{in("stick/system")}) {
			t.Errorf("%s: the BIOS files are in %q", c.name, f.System)
		}
	}
}

func TestSavesAreFoundHoweverTheyAreSorted(t *testing.T) {
	root := t.TempDir()
	write(t, root, "info/bsnes_mercury_balanced_libretro.info", "corename = \"bsnes-mercury Balanced\"\nsupported_extensions = \"sfc|smc\"")
	write(t, root, "info/snes9x_libretro.info", "corename = \"Snes9x\"\nsupported_extensions = \"smc|sfc\"")
	write(t, root, "info/gambatte_libretro.info", "corename = \"Gambatte\"\nsupported_extensions = \"gb\"")
	want := []string{
		"snes/PACK.SAV", "snes/Snes9x/Quest.srm", "saves/Quest.srm", "saves/Snes9x/pack.srm", "saves/bsnes-mercury/Quest.srm",
		"saves/snes/Quest.srm", "saves/snes/Snes9x/Quest.srm",
	}
	for _, name := range append([]string{"saves/Gambatte/Quest.srm", "saves/gb/Quest.srm", "saves/Quest 2.srm", "snes/Quest.sav/x"}, want...) {
		write(t, root, name, "save")
	}
	f := Folders{Info: under(root, "info"), Saves: under(root, "saves")}
	got := f.SavesOf(Game{Path: filepath.Join(root, "snes", "pack.zip"), Title: "Quest", Ext: "sfc"}, ".srm", ".sav")
	if want := under(root, want...); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func rzip(size uint64, chunks ...string) []byte {
	file := binary.LittleEndian.AppendUint64([]byte("#RZIPv\x01#\x04\x00\x00\x00"), size)
	for _, chunk := range chunks {
		var packed bytes.Buffer
		w := zlib.NewWriter(&packed)
		_, _ = w.Write([]byte(chunk))
		w.Close()
		file = append(binary.LittleEndian.AppendUint32(file, uint32(packed.Len())), packed.Bytes()...)
	}
	return file
}

func TestDecompress(t *testing.T) {
	whole := rzip(6, "abcd", "ef")
	for _, file := range [][]byte{whole, []byte("abcdef")} {
		if got, err := Decompress(file, 6); string(got) != "abcdef" || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
	}
	flipped, later := slices.Clone(whole), slices.Clone(whole)
	flipped[len(flipped)-1]++
	later[6]++
	for _, c := range []struct {
		file []byte
		want string
	}{
		{whole[:8], "damaged"}, {whole[:len(whole)-1], "damaged"}, {flipped, "damaged"}, {rzip(6, "abcd"), "damaged"},
		{rzip(5, "abcd", "ef"), "damaged"}, {rzip(0), "damaged"}, {rzip(1 << 63), "over the limit"}, {later, "version 2"},
	} {
		if _, err := Decompress(c.file, 1<<20); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.file, err, c.want)
		}
	}
}

func FuzzDecompress(f *testing.F) {
	f.Add(rzip(6, "abcd", "ef"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if save, _ := Decompress(file, 1000); len(save) > max(1000, len(file)) {
			t.Errorf("%d bytes", len(save))
		}
	})
}

func FuzzSettings(f *testing.F) {
	f.Add("a = \"~/b\" # c\r\nd=:e")
	f.Fuzz(func(t *testing.T, text string) {
		root := t.TempDir()
		for key, value := range ParseSettings(text) {
			if dir := (machine{home: root}).expand(value, root); strings.Contains(key+value, "\n") || dir != "" && !filepath.IsAbs(dir) {
				t.Errorf("%q = %q names %q", key, value, dir)
			}
		}
	})
}
