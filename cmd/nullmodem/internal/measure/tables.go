package measure

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// busy is the share of the machine, in percent, past which players may have waited for a core.
const busy = 60

// sections draws each marked region of the page.
var sections = map[string]func(results) string{
	"machine":      machine,
	"summary":      summaryTable,
	"own-press":    ownPressTable,
	"headline":     headlineTable,
	"networks":     networksTable,
	"host-goes":    hostGoesTable,
	"cost":         costTable,
	"large-states": largeStatesTable,
	"hour":         hourTable,
	"node":         nodeTable,
}

var region = regexp.MustCompile(`(?s)<!-- figures: (\S+) -->\n.*?<!-- end -->`)

// fill redraws the regions of a page, which must have each section once.
func fill(page string, r results) (string, error) {
	for name := range sections {
		if n := strings.Count(page, "<!-- figures: "+name+" -->\n"); n != 1 {
			return "", fmt.Errorf("the page has %d regions named %s, and should have one", n, name)
		}
	}
	if n := len(region.FindAllString(page, -1)); n != len(sections) {
		return "", fmt.Errorf("the page has %d regions with an end, for %d sections", n, len(sections))
	}
	return region.ReplaceAllStringFunc(page, func(old string) string {
		name := region.FindStringSubmatch(old)[1]
		return fmt.Sprintf("<!-- figures: %s -->\n%s<!-- end -->", name, sections[name](r))
	}), nil
}

// column is one figure of a table.
type column struct {
	title, unit string
	decimals    int
	unranked    bool // less is not better
}

var (
	presses = column{title: "Presses", unit: "presses", unranked: true}
	median  = column{title: "Median, ms", unit: "p50-ms"}
	tail    = column{title: "99th percentile, ms", unit: "p99-ms"}
	slowest = column{title: "Slowest, ms", unit: "max-ms"}
	gap     = column{title: "Longest gap, ms", unit: "gap-ms"}
	frozen  = column{title: "Frozen, %", unit: "frozen-%", decimals: 1}
	speed   = column{title: "Speed", unit: "speed", decimals: 2, unranked: true}
	sent    = column{title: "Sent, kB/s", unit: "kB/s", decimals: 1}
	cpu     = column{title: "CPU, %", unit: "cpu-%", decimals: 1}
	memory  = column{title: "Memory, MB", unit: "MB"}

	medianFrames = column{unit: "p50-frames", decimals: 1}
)

// of returns the column's figure, or a dash if there is none.
func (c column) of(f figures) string {
	value, ok := f[c.unit]
	if !ok {
		return "–"
	}
	return strconv.FormatFloat(value, 'f', c.decimals, 64)
}

// pair returns both products' figures, and one in bold if it is better by a tenth.
func (c column) pair(our, their figures) []string {
	texts := []string{c.of(our), c.of(their)}
	a, weHave := our[c.unit]
	b, theyHave := their[c.unit]
	if weHave && theyHave && !c.unranked && texts[0] != texts[1] && min(a, b) <= 0.9*max(a, b) {
		better := 0
		if b < a {
			better = 1
		}
		texts[better] = "**" + texts[better] + "**"
	}
	return texts
}

// table is rows of Markdown cells, the first of them the titles.
type table [][]string

func (t table) String() string {
	var text strings.Builder
	for i, row := range t {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&text, "| --- |%s\n", strings.Repeat(" ---: |", len(row)-1))
		}
	}
	return text.String()
}

// sideBySide is a table whose every cell holds both products' figures.
type sideBySide struct {
	table
	columns []column
}

func newSideBySide(title string, columns ...column) *sideBySide {
	titles := []string{title}
	for _, c := range columns {
		titles = append(titles, c.title)
	}
	return &sideBySide{table{titles}, columns}
}

func (t *sideBySide) add(title string, our, their figures) {
	if max(our["load-%"], their["load-%"]) > busy {
		title += " †"
	}
	row := []string{title}
	for _, c := range t.columns {
		// Spaces that do not break keep a pair on one line.
		row = append(row, strings.Join(c.pair(our, their), "\u00a0/\u00a0"))
	}
	t.table = append(t.table, row)
}

func machine(r results) string {
	m := r.machine
	return fmt.Sprintf("Measured on %s cores of an %s, with Linux %s (TCP congestion control: %s), Go %s and RetroArch %s.\n"+
		"The machine's load average over the last 15 minutes, other work included, was %s.\n",
		m["cores"], m["cpu"], m["linux"], m["tcp"], m["go"], m["retroarch"], m["load"])
}

func headlineTable(r results) string {
	t := table{{""}}
	columns := []column{presses, median, tail, slowest, gap, frozen, speed}
	for _, c := range columns {
		t = append(t, []string{c.title})
	}
	for _, cell := range headline {
		t[0] = append(t[0], fmt.Sprintf("%s, %d players", ours, cell.players), fmt.Sprintf("%s, %d players", theirs, cell.players))
		for i, c := range columns {
			t[i+1] = append(t[i+1], c.pair(r.both("Match/"+cell.String()))...)
		}
	}
	return t.String()
}

