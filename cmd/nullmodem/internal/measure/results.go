package measure

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// figures are one benchmark's values, by their units.
type figures map[string]float64

// results are kept in Go's format for benchmarks, so that benchstat can compare two runs.
type results struct {
	machine map[string]string
	figures map[string]figures // by the benchmark's name, less "Benchmark"
}

var (
	settingLine   = regexp.MustCompile(`(?m)^([a-z]+): (.*)$`)
	benchmarkLine = regexp.MustCompile(`(?m)^Benchmark(\S+)[ \t]+\d+\b(.*)$`)
)

func parseResults(text string) (results, error) {
	r := results{machine: map[string]string{}, figures: map[string]figures{}}
	for _, line := range settingLine.FindAllStringSubmatch(text, -1) {
		r.machine[line[1]] = strings.TrimSpace(line[2])
	}
	for _, line := range benchmarkLine.FindAllStringSubmatch(text, -1) {
		f := figures{}
		for pair := range slices.Chunk(strings.Fields(line[2]), 2) {
			value, err := strconv.ParseFloat(pair[0], 64)
			if err != nil || len(pair) < 2 {
				return r, fmt.Errorf("the line of %s has %q for a value and its unit", line[1], pair)
			}
			f[pair[1]] = value
		}
		r.figures[line[1]] = f
	}
	return r, nil
}

func (r results) String() string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(r.machine)) {
		fmt.Fprintf(&text, "%s: %s\n", key, r.machine[key])
	}
	for _, name := range slices.Sorted(maps.Keys(r.figures)) {
		fmt.Fprintf(&text, "Benchmark%s 1", name)
		for _, unit := range slices.Sorted(maps.Keys(r.figures[name])) {
			fmt.Fprintf(&text, " %.6g %s", r.figures[name][unit], unit)
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// both returns our figures and RetroArch's from a benchmark that has the two.
func (r results) both(name string) (figures, figures) {
	return r.figures[name+"/"+ours], r.figures[name+"/"+theirs]
}
