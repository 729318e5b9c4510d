package libretro

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/internal/printable"
)

const platform = runtime.GOOS + "/" + runtime.GOARCH

// Core is an installed core.
type Core struct {
	// Path is its library.
	Path string
	// Name is for people. It may differ from a running console's Info.Name.
	Name string
	// Extensions are those of the games that it takes, in lower case and without dots.
	Extensions []string

	gpu      bool     // it draws with one, at least by default
	firmware []string // the BIOS files that it may need
}

// Cores lists the cores in dirs, then those in the folders where this system's
// packages and RetroArch keep them. It reads their .info files, and briefly runs
// any core that has none.
func Cores(dirs ...string) []Core {
	var cores []Core
	for _, path := range libraries(dirs) {
		core, described := describe(path)
		if !described {
			id, err := probe(path)
			if err != nil {
				continue
			}
			core.Name, core.Extensions = id.Name, id.Extensions
		}
		cores = append(cores, core)
	}
	return cores
}

// usualDirs lists where this system's packages and RetroArch keep cores. The
// first is the best place for a user to put one. The folders need not exist.
func usualDirs() []string {
	home, _ := os.UserHomeDir()
	config, _ := os.UserConfigDir()
	return coreDirs(runtime.GOOS, home, config, os.Getenv)
}

func coreDirs(system, home, config string, getenv func(string) string) []string {
	var dirs []string
	add := func(root string, paths ...string) {
		for _, path := range paths {
			if root != "" {
				dirs = append(dirs, filepath.Join(root, filepath.FromSlash(path)))
			}
		}
	}
	add(getenv("LIBRETRO_DIRECTORY"), ".")
	const steam = "steamapps/common/RetroArch/cores"
	switch system {
	case "windows":
		add(config, "RetroArch/cores")
		add(cmp.Or(getenv("SystemDrive"), "C:")+`\`, "RetroArch-Win64/cores", "RetroArch/cores")
		add(getenv("ProgramFiles(x86)"), "Steam/"+steam)
		add(home, "scoop/apps/retroarch/current/cores")
	case "darwin":
		add(config, "RetroArch/cores", "Steam/"+steam)
		add("/Applications", "RetroArch.app/Contents/Resources/cores")
	default:
		add(config, "retroarch/cores")
		triplet := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH] + "-linux-gnu"
		add("/usr", "lib/"+triplet+"/libretro", "lib64/libretro", "lib/libretro", "local/lib/libretro")
		add(home, ".var/app/org.libretro.RetroArch/config/retroarch/cores",
			"snap/retroarch/current/.config/retroarch/cores", ".local/share/Steam/"+steam)
	}
	return dirs
}

func libraryExt() string {
	return cmp.Or(map[string]string{"windows": ".dll", "darwin": ".dylib"}[runtime.GOOS], ".so")
}

// stem is the "nestopia" of nestopia_libretro.so.
func stem(path string) string {
	base := strings.ToLower(filepath.Base(path))
	return strings.TrimSuffix(strings.TrimSuffix(base, libraryExt()), "_libretro")
}

// libraries lists core files. Of two with one name, the first hides the second.
func libraries(dirs []string) (paths []string) {
	for _, dir := range slices.Concat(dirs, usualDirs()) {
		entries, _ := os.ReadDir(dir) // most of the folders do not exist
		for _, e := range entries {
			hides := func(path string) bool { return stem(path) == stem(e.Name()) }
			if strings.HasSuffix(strings.ToLower(e.Name()), "_libretro"+libraryExt()) && !slices.ContainsFunc(paths, hides) {
				paths = append(paths, filepath.Join(dir, e.Name()))
			}
		}
	}
	return paths
}

// describe reads the .info file of the core at path, if there is one.
func describe(path string) (Core, bool) {
	core := Core{Path: path, Name: stem(path)}
	dir := filepath.Dir(path)
	for _, dir := range []string{dir, filepath.Join(dir, "..", "info"), "/usr/share/libretro/info", "/usr/local/share/libretro/info"} {
		if text, err := os.ReadFile(filepath.Join(dir, stem(path)+"_libretro.info")); err == nil {
			core.readInfo(string(text))
			return core, len(core.Extensions) > 0
		}
	}
	return core, false
}

// readInfo reads lines of the form: key = "value".
func (c *Core) readInfo(text string) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), printable.Text(strings.Trim(value, "\" \t\r\n"))
		switch {
		case key == "corename":
			c.Name = cmp.Or(value, c.Name)
		case key == "supported_extensions":
			c.Extensions = splitExtensions(value)
		case key == "hw_render":
			c.gpu = value == "true"
		case strings.HasPrefix(key, "firmware") && strings.HasSuffix(key, "_path"):
			c.firmware = append(c.firmware, value)
		}
	}
}

func splitExtensions(list string) []string {
	return strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == '|' || r == ' ' || r == '.' })
}

// probe runs a core for just long enough to learn who it is.
func probe(path string) (identity, error) {
	child, id, err := start(path, defaultTimeout/loadPatience)
	if err != nil {
		return id, err
	}
	return id, child.close()
}
