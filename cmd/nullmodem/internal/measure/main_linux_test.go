package measure

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

var update = flag.Bool("update", false, "put the figures of this run into docs/reference/performance.md and its chart")

// measured holds the figures of this run. Benchmarks run one at a time.
var measured = map[string]figures{}

func TestMain(m *testing.M) {
	if encoded, isProbe := os.LookupEnv(probeVariable); isProbe {
		if err := runProbe(encoded); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
	if len(measured) > 0 {
		fmt.Printf("\n%s\n", summaryTable(results{figures: measured}))
	}
	if *update {
		if err := updateDocs(); err != nil {
			log.Fatal(err)
		}
	}
}

// measure runs a benchmark's body, and reports and keeps its figures.
func measure(b *testing.B, body func() figures) {
	var f figures
	for b.Loop() {
		f = body()
	}
	b.ReportMetric(0, "ns/op") // leaves it out
	for unit, value := range f {
		b.ReportMetric(value, unit)
	}
	measured[strings.TrimPrefix(b.Name(), "Benchmark")] = f
}

func output(b testing.TB, cmd *exec.Cmd) string {
	b.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// updateDocs keeps the earlier figures of the benchmarks that did not run.
func updateDocs() error {
	r, err := loadResults()
	if err != nil {
		return err
	}
	if len(measured) > 0 {
		maps.Copy(r.figures, measured)
		if r.machine, err = describeMachine(); err != nil {
			return err
		}
	}
	if err := os.WriteFile(resultsPath, []byte(r.String()), 0o644); err != nil {
		return err
	}
	files, err := drawDocs()
	for path, content := range files {
		err = errors.Join(err, os.WriteFile(path, []byte(content), 0o644))
	}
	return err
}

func describeMachine() (map[string]string, error) {
	var system unix.Utsname
	systemErr := unix.Uname(&system)
	cpus, cpuErr := os.ReadFile("/proc/cpuinfo")
	congestion, tcpErr := os.ReadFile("/proc/sys/net/ipv4/tcp_congestion_control")
	load, loadErr := os.ReadFile("/proc/loadavg")
	version, versionErr := exec.Command("retroarch", "--version").CombinedOutput()
	if err := errors.Join(systemErr, cpuErr, tcpErr, loadErr, versionErr); err != nil {
		return nil, fmt.Errorf("describing the machine: %w", err)
	}
	find := func(pattern string, text []byte) string {
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			return string(match[1])
		}
		return "unknown"
	}
	return map[string]string{
		"cpu": find(`model name\s*: (.*)`, cpus), "cores": strconv.Itoa(runtime.NumCPU()), "linux": find(`(\d+\.\d+)`, system.Release[:]),
		"tcp": find(`(\w+)`, congestion), "go": strings.TrimPrefix(runtime.Version(), "go"), "retroarch": find(`(\d+\.\d+\.\d+)`, version),
		"load": find(`^\S+ \S+ (\S+)`, load),
	}, nil
}
