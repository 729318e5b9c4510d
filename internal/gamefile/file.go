// Package gamefile reads games as people keep them: loose or zipped
// cartridges, arcade sets, disc images and the sheets that list a disc's
// tracks. A game's hash depends on its content alone, never on its name or its
// packing, so two players have the same game exactly when their hashes match.
package gamefile

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	ondisk "github.com/nullmodem-net/nullmodem/internal/folder"
)

const (
	// MaxSize is the size of the largest game held in memory, after unzipping.
	MaxSize = 512 << 20
	// MaxDisc is the size of the largest disc, or set of discs. Discs are
	// never held in memory.
	MaxDisc = 16 << 30
)

// File is one game.
type File struct {
	// Path is the file on disk, which may be a zip.
	Path string
	// Name is the title to show.
	Name string
	// Ext is the content's extension, in lower case and without the dot. An
	// arcade set, whose content is the archive as a whole, has "zip".
	Ext string
	// Console is as [Content.Console] returns it.
	Console string
	// Data is the content. It is nil for a disc or an arcade set, and in the
	// results of a scan.
	Data []byte
	// Hash is a SHA-256 in hex. For a game of one file it is that file's.
	Hash string
}

// Load reads and hashes the game at path.
func Load(path string) (*File, error) {
	c, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	f := &File{Path: path, Name: c.Name, Ext: c.Ext, Console: c.Console()}
	if c.kind != cartridge {
		if f.Hash, err = c.hash(context.Background()); err != nil {
			return nil, err
		}
		return f, nil
	}
	if f.Data, err = c.Bytes(); err != nil {
		return nil, err
	}
	if cartridges[c.Ext] && !c.Zipped() && bytes.HasPrefix(f.Data, []byte("PK\x03\x04")) {
		return nil, fmt.Errorf("%s is a zip under another name; rename it to end in .zip", path)
	}
	sum := sha256.Sum256(f.Data)
	f.Hash = hex.EncodeToString(sum[:])
	return f, nil
}

type kind int

const (
	cartridge kind = iota
	disc           // one image
	sheet          // a text that names tracks or discs
	arcade         // a zip of one board's chips
)

// part is one file of a game, on disk or in a zip.
type part struct {
	name string // with forward slashes, from the game's folder or the zip's root
	size int64
	open func() (io.ReadCloser, error)
}

// Content is a game that has been recognised but not yet read.
type Content struct {
	// Path, Name and Ext are as in File.
	Path, Name, Ext string

	kind    kind
	parts   []part   // the first is the one that a core is given
	layout  []string // what the sheets say apart from file names
	archive *zip.ReadCloser
}