func networksTable(r results) string {
	cells := slices.Concat(costed, varied)
	slices.SortStableFunc(cells, func(a, b cell) int { return cmp.Or(a.players-b.players, cmp.Compare(a.trip, b.trip)) })
	t := newSideBySide("Match", presses, median, slowest, gap, frozen, speed)
	for _, c := range cells {
		our, their := r.both("Match/" + c.String())
		t.add(fmt.Sprintf("%d players, %d ms, %s", c.players, c.trip.Milliseconds(), c.link.title), our, their)
	}
	return t.String()
}

func costTable(r results) string {
	t := newSideBySide("Players", sent, column{title: "Sent by the host, kB/s", unit: "host-kB/s", decimals: 1}, cpu, memory)
	for _, c := range costed {
		our, their := r.both("Match/" + c.String())
		t.add(strconv.Itoa(c.players), our, their)
	}
	sizes := table{{"On disk", ours, theirs}}
	for _, c := range []column{{title: "The program, MB", unit: "program-MB"}, {title: "Its shared libraries, MB", unit: "libraries-MB"}} {
		sizes = append(sizes, append([]string{c.title}, c.pair(r.both("Size"))...))
	}
	return t.String() + "\n" + sizes.String()
}

// consolePress is the median frames from a press until a real NES sends the first line of its
// answer: half a frame until the game reads the pad, its lag, and 21 of a frame's 262 lines.
func consolePress(lag int) float64 { return 0.5 + float64(lag) + 21.0/262 }

// consoleRange is from that first line to the last, 240 lines later.
func consoleRange(lag int) string {
	return fmt.Sprintf("%.1f–%.1f", consolePress(lag), consolePress(lag)+240.0/262)
}

func ownPressTable(r results) string {
	t := table{{"Game", "A real NES", ours, "Its quickest", "Its slowest", theirs, theirs + ", run-ahead set by hand"}}
	for _, way := range [][2]string{{alone, "Alone"}, {inMatch, "At 100 ms"}} {
		for lag := range mostLag + 1 {
			name := "KeyToCanvas/" + keyCase(way[0], lag)
			our, their := r.both(name)
			t = append(t, []string{
				fmt.Sprintf("%s, lag %d", way[1], lag), consoleRange(lag), medianFrames.of(our),
				column{unit: "min-frames", decimals: 1}.of(our), column{unit: "max-frames", decimals: 1}.of(our),
				medianFrames.of(their), medianFrames.of(r.figures[name+"/"+byHand]),
			})
		}
	}
	return t.String()
}

func hostGoesTable(r results) string {
	t := table{{"The host", ours + ": longest gap, ms", "Then the others play", theirs + ": longest gap, ms", "Then the others play"}}
	for _, way := range [][2]string{{"quits", "quits"}, {"killed", "is killed"}, {"unplugged", "loses its network"}} {
		our, their := r.both("Freeze/" + way[0])
		gaps := gap.pair(our, their)
		t = append(t, []string{way[1], gaps[0], afterwards(our), gaps[1], afterwards(their)})
	}
	return t.String()
}

func afterwards(f figures) string {
	return map[string]string{"1": "together", "0": "each alone", "–": "–"}[column{unit: "together"}.of(f)]
}

func hourTable(r results) string {
	f := r.figures["Hour"]
	t := table{{"Minute of play"}, {"Live heap, MB"}, {"Goroutines"}}
	for _, mark := range hourMarks {
		at := strconv.Itoa(mark)
		t[0] = append(t[0], at)
		t[1] = append(t[1], column{unit: "heap-MB@" + at, decimals: 2}.of(f))
		t[2] = append(t[2], column{unit: "goroutines@" + at}.of(f))
	}
	return fmt.Sprintf("%s\nThe host rolled back %s times, and its recording takes %s kB.\n",
		t, column{unit: "rollbacks"}.of(f), column{unit: "recording-kB"}.of(f))
}

func nodeTable(r results) string {
	t := table{{"What", "Result"}}
	for _, row := range []struct {
		benchmark, title, unit string
		decimals               int
	}{
		{"Idle", "CPU, % of a core", "cpu-%", 2},
		{"Idle", "memory, MB", "MB", 0},
		{"Idle", "sent, kB/s", "kB/s", 2},
		{"SteadyStep", "allocations in a steady step of the netcode, on two machines together", "allocations", 0},
		{"SteadyStep", "the time of that step, µs", "step-µs", 1},
		{"StoppedWatchers", "the speed of two players whose twelve watchers are stopped", "speed", 3},
		{"Rooms", "from starting `nullmodem rooms` to its listing a room, the slowest of 20 tries, ms", "max-ms", 0},
	} {
		t = append(t, []string{"`" + row.benchmark + "`: " + row.title, column{unit: row.unit, decimals: row.decimals}.of(r.figures[row.benchmark])})
	}
	return t.String()
}
