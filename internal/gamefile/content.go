package gamefile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu"
	ondisk "github.com/nullmodem-net/nullmodem/internal/folder"
)

type kind int

const (
	cartridge kind = iota
	disc           // one image
	listed         // a sheet, and the tracks or discs that it names
	arcade         // an archive of one board's chips
)

// part is one file of a game, on disk or in an archive.
type part struct {
	name string // with forward slashes: a path on disk, or from the archive's root
	size int64
	open func() (io.ReadCloser, error)
	// sheet is what the file says if it is a sheet, and named has the index among the
	// game's parts of each file that it names.
	sheet *sheet
	named []int
}

// Content is a game that has been recognised but not yet read.
type Content struct {
	// Path, Name and Ext are as in File.
	Path, Name, Ext string

	kind      kind
	console   string
	parts     []part   // the first is the one that a core is given
	archive   *archive // nil for a loose game
	patches   []string
	notes     []string
	overrides emu.Overrides
}

// Open recognises the game at path, reading little more than its list of files and its header.
func Open(path string) (*Content, error) { return OpenWith(path, emu.Overrides{}) }

// OpenWith is like [Open], with another header or no patches.
func OpenWith(path string, overrides emu.Overrides) (*Content, error) {
	file, member := splitPath(path)
	s, err := openSource(file)
	if err != nil {
		return nil, err
	}
	var c *Content
	parts, err := s.pick(member)
	if err == nil {
		c, err = s.content(parts, &patchIndex{}, overrides)
	}
	if err == nil && c.console == "" && c.isConverted() {
		_, err = c.load(context.Background()) // which finds the console
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return c, nil
}

// Close releases the archive, if the game is in one.
func (c *Content) Close() { c.archive.close() }

// splitPath parts the file on disk from the name of a game in it, which may be empty.
func splitPath(path string) (file, member string) {
	for i, r := range path {
		if r == '#' && archiveMagic[extension(path[:i])] != "" && isFile(path[:i]) && !isFile(path) {
			return path[:i], filepath.ToSlash(path[i+1:])
		}
	}
	return path, ""
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// LoosePath returns path, or for one of several games in an archive, the path that it
// would have if it lay beside the archive. Its saves and patches are named after that.
func LoosePath(path string) string {
	file, member := splitPath(path)
	if member == "" {
		return path
	}
	return filepath.Join(filepath.Dir(file), filepath.Base(member))
}

// Paths returns the files on disk that the game at path is made of: its own, those that
// its sheet names, and its patches.
func Paths(path string) []string {
	file, _ := splitPath(path)
	c, err := Open(path)
	if err != nil {
		return []string{file}
	}
	defer c.Close()
	return append(append([]string{file}, c.tracks()...), c.patches...)
}

// tracks returns the files on disk that a loose sheet names.
func (c *Content) tracks() (paths []string) {
	if c.archive == nil {
		for _, p := range c.parts[1:] {
			paths = append(paths, filepath.FromSlash(p.name))
		}
	}
	return paths
}

// source is a file on disk, and the games in it.
type source struct {
	path    string
	archive *archive
	games   [][]part // several parts are an arcade set
}

func openSource(file string) (*source, error) {
	info, err := os.Stat(file)
	switch ext := extension(filepath.Base(file)); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("game %s: %w; check the name and the folder", file, fs.ErrNotExist)
	case err != nil:
		return nil, fmt.Errorf("cannot read the game: %w", err)
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name a game file inside it", file)
	case !ondisk.IsFile(info):
		return nil, fmt.Errorf("%s is not an ordinary file, so it cannot be a game", file)
	case info.Size() == 0:
		return nil, fmt.Errorf("%s is empty; copy or download the game again", file)
	case otherArchives[ext]:
		return nil, fmt.Errorf("%s is a .%s archive; unpack it, or pack the game as a .zip or .7z", file, ext)
	case archiveMagic[ext] == "":
		return &source{path: file, games: [][]part{{loosePart(file, info)}}}, nil
	}
	s := &source{path: file}
	if s.archive, err = openArchive(file); err != nil {
		return nil, err
	}
	if s.games, err = s.archive.games(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func loosePart(file string, info fs.FileInfo) part {
	return part{name: filepath.ToSlash(file), size: info.Size(), open: func() (io.ReadCloser, error) { return os.Open(file) }}
}

func (s *source) close() { s.archive.close() }

// pathOf returns the path that names one of the games.
func (s *source) pathOf(game []part) string {
	if len(s.games) == 1 {
		return s.path
	}
	return s.path + "#" + game[0].name
}

// pick returns the game that member names, with or without its folder and in any letter
// case, or with no member the only game.
func (s *source) pick(member string) ([]part, error) {
	var alike [][]part
	for _, game := range s.games {
		name := game[0].name
		if name == member {
			return game, nil
		}
		if member == "" || sameName(name, member) || sameName(path.Base(name), member) {
			alike = append(alike, game)
		}
	}
	if len(alike) == 1 {
		return alike[0], nil
	}
	const most = 8
	var names []string
	for _, game := range s.games[:min(len(s.games), most)] {
		names = append(names, fmt.Sprintf("%q", game[0].name))
	}
	if len(s.games) > most {
		names = append(names, "and more")
	}
	cause := fmt.Sprintf("%d games", len(s.games))
	if len(alike) == 0 {
		cause = fmt.Sprintf("no game named %q", member)
	}
	return nil, fmt.Errorf("%s holds %s; name one after a #, as in %q. Its games are %s",
		s.path, cause, filepath.Base(s.path)+"#"+s.games[0][0].name, strings.Join(names, ", "))
}

// content recognises one of the games. It shares the source's archive.
func (s *source) content(parts []part, patches *patchIndex, overrides emu.Overrides) (*Content, error) {
	c := &Content{
		Path: s.pathOf(parts), Name: title(filepath.Base(s.path)), Ext: extension(parts[0].name),
		parts: parts, archive: s.archive, overrides: overrides,
	}
	if len(s.games) > 1 {
		c.Name = title(c.MainName())
	}
	limit := int64(MaxSize)
	switch {
	case len(parts) > 1:
		c.kind, c.Ext, c.console = arcade, "zip", Arcade
	case discs[c.Ext]:
		c.kind, limit = disc, MaxDisc
	case sheets[c.Ext]:
		c.kind, limit = listed, MaxDisc
		if err := c.follow(0); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Path, err)
		}
	default:
		c.console = cartridgeConsoles[c.Ext]
	}
	if err := c.fits(c.parts, limit); err != nil {
		return nil, err
	}
	if !overrides.NoPatches {
		c.usePatches(patches.beside(s.path, s.patchNames(parts)))
	}
	if c.console == "" && !c.isConverted() {
		c.console = c.discConsole(c.parts[0])
	}
	return c, nil
}

func (c *Content) fits(parts []part, limit int64) error {
	left := limit
	for _, p := range parts {
		if p.size < 0 || p.size > left {
			return damaged("%s holds more than %d MiB, the limit for such a game; check that it is the right file", c.Path, limit>>20)
		}
		left -= p.size
	}
	if left == limit {
		return fmt.Errorf("the game in %s is empty; copy or download it again", c.Path)
	}
	return nil
}

// damageError is the error for an archive or a patch that cannot be used. A scan reports
// these, and passes over other files that are no games in silence.
type damageError struct{ error }

func damaged(format string, args ...any) error { return damageError{fmt.Errorf(format, args...)} }

func (c *Content) read(ctx context.Context, p part) ([]byte, error) {
	if err := c.fits([]part{p}, MaxSize); err != nil {
		return nil, err
	}
	data := make(filling, 0, p.size)
	err := c.copy(ctx, &data, p)
	return data, err
}

// filling is a writer that, unlike bytes.Buffer, asks for no room to spare.
type filling []byte

func (f *filling) Write(b []byte) (int, error) {
	*f = append(*f, b...)
	return len(b), nil
}

func (c *Content) copy(ctx context.Context, to io.Writer, p part) error {
	from, err := p.open()
	if err == nil {
		defer from.Close()
	}
	const betweenChecks = 4 << 20
	for copied := int64(betweenChecks); err == nil && copied == betweenChecks; {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		copied, err = io.Copy(to, io.LimitReader(from, betweenChecks))
	}
	var system *fs.PathError
	switch {
	case err == nil:
		return nil
	case c.archive == nil || errors.As(err, &system):
		return fmt.Errorf("cannot read the game: %w", err)
	}
	return c.archive.broken(err)
}

func extension(name string) string {
	return strings.ToLower(strings.TrimSpace(strings.TrimPrefix(path.Ext(name), ".")))
}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

// title drops the extension from a file's name, or both from "Pong.nes.zip".
func title(base string) string {
	name := stem(base)
	if archiveMagic[extension(base)] != "" && isGame(name) {
		name = stem(name)
	}
	if name = strings.TrimSpace(name); name == "" {
		name = base
	}
	return strings.ToValidUTF8(name, "\uFFFD")
}
