package play

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/linked"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/gamefile"
)

// Paddles names the built-in game, and is its hash.
const Paddles = "paddles"

// ErrNoGame is wrapped by the error for a game that this machine does not have.
var ErrNoGame = errors.New("you do not have the game")

// Game is something to play: a file, or paddles.
type Game struct {
	Title, Hash string
	file        emu.Game
	// header is the one that it is played with, as [gamefile.File.Header].
	header []byte
	// oldHashes and unpatched are as in [gamefile.File].
	oldHashes, unpatched []string
	// notes has what the player is still to be told of its patches.
	notes chan string
}

// File describes the game to a system.
func (g *Game) File() emu.Game { return g.file }

// LoadGame reads the game at a path. "paddles" and "" are the built-in game.
func LoadGame(path string) (*Game, error) {
	if path == "" || strings.EqualFold(path, Paddles) {
		return &Game{Title: Paddles, Hash: Paddles}, nil
	}
	file, err := gamefile.Load(path)
	if err != nil {
		return nil, err
	}
	return gameOf(file), nil
}

// LoadFromLibrary is like [LoadGame], for a game in the library of the node in dir. It
// also finds the saves that version 1 made with the library's other dumps of that game.
func LoadFromLibrary(dir, path string) (*Game, error) {
	file, err := LibraryCache(dir).Load(path)
	if err != nil {
		return nil, err
	}
	return gameOf(file), nil
}

func gameOf(file *gamefile.File) *Game {
	g := &Game{
		Title: file.Name, Hash: file.Hash, file: emu.Game{Path: file.Path, Ext: file.Ext, Console: file.Console},
		header: file.Header, oldHashes: file.OldHashes, unpatched: file.Unpatched, notes: make(chan string, len(file.Notes)),
	}
	for _, note := range file.Notes {
		g.notes <- note
	}
	close(g.notes)
	return g
}

// answers is as [gamefile.File.Answers], and false for a nil game.
func (g *Game) answers(hash string) bool {
	return g != nil && (g.Hash == hash || slices.Contains(g.oldHashes, hash) || slices.Contains(g.unpatched, hash))
}

// as returns the game with or without its patches, whichever has a hash that it answers to.
func (g *Game) as(hash string) (*Game, error) {
	if !slices.Contains(g.unpatched, hash) {
		return g, nil
	}
	overrides := emu.Overrides{NoPatches: true}
	file, err := gamefile.LoadWith(g.file.Path, overrides)
	if err != nil {
		return nil, err
	}
	file.Notes = []string{fmt.Sprintf("%s is played without the patch beside it, as the room or the recording has it", g.Title)}
	plain := gameOf(file)
	plain.file.Overrides = overrides
	return plain, nil
}

// withHeader returns the game with the header of another machine's dump.
func (g *Game) withHeader(header []byte) *Game {
	if bytes.Equal(g.header, header) {
		return g
	}
	other := *g
	other.header, other.file.Overrides.ReplaceHeader, other.file.Overrides.Header = header, true, string(header)
	return &other
}

// tellOfPatches tells the player once.
func (c *Config) tellOfPatches(game *Game) {
	if game.notes != nil {
		for note := range game.notes {
			c.warn(note)
		}
	}
}

func (g *Game) handheld(language string, clock time.Time) linked.Handheld {
	return linked.Handheld{Title: g.Title, Hash: g.Hash, Game: g.file, Language: language, Clock: clock}
}

func describeGame(title, hash string) string {
	if hash == Paddles {
		return Paddles
	}
	return fmt.Sprintf("%q (hash %.12s)", title, hash)
}

// mismatch is the error for a game that was named, and is not the one that is needed.
func (g *Game) mismatch(needer, title, hash string) error {
	return fmt.Errorf("%s is of %s, and yours is %s: both need the same region, revision and patches",
		needer, describeGame(title, hash), describeGame(g.Title, g.Hash))
}

// findGame returns the game with a hash: the one at hand, one from the game
// folders, or one beside that at hand.
func (c *Config) findGame(ctx context.Context, atHand *Game, title, hash string) (*Game, error) {
	switch {
	case c.QuickMatch != nil && hash != c.QuickMatch.Hash:
		return nil, errOtherGame
	case atHand.answers(hash):
		return atHand.as(hash)
	case hash == Paddles:
		return LoadGame(Paddles)
	}
	var dirs []string
	if c.GameDirs != nil {
		dirs = c.GameDirs()
	}
	cache := LibraryCache(c.Dir)
	file, err := cache.Find(ctx, dirs, hash)
	if errors.Is(err, gamefile.ErrNotFound) && atHand != nil && atHand.file.Path != "" {
		beside := filepath.Dir(gamefile.LoosePath(atHand.file.Path))
		dirs = append(slices.Clip(dirs), beside)
		file, err = cache.FindAmong(ctx, beside, hash)
	}
	if len(dirs) == 0 {
		return nil, fmt.Errorf("%w %s: name its file, or its folder with --games", ErrNoGame, describeGame(title, hash))
	}
	if errors.Is(err, gamefile.ErrNotFound) {
		return nil, fmt.Errorf("%w %s in %s: a copy of another region or revision, or with another patch, is another game", ErrNoGame, describeGame(title, hash), strings.Join(dirs, " or "))
	}
	if err != nil {
		return nil, err
	}
	game := gameOf(file)
	if err := c.checkGame(game); err != nil {
		return nil, err
	}
	return game.as(hash)
}

func (c *Config) checkGame(game *Game) error {
	if c.CheckGame == nil || game.file.Path == "" {
		return nil
	}
	return c.CheckGame(game.file.Path)
}

// LibraryCache is where the hashes of a node's games are remembered.
func LibraryCache(dir string) gamefile.Cache {
	return gamefile.Cache(filepath.Join(dir, "library.cache"))
}
