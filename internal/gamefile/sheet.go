package gamefile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSheet is the size of the largest cue sheet or playlist. Ninety-nine
// tracks take about 10 kB.
const maxSheet = 256 << 10

// sheet is what a .cue, .gdi or .m3u says.
type sheet struct {
	stored []byte
	// names are the files that it names, with forward slashes.
	names []string
	// labels has what a playlist calls each of them, if anything.
	labels []string
	// layout is what it says of the disc apart from those, in one spelling. It is hashed.
	layout []string
	// clean is the sheet as every core reads it, with nameMark in place of each name.
	clean string
	// dataTracks are where a console's header may be.
	dataTracks []trackStart
}

const nameMark = "\x00"

type trackStart struct {
	file   int // among the names
	offset int64
}

// gap is the space between words, which may be a no-break space.
const gap = `[\s\p{Zs}]+`

var (
	cueFile  = regexp.MustCompile(`^(?i:FILE)` + gap + `(?:["“”]([^"“”]+)["“”]|(.+?))` + gap + `(\w+)$`)
	cueTrack = regexp.MustCompile(`^TRACK (\d\d?) (AUDIO|CDG|\w+(?:/(\d{4}))?)$`)
	cueTime  = regexp.MustCompile(`^(?:INDEX (\d\d?)|PREGAP|POSTGAP) (\d{1,3}):(\d\d?):(\d\d?)$`)
	gdiTrack = regexp.MustCompile(`^((?:\d+` + gap + `){4})(?:["“”]([^"“”]+)["“”]|(.+?))` + gap + `(\d+)$`)
	// cueRemark matches the remarks from which some cores learn a disc's sessions and loops.
	cueRemark = regexp.MustCompile(`^REM (SESSION|LEAD-IN|LEAD-OUT|PREGAP|SINGLE-DENSITY|HIGH-DENSITY|LOOP|NOLOOP)\b`)
)

func parseSheet(ext string, stored []byte) (*sheet, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), stored)
	text = bytes.TrimRight(text, "\x00\x1a") // DOS ended text with Ctrl-Z
	if err != nil || bytes.Contains(text, []byte(nameMark)) {
		return nil, errors.New("it is not plain text; save it as UTF-8")
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	s := &sheet{stored: stored}
	switch ext {
	case "cue":
		err = s.parseCue(lines)
	case "gdi":
		err = s.parseGDI(lines)
	default:
		s.parsePlaylist(lines)
	}
	if err == nil && len(s.names) == 0 {
		err = errors.New("it names no tracks or discs")
	}
	return s, err
}

func oneSpelling(text string) string { return strings.ToUpper(strings.Join(strings.Fields(text), " ")) }

func (s *sheet) addName(name, layout string) {
	s.names = append(s.names, strings.ReplaceAll(name, `\`, "/"))
	s.layout = append(s.layout, oneSpelling(layout))
}

func (s *sheet) parsePlaylist(lines []string) {
	for _, line := range lines {
		// RetroArch allows a label after a bar, and Windows copies a path with quotes.
		name, label, _ := strings.Cut(line, "|")
		if name = strings.Trim(strings.TrimSpace(name), `"`); name != "" && name[0] != '#' {
			s.addName(name, "disc")
			s.labels = append(s.labels, strings.TrimSpace(label))
			s.clean += nameMark + "\n"
		}
	}
}

func (s *sheet) parseGDI(lines []string) error {
	count := 0
	for n, line := range lines {
		if m := gdiTrack.FindStringSubmatch(line); m != nil {
			s.addName(m[2]+m[3], m[1]+m[4])
			s.clean += fmt.Sprintf("%s \"%s\" %s\n", oneSpelling(m[1]), nameMark, m[4])
		} else if count == 0 {
			count = number(line)
		} else if line != "" {
			return fmt.Errorf("line %d, %.60q, is not a track", n+1, line)
		}
	}
	if count > len(s.names) {
		return fmt.Errorf("it has %d of its %d tracks; copy it again", len(s.names), count)
	}
	s.clean = fmt.Sprintf("%d\n%s", len(s.names), s.clean)
	return nil
}

// number returns 0 for text that is none.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// cuePosition follows a cue sheet through its tracks.
type cuePosition struct {
	track            string // its TRACK line
	isData, hasStart bool
	sectorSize       int
	// The last INDEX in this file: its sector, its place in bytes, and the size of the sectors after it.
	sector, sizeAfter int
	offset            int64
}

func (s *sheet) parseCue(lines []string) error {
	var at cuePosition
	var clean strings.Builder
	for n, line := range lines {
		plain := oneSpelling(line)
		word, _, _ := strings.Cut(plain, " ")
		file, track, time := cueFile.FindStringSubmatch(line), cueTrack.FindStringSubmatch(plain), cueTime.FindStringSubmatch(plain)
		switch {
		case file != nil:
			s.addName(file[1]+file[2], file[3])
			fmt.Fprintf(&clean, "FILE \"%s\" %s\n", nameMark, strings.ToUpper(file[3]))
			at.sector, at.sizeAfter, at.offset = 0, 0, 0
		case track != nil && len(s.names) > 0:
			if err := at.checkStart(); err != nil {
				return err
			}
			s.layout = append(s.layout, plain)
			fmt.Fprintf(&clean, "  TRACK %02d %s\n", number(track[1]), track[2])
			at.track, at.hasStart, at.isData = plain, false, track[2] != "AUDIO"
			at.sectorSize = cmp.Or(number(track[3]), rawSector)
		case time != nil && at.track != "":
			s.layout = append(s.layout, plain)
			minutes, seconds, frames := number(time[2]), number(time[3]), number(time[4])
			if word == "INDEX" {
				s.addIndex(&at, number(time[1]), (minutes*60+seconds)*75+frames)
				word = fmt.Sprintf("INDEX %02d", number(time[1]))
			}
			fmt.Fprintf(&clean, "    %s %02d:%02d:%02d\n", word, minutes, seconds, frames)
		case word == "FILE" || word == "TRACK" || word == "INDEX" || word == "PREGAP" || word == "POSTGAP":
			return fmt.Errorf("line %d, %.60q, is incomplete or out of place", n+1, line)
		case word == "CATALOG" || cueRemark.MatchString(plain):
			clean.WriteString(plain + "\n")
		case (word == "FLAGS" || word == "ISRC") && at.track != "":
			clean.WriteString("    " + plain + "\n")
		}
	}
	s.clean = clean.String()
	if at.track == "" && len(s.names) > 0 {
		return errors.New("it has no TRACK line")
	}
	return at.checkStart()
}

func (at *cuePosition) checkStart() error {
	if at.track != "" && !at.hasStart {
		return fmt.Errorf("%s has no INDEX 01 line", at.track)
	}
	return nil
}

func (s *sheet) addIndex(at *cuePosition, index, sector int) {
	at.offset += int64(sector-at.sector) * int64(cmp.Or(at.sizeAfter, at.sectorSize))
	at.sector, at.sizeAfter = sector, at.sectorSize
	if index == 1 {
		at.hasStart = true
		if at.isData {
			s.dataTracks = append(s.dataTracks, trackStart{len(s.names) - 1, at.offset})
		}
	}
}

// text returns the clean sheet with these names for its files.
func (s *sheet) text(names []string) string {
	var text strings.Builder
	for i, piece := range strings.Split(s.clean, nameMark) {
		if i > 0 {
			text.WriteString(names[i-1])
		}
		text.WriteString(piece)
	}
	return text.String()
}
