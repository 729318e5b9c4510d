package measure

import (
	"encoding/xml"
	"os"
	"reflect"
	"strings"
	"testing"
)

func TestThePageHoldsWhatWasMeasured(t *testing.T) {
	files, err := drawDocs()
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range files {
		if got, err := os.ReadFile(path); err != nil || string(got) != want {
			t.Errorf("%s is not what %s gives (%v): redraw it with go test ./cmd/nullmodem/internal/measure -run '^$' -update", path, resultsPath, err)
		}
	}
}

const sampleResults = `goos: linux
BenchmarkMatch/players=2/rtt=100/loss/nullmodem   	       1	 50 p50-ms	 60 p99-ms 12.2 kB/s 30.2 MB 1.0 speed 61 load-%
BenchmarkMatch/players=2/rtt=100/loss/RetroArch   	       1	 100 p50-ms	 7.1 kB/s 28.9 MB 0.9 speed
PASS
`

func sample(t *testing.T) results {
	t.Helper()
	r, err := parseResults(sampleResults)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestARowShowsWhoWins(t *testing.T) {
	rows := newSideBySide("Match", presses, median, tail, speed, sent, memory)
	our, their := sample(t).both("Match/" + headline[0].String())
	rows.add("busy", our, their)
	rows.add("idle", their, their)
	got := strings.ReplaceAll(rows.String(), "\u00a0", "")
	const want = "| busy † | –/– | **50**/100 | 60/– | 1.00/0.90 | 12.2/**7.1** | 30/29 |\n"
	if !strings.Contains(got, want) || strings.Count(got, "†") != 1 {
		t.Errorf("the table lacks %s%s", want, got)
	}
}

func TestTheSummaryTakesEachFigureFromItsBenchmark(t *testing.T) {
	got := summaryTable(results{figures: map[string]figures{
		"KeyToCanvas/alone/lag=1/nullmodem":       {"p50-frames": 0.7},
		"KeyToCanvas/match/lag=3/RetroArch":       {"p50-frames": 4.5},
		"Match/players=2/rtt=100/clean/nullmodem": {"cpu-%": 4, "kB/s": 7.5, "MB": 50},
		"Match/players=2/rtt=100/clean/RetroArch": {"cpu-%": 2},
		"N64":              {"near-frames": 2, "far-frames": 3},
		"LargeStates/16MB": {"speed": 0.9},
	}})
	for _, want := range []string{
		"| –, 0.7, –, – | –, –, –, – | The next", "| –, –, –, 4.5 | No later than a real NES: 0.6–1.5,",
		"core | 4.0 | **2.0** |", "kB/s | 7.5 | – |", "MB | 50 | – |", "frames | 2, 3 |", "MB | –, 0.90 |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the table lacks %q:\n%s", want, got)
		}
	}
}

func TestBarsAreToScale(t *testing.T) {
	var svg struct {
		Rects []struct {
			Width float64 `xml:"width,attr"`
			Class string  `xml:"class,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(chart(sample(t))), &svg); err != nil {
		t.Fatal(err)
	}
	our, their := svg.Rects[1], svg.Rects[2]
	if our.Class != ours || our.Width != barsWidth/2 || their.Class != theirs || their.Width != barsWidth {
		t.Errorf("medians of 50 and 100 ms have the bars %v and %v", our, their)
	}
}

func TestFillKeepsTheProse(t *testing.T) {
	var page string
	for name := range sections {
		page += "prose\n<!-- figures: " + name + " -->\nstale\n<!-- end -->\n"
	}
	got, err := fill(page, sample(t))
	if err != nil || strings.Contains(got, "stale") || strings.Count(got, "prose\n") != len(sections) {
		t.Errorf("got %v and\n%s", err, got)
	}
	for name, broken := range map[string]string{
		"a missing region":  strings.Replace(page, "figures: hour", "", 1),
		"a missing end":     strings.Replace(page, "<!-- end -->", "", 1),
		"an unknown region": page + "<!-- figures: other -->\n<!-- end -->\n",
	} {
		if _, err := fill(broken, sample(t)); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func FuzzResults(f *testing.F) {
	f.Add(sampleResults)
	f.Add("BenchmarkOdd 1 2 ms 3\n")
	f.Fuzz(func(t *testing.T, text string) {
		first, err := parseResults(text)
		if err != nil {
			return
		}
		again, err := parseResults(first.String())
		if err != nil || again.String() != first.String() || !reflect.DeepEqual(again.machine, first.machine) {
			t.Errorf("%q was read back as %q and %v", first, again, err)
		}
	})
}
