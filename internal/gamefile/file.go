// Package gamefile reads games as people keep them: cartridges, arcade sets, disc
// images and the sheets that list a disc's tracks, loose or in a zip or 7z archive.
//
// A game's hash depends on its content alone, after the patches beside it, and never on
// its name, its archive or its header. So two players have the same game exactly when
// their hashes match.
//
// A path names a file. For one of several games in an archive it goes on with # and the
// game's name there, as in RetroArch: "pack.zip#Pong (E).nes".
package gamefile

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu"
)

const (
	// MaxSize is the size of the largest game held in memory, after unpacking and
	// patching, and of the largest patch.
	MaxSize = 512 << 20
	// MaxDisc is the size of the largest disc or set of discs, and of all that a 7z
	// archive holds. Discs are never held in memory.
	MaxDisc = 16 << 30
)

// File is one game.
type File struct {
	Path string `json:"path"`
	// Name is the title to show.
	Name string `json:"name"`
	// Ext is the content's extension, in lower case and without the dot. An
	// arcade set, whose content is the archive as a whole, has "zip".
	Ext string `json:"ext"`
	// Console is as [Content.Console] returns it.
	Console string `json:"console,omitempty"`
	// Hash is a SHA-256 in hex.
	Hash string `json:"hash"`
	// OldHashes are those that version 1 gave copies of this game, where they differ
	// from Hash. It hashed a cartridge's file as it is.
	OldHashes []string `json:"old_hashes,omitempty"`
	// Unpatched has the hashes, today's and then version 1's, that a patched game has without its patches.
	Unpatched []string `json:"unpatched,omitempty"`

	// The rest is not in the results of a scan.

	// Data is a cartridge as an emulator is given it.
	Data []byte `json:"-"`
	// Header is the start of Data that describes the cartridge and is not hashed, if any.
	Header []byte `json:"-"`
	// Notes are sentences for the player about the patches beside the game.
	Notes []string `json:"-"`
}

// Answers reports whether a hash is of this game, today or in version 1, with or without its patches.
func (f *File) Answers(hash string) bool {
	return hash == f.Hash || slices.Contains(f.OldHashes, hash) || slices.Contains(f.Unpatched, hash)
}

// Load reads and hashes the game at path.
func Load(path string) (*File, error) { return LoadWith(path, emu.Overrides{}) }

// LoadWith is like [Load], with another header or no patches.
func LoadWith(path string, overrides emu.Overrides) (*File, error) {
	c, err := OpenWith(path, overrides)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	f, err := c.load(context.Background())
	if err == nil && c.kind == cartridge && f.Data == nil {
		f.Data, err = c.Bytes()
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (c *Content) load(ctx context.Context) (f *File, err error) {
	f = &File{Path: c.Path, Name: c.Name, Ext: c.Ext, Notes: c.notes}
	if c.isConverted() {
		err = c.loadCartridge(ctx, f)
	} else {
		f.Hash, err = c.hashParts(ctx)
	}
	f.Console = c.console
	return f, err
}

// isConverted reports whether the game may differ from the bytes of its file.
func (c *Content) isConverted() bool {
	return c.kind == cartridge && (c.parts[0].size <= maxConverted || len(c.patches) > 0)
}

func (c *Content) loadCartridge(ctx context.Context, f *File) error {
	stored, err := c.read(ctx, c.parts[0])
	if err != nil {
		return err
	}
	if cartridgeConsoles[c.Ext] != "" && c.archive == nil {
		for ext, magic := range archiveMagic {
			if bytes.HasPrefix(stored, []byte(magic)) {
				return fmt.Errorf("%s is a %s under another name; rename it to end in .%[2]s", c.Path, ext)
			}
		}
	}
	header, body := splitDump(c.Ext, stored)
	f.Hash = hashOf(body)
	if !bytes.Equal(body, stored) {
		f.OldHashes = []string{hashOf(stored)}
	}
	if len(c.patches) > 0 {
		patched, err := applyPatches(c.Ext, stored, c.patches)
		if err != nil {
			return err
		}
		header, body = splitDump(c.Ext, patched)
		if hash := hashOf(body); hash != f.Hash {
			f.Hash, f.OldHashes, f.Unpatched = hash, nil, append([]string{f.Hash}, f.OldHashes...)
		}
	}
	if c.overrides.ReplaceHeader {
		header = []byte(c.overrides.Header)
		if len(header) != headerSize(header) {
			return fmt.Errorf("%s is to be played with a header of no known kind; the host may have a newer nullmodem", c.Path)
		}
	}
	f.Header, f.Data = bytes.Clone(header), body
	if len(header) > 0 {
		f.Data = slices.Concat(header, body)
	}
	if c.console == "" {
		c.console = cartridgeConsole(f.Data)
	}
	return nil
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// hashParts hashes a game without holding it in memory.
func (c *Content) hashParts(ctx context.Context) (string, error) {
	var sums []string
	for _, p := range c.parts {
		if p.sheet != nil {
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
	for _, p := range c.parts {
		if p.sheet != nil {
			sums = append(sums, p.sheet.layout...)
		}
	}
	return hashOf([]byte(strings.Join(sums, "\n"))), nil
}
