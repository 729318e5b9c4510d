package alarm

import (
	"testing"
	"time"
)

func newAlarm(t *testing.T) *Alarm {
	t.Helper()
	a, err := New()
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestAnAlarmGoesOffAtTheLastTimeThatWasSet(t *testing.T) {
	a := newAlarm(t)
	defer a.Close()
	for _, d := range []time.Duration{-time.Second, 0, 5 * time.Millisecond} {
		for _, before := range []time.Duration{0, time.Hour} {
			began := time.Now()
			a.Set(before)
			a.Set(d)
			if !a.Wait() || time.Since(began) < d {
				t.Errorf("set to %v and then %v, it ended the wait after %v", before, d, time.Since(began))
			}
		}
	}
}

func TestClosingEndsTheWait(t *testing.T) {
	a := newAlarm(t)
	a.Set(time.Hour)
	time.AfterFunc(time.Millisecond, a.Close)
	if a.Wait() {
		t.Error("the alarm went off")
	}
	a.Set(time.Hour) // a room may still set it
}
