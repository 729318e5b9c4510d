package libretro

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/internal/printable"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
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
	required []string // those of them that its info file does not call optional
	consoles []string // the parts of its databases' names, such as "Sega" and "Saturn"
}

// ID begins the name of the core's file, as "nestopia" does nestopia_libretro.so.
func (c Core) ID() string { return stem(c.Path) }

// Cores lists the cores in dirs, then those in the folders where this system's
// packages and RetroArch keep them. It reads their .info files, and briefly runs
// any core that has none.
func Cores(dirs ...string) []Core {
	var cores []Core
	infoDirs := retroarch.Find().Info
	paths, _ := libraries(dirs)
	for _, path := range paths {
		core, described := describe(path, infoDirs)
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

func libraryExt() string {
	return cmp.Or(map[string]string{"windows": ".dll", "darwin": ".dylib"}[runtime.GOOS], ".so")
}

// stem is the "nestopia" of nestopia_libretro.so.
func stem(path string) string {
	base := strings.ToLower(filepath.Base(path))
	return strings.TrimSuffix(strings.TrimSuffix(base, libraryExt()), "_libretro")
}

// libraries lists core files. Of two with one name, the first hides the second.
func libraries(dirs []string) (paths, hidden []string) {
	for _, dir := range slices.Concat(dirs, retroarch.Find().Cores) {
		entries, _ := os.ReadDir(dir) // most of the folders do not exist
		for _, e := range entries {
			switch path := filepath.Join(dir, e.Name()); {
			case !strings.HasSuffix(strings.ToLower(e.Name()), "_libretro"+libraryExt()):
			case slices.ContainsFunc(paths, func(other string) bool { return stem(other) == stem(path) }):
				hidden = append(hidden, path)
			default:
				paths = append(paths, path)
			}
		}
	}
	return paths, hidden
}

// describe reads the .info file of the core at path, if there is one.
func describe(path string, infoDirs []string) (Core, bool) {
	core := Core{Path: path, Name: stem(path)}
	dir := filepath.Dir(path)
	for _, dir := range append([]string{dir, filepath.Join(dir, "..", "info")}, infoDirs...) {
		if text, err := os.ReadFile(filepath.Join(dir, stem(path)+"_libretro.info")); err == nil {
			core.readInfo(string(text))
			return core, len(core.Extensions) > 0
		}
	}
	return core, false
}

func (c *Core) readInfo(text string) {
	info := retroarch.ParseSettings(text)
	value := func(key string) string { return printable.Text(info[key]) }
	c.Name, c.Extensions, c.gpu = cmp.Or(value("corename"), c.Name), splitExtensions(value("supported_extensions")), value("hw_render") == "true"
	for i := 0; value(fmt.Sprintf("firmware%d_path", i)) != ""; i++ {
		c.firmware = append(c.firmware, value(fmt.Sprintf("firmware%d_path", i)))
		if value(fmt.Sprintf("firmware%d_opt", i)) == "false" {
			c.required = append(c.required, c.firmware[i])
		}
	}
	if databases := value("database"); databases != "" {
		c.consoles = strings.Split(strings.ReplaceAll(databases, " - ", "|"), "|")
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
