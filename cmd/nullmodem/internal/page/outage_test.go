package page

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// dialOn opens the page of a program on a host of a test network.
func dialOn(t *testing.T, host *testnet.Host, program *testnet.Process) *client {
	t.Helper()
	page := program.Wait("ready").Text("page")
	link, err := url.Parse(page)
	must(t, err)
	var conn net.Conn
	host.Do(func() { conn, err = net.Dial("tcp", link.Host) })
	must(t, err)
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	return dial(t, page, &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}})
}

func TestOutageBetweenTwoPlayersIsAPause(t *testing.T) {
	outage := 10 * time.Second
	if testing.Short() {
		outage = 0 // only until the room has noticed
	}
	lan := testnet.New(t, 2)
	programs := []*testnet.Process{
		lan.Host(0).Nullmodem("host", "--room", "den", "--no-browser", "--bot", "1"),
		lan.Host(1).Nullmodem("join", "den", "--no-browser", "--bot", "2"),
	}
	pages := []*client{dialOn(t, lan.Host(0), programs[0]), dialOn(t, lan.Host(1), programs[1])}
	pages[0].until("the guest's knock", func() bool { return len(pages[0].State.Knocks) == 1 })
	pages[0].do("letIn", object{"person": pages[0].State.Knocks[0].ID})
	pages[0].untilMembers("the guest", bothLoaded)
	pages[0].do("start", nil)
	for _, c := range pages {
		c.untilFrame(60)
	}

	lan.Cut(1)
	over := time.After(outage)
	var stood [2]int
	for i, other := range []string{"p1", "p0"} {
		c := pages[i]
		c.until("word of whom it waits for", func() bool { return c.State.Room.Stuck && slices.Equal(c.State.Room.Awaited, []string{other}) })
		stood[i] = c.State.Meter.Frame
	}
	<-over
	for i, c := range pages {
		c.do("recordings", nil)
		// A node that was itself held up leaves that time out of the other's silence.
		c.until("the room to stand still", func() bool { return c.State.Room.Stuck })
		if c.State.Meter.Frame != stood[i] {
			t.Errorf("player %d went from frame %d to %d in the outage", i, stood[i], c.State.Meter.Frame)
		}
	}
	lan.Heal()
	for i, c := range pages {
		c.untilFrame(stood[i] + 150) // past two comparisons of fingerprints
		c.until("the room to go on", func() bool { return !c.State.Room.Stuck })
		programs[i].Wait("start")
		for _, e := range programs[i].Events("seat", "desync", "repaired") {
			if e.Name != "seat" || !e.Bool("playing") {
				t.Errorf("player %d: %v", i, e.Fields)
			}
		}
		if starts := len(programs[i].Events("start")); starts != 1 {
			t.Errorf("player %d started %d times", i, starts)
		}
	}
}
