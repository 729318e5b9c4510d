package measure

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// now reads the clock that the stopwatch core reads.
func now() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &t) // every Linux has this clock
	return time.Duration(t.Nano())
}

// family is a process and its children. Nullmodem runs its core in one.
type family []int

func familyOf(parent int) family {
	f := family{parent}
	folders, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, folder := range folders {
		pid, _ := strconv.Atoi(filepath.Base(folder))
		if ppid, ok := status(pid, parentLine); ok && ppid == parent {
			f = append(f, pid)
		}
	}
	return f
}

var (
	parentLine = regexp.MustCompile(`\nPPid:\s*(\d+)`)
	peakLine   = regexp.MustCompile(`\nVmHWM:\s*(\d+) kB`)
)

// status reads a number from a process's status, unless the process has ended.
func status(pid int, line *regexp.Regexp) (int, bool) {
	text, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), "status"))
	match := line.FindSubmatch(text)
	if match == nil {
		return 0, false
	}
	n, err := strconv.Atoi(string(match[1]))
	return n, err == nil
}

// cpu returns the time that the family has run so far, in the kernel too.
func (f family) cpu(b testing.TB) (total time.Duration) {
	for _, pid := range f {
		// This is clock_getcpuclockid(3). /proc counts only in ticks of 10 ms.
		var t unix.Timespec
		if err := unix.ClockGettime(int32(^pid<<3|2), &t); err != nil {
			b.Fatalf("the CPU time of process %d: %v", pid, err)
		}
		total += time.Duration(t.Nano())
	}
	return total
}

// megabytes adds up the family's peaks of resident memory. The pages of the program's file
// are in memory once, however many of its processes have them mapped.
func (f family) megabytes(b testing.TB) (total float64) {
	var program int
	for _, pid := range f {
		peak, ok := status(pid, peakLine)
		if !ok {
			b.Fatalf("process %d has ended", pid)
		}
		mapped := programPages(pid)
		total, program = total+float64(peak-mapped), max(program, mapped)
	}
	return (total + float64(program)) * 1024 / 1e6
}

// programPages returns the kilobytes of a process's program that it has resident and has not written to.
func programPages(pid int) (kB int) {
	folder := filepath.Join("/proc", strconv.Itoa(pid))
	program, _ := os.Readlink(filepath.Join(folder, "exe")) // a process that has ended has no mappings either
	mappings, _ := os.ReadFile(filepath.Join(folder, "smaps"))
	readOnly := regexp.MustCompile(`(?s) r-[-x]p [^\n]* ` + regexp.QuoteMeta(program) + `\n.*?\nRss:\s*(\d+)`)
	for _, match := range readOnly.FindAllSubmatch(mappings, -1) {
		n, _ := strconv.Atoi(string(match[1]))
		kB += n
	}
	return kB
}
