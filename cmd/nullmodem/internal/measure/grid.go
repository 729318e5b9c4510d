package measure

import (
	"fmt"
	"time"
)

// The products, as the last part of a benchmark's name.
const (
	ours   = "nullmodem"
	theirs = "RetroArch"
)

// link is what the network does to packets, beside delaying them.
type link struct {
	name, title string
	loss        float64
	jitter      time.Duration
}

var (
	clean    = link{name: "clean", title: "clean"}
	lossy    = link{name: "loss", title: "5% loss", loss: 0.05}
	jittery  = link{name: "jitter", title: "jitter", jitter: 20 * time.Millisecond}
	links    = []link{clean, lossy, jittery}
	crowds   = []int{2, 4, 8}
	trips    = []time.Duration{0, 50 * time.Millisecond, 100 * time.Millisecond, 200 * time.Millisecond}
	headline = []cell{{2, trips[2], lossy}, {4, trips[2], lossy}}
	// nearTrips are those at which a player's own presses are timed.
	nearTrips = trips[:3]
)

// cell is the circumstances of one match.
type cell struct {
	players int
	trip    time.Duration
	link    link
}

func (c cell) String() string {
	return fmt.Sprintf("players=%d/%s/%s", c.players, tripName(c.trip), c.link.name)
}

func tripName(trip time.Duration) string { return fmt.Sprintf("rtt=%d", trip.Milliseconds()) }

// grid returns every cell with that many players.
func grid(players int) (cells []cell) {
	for _, trip := range trips {
		for _, link := range links {
			cells = append(cells, cell{players, trip, link})
		}
	}
	return cells
}

// hourMarks are the minutes of play at which the hour's match is looked at.
var hourMarks = []int{1, 10, 20, 30, 40, 50, 60}
