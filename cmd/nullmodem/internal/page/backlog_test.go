package page

import (
	"testing"
	"time"
)

// States are not acknowledged, so they queue for a page that is held up. If it drew each,
// a page that draws more slowly than they come would fall ever further behind.
func TestPageThatWasHeldUpSkipsTheStatesThatItMissed(t *testing.T) {
	t.Parallel()
	const states = 100
	s := run(t, listen(t, "ada"))
	w := startChromium(t).open(s.URL())
	w.see("Friends")
	must(t, w.evaluate(`import("./store.js").then(({ changes, state }) => {
		window.drawn = new Set();
		changes.addEventListener("redraw", () => drawn.add(state.count));
	})`, nil))
	w.call("Debugger.enable", nil)
	w.call("Debugger.pause", nil)
	for count := 1; count <= states; count++ {
		s.tabs.publish(map[string]any{"count": count})
		time.Sleep(2 * time.Millisecond) // or the node would merge them
	}
	w.call("Debugger.disable", nil)
	w.await("drawn.has(%d)", states)
	var drawn int
	must(t, w.evaluate("drawn.size", &drawn))
	if drawn > states/2 {
		t.Errorf("it drew %d of %d states", drawn, states)
	}
	t.Log(drawn)
}
