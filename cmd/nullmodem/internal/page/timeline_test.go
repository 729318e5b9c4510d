package page

import (
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
)

func (w *window) tap(code string) {
	w.key(code, true)
	w.key(code, false)
}

func TestARecordingOfTheFirstReleaseIsScrubbedTakenOverAndRewound(t *testing.T) {
	s := run(t, listen(t, "ada"))
	w := startChromium(t).open(s.OneTimeURL())
	must(t, s.app.Begin(app.Replay("../../../../testdata/v1/home/recordings/2026-12-25_150734.484_paddles.nmrec", nil, nil)))
	w.press("Pause (P)")
	slideTo := func(frame int) {
		w.await(`[document.querySelector("input[aria-label=Position]")].some((i) => (i.value = %d, i.dispatchEvent(new Event("change"))))`, frame)
	}
	slideTo(450)
	w.see("0:07 / 0:10frame 450")
	w.press("Back one frame (,)")
	w.see("frame 449")
	w.tap("Period")
	w.tap("Period")
	w.see("frame 451")
	w.tap("ArrowLeft")
	w.see("frame 151")
	w.screenshot("timeline")
	w.await(`[document.querySelector("select[aria-label=Speed]")].some((s) => (s.value = 8, s.dispatchEvent(new Event("change"))))`)
	w.press("Resume (P)")
	w.see("played to its end")
	w.press("Back one frame (,)")
	slideTo(300)
	w.see("frame 300")
	w.press("Play from here")
	w.see("smash (A)")
	w.seeGameMove()
	w.key("ArrowUp", true)
	w.seeLeftPaddleAt(true)
	for _, c := range []struct {
		key   string
		holds func(app.Status) bool
	}{{"Space", func(s app.Status) bool { return s.Speed > 1 }}, {"KeyR", func(s app.Status) bool { return s.Rewinding }}} {
		w.key(c.key, true)
		eventually(t, c.key+" to be held", func() bool { return c.holds(s.app.Status()) })
		w.screenshot(c.key)
		w.key(c.key, false)
		eventually(t, c.key+" to be let go", func() bool { return !c.holds(s.app.Status()) })
	}
	w.seeGameMove()
}
