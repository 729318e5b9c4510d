package gamefile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"
)

// maxSheet is the size of the largest cue sheet or playlist. Ninety-nine
// tracks take about 10 kB.
const maxSheet = 256 << 10

var (
	cueFile  = regexp.MustCompile(`(?i)^FILE\s+(?:"([^"]+)"|(.+?))\s+(\S+)$`)
	cueTrack = regexp.MustCompile(`(?i)^(?:TRACK|INDEX|PREGAP|POSTGAP)\s`)
	gdiTrack = regexp.MustCompile(`^((?:\d+\s+){4})(?:"([^"]+)"|(.+?))\s+(\d+)$`)
)

// follow adds the files that a sheet names to the game's parts.
func (c *Content) follow(list part, find func(string) (part, error)) error {
	if list.size > maxSheet {
		return fmt.Errorf("%q is over %d KiB, too large for a list of tracks", list.name, maxSheet>>10)
	}
	var text bytes.Buffer
	if err := c.copy(context.Background(), &text, list); err != nil {
		return err
	}
	// The core reads the sheet too, so to make sense of these here would not help.
	if strings.Contains(strings.TrimRight(text.String(), "\x00"), "\x00") {
		return fmt.Errorf("%q is not plain text; if it is UTF-16, save it as UTF-8", list.name)
	}
	if body := strings.TrimSpace(text.String()); strings.Contains(body, "\r") && !strings.Contains(body, "\n") {
		return fmt.Errorf("the lines of %q end in carriage returns alone; save it with ordinary line ends", list.name)
	}
	ext := extension(list.name)
	names, layout := parseSheet(ext, text.String())
	if len(names) == 0 {
		return fmt.Errorf("%q names no tracks or discs", list.name)
	}
	c.layout = append(c.layout, layout...)
	for _, name := range names {
		if !filepath.IsAbs(name) {
			name = path.Join(path.Dir(list.name), name)
		}
		p, err := find(name)
		if errors.Is(err, fs.ErrNotExist) && !utf8.ValidString(name) {
			return fmt.Errorf("%q names %q in an old encoding; save it as UTF-8", list.name, name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%q names %q, which is missing; check its name, letter case included", list.name, name)
		}
		if err != nil {
			return err
		}
		c.parts = append(c.parts, p)
		if inner := extension(name); sheets[inner] {
			if ext != "m3u" || inner == "m3u" {
				return fmt.Errorf("%q names %q, which is a list and not a track", list.name, name)
			}
			if err := c.follow(p, find); err != nil {
				return err
			}
		}
	}
	return nil
}

// parseSheet returns the files that a sheet names, and the rest of what it
// says about the disc in one spelling.
func parseSheet(ext, text string) (names, layout []string) {
	add := func(name, rest string) {
		if name != "" {
			names = append(names, strings.ReplaceAll(name, `\`, "/"))
		}
		layout = append(layout, strings.ToUpper(strings.Join(strings.Fields(rest), " ")))
	}
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		line = strings.TrimSpace(line)
		switch ext {
		case "cue":
			if m := cueFile.FindStringSubmatch(line); m != nil {
				add(m[1]+m[2], m[3])
			} else if cueTrack.MatchString(line) {
				add("", line)
			}
		case "gdi":
			if m := gdiTrack.FindStringSubmatch(line); m != nil {
				add(m[2]+m[3], m[1]+m[4])
			}
		case "m3u":
			// RetroArch allows a label after a bar.
			if name, _, _ := strings.Cut(line, "|"); name != "" && name[0] != '#' {
				add(strings.TrimSpace(name), "disc")
			}
		}
	}
	return names, layout
}
