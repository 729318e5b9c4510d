package timers

import (
	"slices"
	"testing"
	"time"
)

// BenchmarkFrames waits for each frame as a match does, and reports how late it wakes.
func BenchmarkFrames(b *testing.B) {
	Sharpen()
	var late []time.Duration
	due, timer := time.Now(), time.NewTimer(0)
	for b.Loop() {
		due = due.Add(time.Second / 60)
		timer.Reset(time.Until(due))
		<-timer.C
		late = append(late, time.Since(due))
	}
	slices.Sort(late)
	b.ReportMetric(late[len(late)/2].Seconds()*1000, "ms-late-median")
	b.ReportMetric(late[len(late)*99/100].Seconds()*1000, "ms-late-p99")
}
