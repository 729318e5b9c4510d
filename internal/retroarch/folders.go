// Package retroarch finds and reads what a player keeps in RetroArch: cores, their info
// files, saves, cheats and BIOS files. It writes nothing.
package retroarch

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// Variable is the environment variable that names RetroArch's folder, such as a portable
// one. The usual places are then not searched. With "off", nor are the system's packages.
const Variable = "NULLMODEM_RETROARCH"

// Folders are those of every RetroArch on a machine, in order of preference. They need
// not exist.
type Folders struct {
	// Cores and Info end with the folders of the system's packages.
	Cores, Info []string
	// System has the BIOS files.
	Saves, System, Cheats []string
}

// Find returns this user's folders.
func Find() Folders {
	home, _ := os.UserHomeDir() // without one, the folders under it are left out
	config, _ := os.UserConfigDir()
	return machine{runtime.GOOS, home, config, os.Getenv}.folders()
}

type machine struct {
	system, home, config string
	getenv               func(string) string
}

// under joins each path to root. It returns none if root is unknown.
func under(root string, paths ...string) (joined []string) {
	for _, path := range paths {
		if root != "" {
			joined = append(joined, filepath.Join(root, filepath.FromSlash(path)))
		}
	}
	return joined
}

func (m machine) folders() Folders {
	f := Folders{Cores: under(m.getenv("LIBRETRO_DIRECTORY"), ".")}
	if m.getenv(Variable) == "off" {
		return f
	}
	for _, root := range m.roots() {
		m.addInstallation(&f, root)
	}
	switch m.system {
	case "windows":
	case "darwin":
		const bundle = "/Applications/RetroArch.app/Contents/Resources"
		f.Cores, f.Info = append(f.Cores, under(bundle, "cores")...), append(f.Info, under(bundle, "info")...)
	default:
		triplet := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH] + "-linux-gnu"
		f.Cores = append(f.Cores, under("/usr", "lib/"+triplet+"/libretro", "lib64/libretro", "lib/libretro", "local/lib/libretro")...)
		const flatpak = "flatpak/app/org.libretro.RetroArch/current/active/files/share/libretro/info"
		f.Info = slices.Concat(f.Info, under("/usr", "share/libretro/info", "local/share/libretro/info"),
			under("/var/lib", flatpak), under(m.home, ".local/share/"+flatpak))
	}
	return f
}

// roots lists the folders that may hold an installation.
func (m machine) roots() []string {
	if named := m.getenv(Variable); named != "" {
		return []string{named}
	}
	switch m.system {
	case "windows":
		return slices.Concat(
			under(m.config, "RetroArch"),
			under(cmp.Or(m.getenv("SystemDrive"), "C:")+string(filepath.Separator), "RetroArch-Win64", "RetroArch"),
			inSteam(under(m.getenv("ProgramFiles(x86)"), "Steam")),
			under(m.home, "scoop/apps/retroarch/current"))
	case "darwin":
		return slices.Concat(under(m.config, "RetroArch"), inSteam(under(m.config, "Steam")))
	}
	return slices.Concat(
		under(m.config, "retroarch"),
		under(m.home, ".var/app/org.libretro.RetroArch/config/retroarch", "snap/retroarch/current/.config/retroarch"),
		inSteam(under(m.home, ".local/share/Steam", ".steam/steam", ".var/app/com.valvesoftware.Steam/.local/share/Steam")))
}

// steamLibrary matches a library in Steam's list of them, where a backslash is doubled.
var steamLibrary = regexp.MustCompile(`"path"\s+"([^"]+)"`)

// inSteam returns RetroArch's folder in each library of some Steam installations.
func inSteam(steams []string) (roots []string) {
	const app = "steamapps/common/RetroArch"
	for _, steam := range steams {
		roots = append(roots, under(steam, app)...)
		for _, library := range steamLibrary.FindAllStringSubmatch(readText(filepath.Join(steam, "steamapps", "libraryfolders.vdf")), -1) {
			roots = append(roots, under(strings.ReplaceAll(library[1], `\\`, `\`), app)...)
		}
	}
	return roots
}

// addInstallation adds the folders that retroarch.cfg names, and then the default ones.
func (m machine) addInstallation(f *Folders, root string) {
	settings := ParseSettings(cmp.Or(readText(filepath.Join(root, "retroarch.cfg")), readText(filepath.Join(root, "config", "retroarch.cfg"))))
	add := func(list *[]string, dirs ...string) {
		for _, dir := range dirs {
			if dir != "" && !slices.Contains(*list, dir) {
				*list = append(*list, dir)
			}
		}
	}
	add(&f.Cores, m.expand(settings["libretro_directory"], root), filepath.Join(root, "cores"))
	add(&f.Info, m.expand(settings["libretro_info_path"], root), filepath.Join(root, "info"), filepath.Join(root, "cores"))
	add(&f.Saves, m.expand(settings["savefile_directory"], root), filepath.Join(root, "saves"))
	add(&f.System, m.expand(settings["system_directory"], root), filepath.Join(root, "system"))
	add(&f.Cheats, m.expand(settings["cheat_database_path"], root), filepath.Join(root, "cheats"))
	// macOS asks the user before a program looks in Documents, so do that only for one who has RetroArch.
	if m.system == "darwin" && len(settings) > 0 {
		add(&f.Saves, under(m.home, "Documents/RetroArch/saves")...)
		add(&f.System, under(m.home, "Documents/RetroArch/system")...)
		add(&f.Cheats, filepath.Join(root, "cht"))
	}
}

// expand returns the folder that a setting names, or "" if it names none, as "default" does.
// A leading "~" is the user's folder, and ":" is the program's.
func (m machine) expand(value, root string) string {
	if m.system == "windows" {
		value = strings.ReplaceAll(value, `\`, "/")
	}
	switch {
	case strings.HasPrefix(value, "~"):
		return cmp.Or(under(m.home, value[1:])...)
	case strings.HasPrefix(value, ":"):
		return filepath.Join(root, value[1:])
	case filepath.IsAbs(value):
		return filepath.Clean(value)
	}
	return ""
}
