package gameplay

import (
	"testing"
	"time"
)

func TestOnlyACoreThatIsShortOfTimeGetsTheSpareFrame(t *testing.T) {
	const runDelay = 4 // at 100 ms
	var s speed
	now, vi := time.Unix(0, 0), 0
	for _, stage := range []struct {
		name          string
		rate, seconds int
		pause         time.Duration
		want          int
	}{
		{"full speed", 60, 11, 0, 3},
		{"an outage", 60, 11, 2 * time.Second, 3},
		{"a European game", 50, 13, 2 * time.Second, 3},
		{"too slow", 57, 11, 0, 4},
		{"mended by the frame", 60, 15, 0, 4},
		{"a trial without", 60, 15, 0, 3},
		{"too slow again", 57, 11, 0, 4},
		{"the next trial is later", 60, 30, 0, 4},
		{"but it comes", 60, 20, 0, 3},
	} {
		now = now.Add(stage.pause)
		for range stage.rate * stage.seconds {
			now, vi = now.Add(time.Second/time.Duration(stage.rate)), vi+1
			if s.poll(now); vi%60 == 0 {
				s.sync(now, vi)
			}
		}
		if got := framesOf(runDelay, s.short); got != stage.want {
			t.Errorf("%s: the delay is %d, want %d", stage.name, got, stage.want)
		}
	}
}
