package page

import "testing"

// A NES's frames arrive up to 2 ms late, for a minute. On an even screen each stays for one of
// the two nearest numbers of refreshes, and the odd one out comes only as often as the rates need.
func TestPicturesArePacedEvenly(t *testing.T) {
	s := run(t, listen(t, "ada"))
	w := startChromium(t).open(s.URL())
	w.see("No rooms yet")
	var seen []struct{ Hertz, Worst, Reversals, Unpaced float64 }
	must(t, w.evaluate(`(async () => {
		const { Pacer } = await import("./pacing.js"), frame = 1000 / 60.0988;
		return [60, 59.94, 120, 144].map((hertz) => {
			const pacer = new Pacer(), interval = 1000 / hertz, paced = [], unpaced = [];
			for (let n = 1, refresh = 0, random = 1; n < 3600; n++) {
				random = random * 16807 % 2147483647;
				const now = n * frame + random / 2 ** 30;
				while ((refresh + 1) * interval <= now) pacer.refreshed(++refresh * interval);
				const wait = pacer.wait(now, frame);
				if (n > 120) paced.push(refresh + wait), unpaced.push(refresh);
			}
			// A stutter is a picture that goes back on the cadence of those before it.
			const cadence = Math.round(5 * frame / interval), drift = Math.sign(5 * frame / interval - cadence);
			const reversals = (at) => at.filter((refresh, i) => i >= 5 && Math.sign(refresh - at[i - 5] - cadence) === -drift).length;
			const worst = Math.max(...paced.slice(1).map((refresh, i) => Math.abs(refresh - paced[i] - frame / interval)));
			return { hertz, worst, reversals: reversals(paced), unpaced: reversals(unpaced) };
		});
	})()`, &seen))
	if len(seen) != 4 {
		t.Fatalf("got %v", seen)
	}
	for _, screen := range seen {
		if screen.Worst >= 1 || screen.Reversals > 0 || screen.Unpaced == 0 {
			t.Errorf("%+v", screen)
		}
	}

	w.press("Play paddles now")
	w.seeGameMove()
	w.screenshot("sharp")
	w.press("Controls")
	w.await(`[document.querySelector("select[aria-label=Look]")].some((s) => (s.value = true, s.dispatchEvent(new Event("change"))))`)
	w.screenshot("picture-settings")
	w.press("Game")
	w.await(`[document.querySelector("canvas")].some((c) => c.height > 300 && c.getBoundingClientRect().height === c.height)`)
	w.screenshot("crt")
}