// Open recognises the game at path, reading no more than its list of files.
func Open(path string) (*Content, error) {
	c := &Content{Path: path}
	if err := c.recognise(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Paths returns path and, if that is a sheet, the files that it names.
func Paths(path string) []string {
	c, err := Open(path)
	if err != nil {
		return []string{path}
	}
	defer c.Close()
	return append([]string{path}, c.tracks()...)
}

// tracks returns the files on disk that a loose sheet names.
func (c *Content) tracks() (paths []string) {
	if !c.Zipped() {
		for _, p := range c.parts[1:] {
			paths = append(paths, c.onDisk(p.name))
		}
	}
	return paths
}

func (c *Content) recognise() error {
	info, err := os.Stat(c.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("game %s: %w; check the name and the folder", c.Path, fs.ErrNotExist)
	case err != nil:
		return fmt.Errorf("cannot read the game: %w", err)
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name a game file inside it", c.Path)
	case !ondisk.IsFile(info):
		return fmt.Errorf("%s is not an ordinary file, so it cannot be a game", c.Path)
	case info.Size() == 0:
		return fmt.Errorf("%s is empty; copy or download the game again", c.Path)
	}

	base := filepath.Base(c.Path)
	find := c.beside
	switch ext := extension(base); {
	case otherArchives[ext]:
		return fmt.Errorf("%s is a .%s archive; unpack it, or pack the game as a .zip", c.Path, ext)
	case ext == "zip":
		if find, err = c.unzip(); err != nil {
			return err
		}
	default:
		main, err := find(base)
		if err != nil {
			return err
		}
		c.parts = []part{main}
	}

	c.Name, c.Ext = title(base), "zip"
	if c.kind != arcade {
		c.Ext = extension(c.parts[0].name)
	}
	switch {
	case discs[c.Ext]:
		c.kind = disc
	case sheets[c.Ext]:
		c.kind = sheet
		if err := c.follow(c.parts[0], find); err != nil {
			return fmt.Errorf("%s: %w", c.Path, err)
		}
	}
	if c.kind == disc || c.kind == sheet {
		return c.fits(c.parts, MaxDisc)
	}
	return c.fits(c.parts, MaxSize)
}

// beside finds a file by its name from the game's folder.
func (c *Content) beside(name string) (part, error) {
	file := c.onDisk(name)
	info, err := os.Stat(file)
	if err != nil {
		return part{}, err
	}
	if !ondisk.IsFile(info) {
		return part{}, fmt.Errorf("%s is not an ordinary file", file)
	}
	return part{name, info.Size(), func() (io.ReadCloser, error) { return os.Open(file) }}, nil
}

func (c *Content) onDisk(name string) string {
	if name = filepath.FromSlash(name); filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(c.Path), name)
}

func (c *Content) fits(parts []part, limit int64) error {
	left := limit
	for _, p := range parts {
		if p.size < 0 || p.size > left {
			return fmt.Errorf("%s holds more than %d MiB, the limit for such a game; check that it is the right file", c.Path, limit>>20)
		}
		left -= p.size
	}
	if left == limit {
		return fmt.Errorf("the game in %s is empty; copy or download it again", c.Path)
	}
	return nil
}

// Close releases the zip, if the game is in one.
func (c *Content) Close() {
	if c.archive != nil {
		c.archive.Close()
	}
}

// Zipped reports whether Path is a zip.
func (c *Content) Zipped() bool { return c.archive != nil }

// MainName returns the name of the game's main file, without its folder.
func (c *Content) MainName() string { return path.Base(c.parts[0].name) }

// Bytes reads the game's main file: the cartridge, the image or the sheet.
func (c *Content) Bytes() ([]byte, error) {
	if err := c.fits(c.parts[:1], MaxSize); err != nil {
		return nil, err
	}
	data := make(filling, 0, c.parts[0].size)
	err := c.copy(context.Background(), &data, c.parts[0])
	return data, err
}

// filling is a writer that, unlike bytes.Buffer, asks for no room to spare.
type filling []byte

func (f *filling) Write(b []byte) (int, error) {
	*f = append(*f, b...)
	return len(b), nil
}

// Place returns the path of the game's main file, unzipped. A cartridge, and
// anything zipped, is written under dir, away from the saves and patches that
// may lie beside the original. A loose disc stays where it is.
func (c *Content) Place(dir string) (string, error) {
	if !c.Zipped() && c.kind != cartridge {
		return c.Path, nil
	}
	for _, p := range c.parts {
		if err := c.write(dir, p); err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, filepath.FromSlash(c.parts[0].name)), nil
}

func (c *Content) write(dir string, p part) error {
	name := filepath.FromSlash(p.name)
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%s holds %q, which is not a name that can be unpacked; zip the game again", c.Path, p.name)
	}
	name = filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(c.copy(context.Background(), file, p), file.Close())
}

func (c *Content) copy(ctx context.Context, to io.Writer, p part) error {
	from, err := p.open()
	if err == nil {
		defer from.Close()
	}
	const betweenChecks = 4 << 20
	for err == nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		_, err = io.CopyN(to, from, betweenChecks)
	}
	var system *fs.PathError
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case errors.As(err, &system):
		return fmt.Errorf("cannot read the game: %w", err)
	}
	return c.broken(err)
}

func (c *Content) hash(ctx context.Context) (string, error) {
	var sums []string
	for _, p := range c.parts {
		if c.kind == sheet && sheets[extension(p.name)] {
			continue
		}
		h := sha256.New()
		if err := c.copy(ctx, h, p); err != nil {
			return "", err
		}
		sums = append(sums, hex.EncodeToString(h.Sum(nil)))
	}
	switch c.kind {
	case cartridge, disc:
		return sums[0], nil
	case arcade:
		// Arcade cores know a chip by its checksum, whatever its name and place.
		slices.Sort(sums)
	}
	sum := sha256.Sum256([]byte(strings.Join(append(sums, c.layout...), "\n")))
	return hex.EncodeToString(sum[:]), nil
}

func extension(name string) string {
	return strings.ToLower(strings.TrimSpace(strings.TrimPrefix(path.Ext(name), ".")))
}

// title drops the extension from a file's name, or both from "Pong.nes.zip".
func title(base string) string {
	name := strings.TrimSuffix(base, path.Ext(base))
	if extension(base) == "zip" && isGame(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	if name = strings.TrimSpace(name); name == "" {
		name = base
	}
	return strings.ToValidUTF8(name, "\uFFFD")
}
