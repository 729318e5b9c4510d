// Package buildbot gets cores from libretro's download server.
//
// The server has a folder for each system, with a zip of each core and an index of their
// checksums. It rebuilds the cores every night, so no checksum can be known in advance: the
// index finds damage, and only HTTPS says who sent the file.
package buildbot

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/nullmodem-net/nullmodem/internal/printable"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
)

// Official is libretro's own server.
const Official Server = "https://buildbot.libretro.com"

// The limits on what is downloaded and unpacked, in bytes.
const (
	maxIndex   = 1 << 20
	maxInfoZip = 16 << 20
	maxInfo    = 256 << 10
	maxZip     = 256 << 20
	maxLibrary = 1 << 30
)

// Server is the URL of a server that is laid out as the official one.
type Server string

// Core is what a player is shown before agreeing to a download.
type Core struct {
	// ID begins the name of the core's file, as "nestopia" does nestopia_libretro.so.
	ID      string `json:"id"`
	Name    string `json:"name"`
	Licence string `json:"licence"`
	URL     string `json:"url"`
}

// platform is the server's folder for this system, or "" if it has none.
var platform = map[string]string{
	"linux/amd64": "linux/x86_64", "linux/arm64": "linux/aarch64", "windows/amd64": "windows/x86_64",
	"darwin/amd64": "apple/osx/x86_64", "darwin/arm64": "apple/osx/arm64",
}[runtime.GOOS+"/"+runtime.GOARCH]

var librarySuffix = "_libretro" + cmp.Or(map[string]string{"windows": ".dll", "darwin": ".dylib"}[runtime.GOOS], ".so")

const infoSuffix = "_libretro.info"

func (s Server) url(path string) string { return strings.TrimRight(string(s), "/") + "/" + path }

func (s Server) latest(name string) string { return s.url("nightly/" + platform + "/latest/" + name) }

func (s Server) zipOf(id string) string { return s.latest(id + librarySuffix + ".zip") }

// catalog is what the server has for this system.
type catalog struct {
	checksums map[string]uint32 // the CRC-32 of each core's library, by the core's ID
	infos     *zip.Reader
	infosURL  string
}

func (s Server) catalog(ctx context.Context) (*catalog, error) {
	if platform == "" {
		return nil, fmt.Errorf("libretro builds no cores for %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	var index, infos bytes.Buffer
	indexURL := s.latest(".index-extended")
	if err := download(ctx, indexURL, &index, maxIndex, nil); err != nil {
		return nil, err
	}
	c := &catalog{checksums: parseIndex(index.String()), infosURL: s.url("assets/frontend/info.zip")}
	if len(c.checksums) == 0 {
		return nil, damaged(indexURL, errors.New("it lists no core"))
	}
	err := download(ctx, c.infosURL, &infos, maxInfoZip, nil)
	if err != nil {
		return nil, err
	}
	if c.infos, err = zip.NewReader(bytes.NewReader(infos.Bytes()), int64(infos.Len())); err != nil {
		return nil, damaged(c.infosURL, err)
	}
	return c, nil
}

func damaged(url string, cause error) error {
	return fmt.Errorf("the download %s is damaged: %w. Nothing was changed; try again later", url, cause)
}

// validID matches only what is safe in a file's name and in a URL.
var validID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// parseIndex reads lines such as "2025-01-31 0a1b2c3d mgba_libretro.so.zip", and skips all others.
func parseIndex(text string) map[string]uint32 {
	checksums := map[string]uint32{}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			continue
		}
		checksum, err := strconv.ParseUint(fields[1], 16, 32)
		id, isCore := strings.CutSuffix(fields[2], librarySuffix+".zip")
		if err == nil && isCore && validID.MatchString(id) {
			checksums[id] = uint32(checksum)
		}
	}
	return checksums
}

// info returns a core's info file, which is empty if the server has none.
func (c *catalog) info(id string) ([]byte, error) {
	var text bytes.Buffer
	if err := unpack(c.infos, id+infoSuffix, &text, maxInfo); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(c.infosURL, err)
	}
	return text.Bytes(), nil
}

// Find looks in the server's list for the core with an ID or a name. The name may come
// from a peer: it is only compared, and never becomes part of an address or a path.
func (s Server) Find(ctx context.Context, name string) (Core, error) {
	c, err := s.catalog(ctx)
	if err != nil {
		return Core{}, err
	}
	var found Core
	for _, id := range slices.Sorted(maps.Keys(c.checksums)) {
		text, err := c.info(id)
		if err != nil {
			return Core{}, err
		}
		info := retroarch.ParseSettings(string(text))
		core := Core{id, cmp.Or(printable.Text(info["corename"]), id), cmp.Or(printable.Text(info["license"]), "not stated"), s.zipOf(id)}
		if retroarch.Alike(name, id) {
			return core, nil
		}
		if found.ID == "" && retroarch.Alike(name, core.Name) {
			found = core
		}
	}
	if found.ID == "" {
		return found, s.lacks(name)
	}
	return found, nil
}

func (s Server) lacks(name string) error {
	return fmt.Errorf("%s has no core named %.64q for this system", s, name)
}
