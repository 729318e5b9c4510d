package node_test

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/lockstep"   // Game, Options, Offline
	"github.com/nullmodem-net/nullmodem/node"       // nodes, rooms and runs
	"github.com/nullmodem-net/nullmodem/node/lobby" // members, settings and starts
)

func TestTheManualsSnippetsAreThoseThatCompileHere(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return regexp.MustCompile(`[ \t\r]`).ReplaceAllString(string(data), "")
	}
	compiled := read("manual_test.go")
	snippets := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read("../docs/library/guide.md"), -1)
	if len(snippets) == 0 {
		t.Fatal("the manual has no snippets")
	}
	for _, snippet := range snippets {
		for line := range strings.Lines(snippet[1]) {
			if !strings.Contains(compiled, "\n"+line) {
				t.Errorf("this line of docs/library/guide.md is not compiled: %s", line)
			}
		}
	}
}

// This is compiled, and never run.
//
//nolint:errcheck,ineffassign,revive,staticcheck // as in the manual
func _(ctx context.Context, t *testing.T, listing node.Listing, start *lobby.Start, world, game lockstep.Game) {
	var (
		started bool
		pad     func(local int) []byte
		show    func(name, text string)
	)
	n, err := node.Start(node.Config{App: "example.com/tag@1"}) // sees only this game's rooms
	defer n.Close()                                             // leaves them politely
	_ = err
	room, err := n.Host(node.RoomConfig{Name: "den", Settings: lobby.Settings{
		Seats: 4, Options: lockstep.Options{Lane: true, Rollback: 8},
	}}, node.Entrance{})
	// or: listing, err := n.Find(ctx, "den"); room, err := n.Join(ctx, listing, node.Entrance{})

	_ = err
	room.SetPick([]byte("knight"))
	room.SetReady(true)

	if l := room.Lobby(); !started && l.Host == room.Self() && l.Seated() >= 2 && len(l.Unready()) == 0 {
		started = room.Start(node.StartConfig{}) == nil
	}

	run := room.Play(start, lockstep.Game{
		Sample:      func(step, local int) []byte { return pad(local) }, // 64 bytes at most
		Step:        world.Step,                                         // step.Inputs has one for each seat; nil means that the game plays it
		Save:        world.Save,
		Restore:     world.Restore,
		Fingerprint: world.Fingerprint,
	})

	progress, err := run.Advance() // once a frame; it never waits for the network
	_, _ = progress, err

	room.Say("one more?")
	for _, line := range room.Lobby().Chat {
		show(line.Name, line.Text)
	}

	room.Pause(true) // and false to go on
	if person := room.Status().PausedBy; person != "" {
		pauser, _ := room.Lobby().Member(person)
		show(pauser.Name, "has paused the game")
	}

	room, err = n.Join(ctx, listing, node.Entrance{Watch: true})
	_ = err
	room.SetLocals(1) // asks for a seat; 0 goes back to watching

	game.Check, game.Steps = true, 600
	offline := lockstep.Offline{Game: game, Held: []bool{true, true, false}} // the game plays the third seat
	for done := false; !done; {
		progress, err := offline.Advance()
		if err != nil {
			t.Fatal(err)
		}
		done = progress.Done
	}
}
