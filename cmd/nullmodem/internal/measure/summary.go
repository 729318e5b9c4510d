package measure

import (
	"fmt"
	"strings"
)

// summaryTable is the one at the top of the page, which a run also prints.
func summaryTable(r results) string {
	t := table{{"Work", ours, theirs, "Target"}}
	ownPress := func(way, product string) string {
		var medians []string
		for lag := range mostLag + 1 {
			medians = append(medians, medianFrames.of(r.figures["KeyToCanvas/"+keyCase(way, lag)+"/"+product]))
		}
		return strings.Join(medians, ", ")
	}
	pair := func(title string, c column, target string) []string {
		texts := c.pair(r.both("Match/" + costed[0].String()))
		return []string{title, texts[0], texts[1], target}
	}
	n64, lags := r.figures["N64"], fmt.Sprintf("for a game's lag of 0 to %d, frames", mostLag)
	t = append(t,
		[]string{"Own press to picture, alone, " + lags, ownPress(alone, ours), ownPress(alone, theirs), "The next frame"},
		[]string{"Own press to picture at 100 ms, " + lags, ownPress(inMatch, ours), ownPress(inMatch, theirs), "No later than a real NES: " + consoleRange(0) + ", plus the lag"},
		pair("CPU in a two-player match, % of a core", cpu, "4.5"),
		pair("Traffic to each peer, kB/s", sent, "8"),
		pair("Memory, MB", memory, "Less than RetroArch's"),
		[]string{"N64 own press at 100 ms, near and far player, frames", nearPress.of(n64) + ", " + farPress.of(n64), "–", "3, 3"},
	)
	var speeds []string
	for _, size := range stateSizes {
		speeds = append(speeds, speed.of(r.figures["LargeStates/"+size+"MB"]))
	}
	return append(t, []string{"Speed at 100 ms with states of " + strings.Join(stateSizes, " and ") + " MB", strings.Join(speeds, ", "), "–", "1.00"}).String()
}

var (
	nearPress = column{unit: "near-frames"}
	farPress  = column{unit: "far-frames"}
	// stateSizes are those of BenchmarkLargeStates, in megabytes.
	stateSizes = []string{"4", "16"}
)

func largeStatesTable(r results) string {
	columns := []column{speed, gap, {title: "Input delay, frames", unit: "delay-frames"}, {title: "Deepest rollback, frames", unit: "rollback-frames"}, cpu, memory}
	t := table{{"State"}}
	for _, c := range columns {
		t[0] = append(t[0], c.title)
	}
	for _, size := range stateSizes {
		row := []string{size + " MB"}
		for _, c := range columns {
			row = append(row, c.of(r.figures["LargeStates/"+size+"MB"]))
		}
		t = append(t, row)
	}
	return t.String()
}
