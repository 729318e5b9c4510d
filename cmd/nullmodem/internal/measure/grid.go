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
	clean   = link{name: "clean", title: "clean"}
	lossy   = link{name: "loss", title: "5% loss", loss: 0.05}
	jittery = link{name: "jitter", title: "jitter", jitter: 20 * time.Millisecond}
	trips   = []time.Duration{0, 50 * time.Millisecond, 100 * time.Millisecond, 200 * time.Millisecond}

	// The matches that are played: for 1,000 presses, for their cost, and for a look at other networks.
	headline = []cell{{2, trips[2], lossy}, {4, trips[2], lossy}}
	costed   = []cell{{2, trips[2], clean}, {4, trips[2], clean}, {8, trips[2], clean}}
	varied   = []cell{{2, trips[2], jittery}, {2, trips[3], lossy}, {8, trips[3], lossy}}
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

// mostLag is that of the slowest cartridge on which a key is timed, in frames.
const mostLag = 3

// The ways to play in which a key is timed.
const (
	alone   = "alone"
	inMatch = "match"
)

// byHand is RetroArch with its run-ahead set to the cartridge's lag.
const byHand = theirs + "-run-ahead"

func keyCase(way string, lag int) string { return fmt.Sprintf("%s/lag=%d", way, lag) }

// hourMarks are the minutes of play at which the hour's match is looked at.
var hourMarks = []int{1, 10, 20, 30, 40, 50, 60}
