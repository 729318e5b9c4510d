package lobby_test

import (
	"fmt"
	"log"
	"os"

	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// A host picks a fighter and starts a game.
func Example() {
	home, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(home)
	n, err := node.Start(node.Config{
		App: "example.com/duel", Home: home, NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"},
	})
	if err != nil {
		log.Panic(err)
	}
	defer n.Close()
	room, err := n.Host(node.RoomConfig{Settings: lobby.Settings{Seats: 2}}, node.Entrance{})
	if err != nil {
		log.Panic(err)
	}
	// Nothing that a member says counts until the log has given it back.
	await := func(done func(lobby.State) bool) lobby.State {
		for changed := room.Changed(); !done(room.Lobby()); changed = room.Changed() {
			<-changed
		}
		return room.Lobby()
	}

	_ = room.SetPick([]byte("monk"))
	fmt.Println("waiting for", len(room.Lobby().Unready()))
	_ = room.SetReady(true)
	await(func(l lobby.State) bool { return len(l.Unready()) == 0 })
	_ = room.Start(node.StartConfig{Seed: 42})
	start := await(func(l lobby.State) bool { return l.Running }).Start
	fmt.Printf("run %d, seed %d, picks %q\n", start.Run, start.Seed, start.Picks)
	// Output:
	// waiting for 1
	// run 1, seed 42, picks ["monk" ""]
}
