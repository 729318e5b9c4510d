package discovery_test

import (
	"context"
	"fmt"

	"github.com/libp2p/go-libp2p"

	"github.com/nullmodem-net/nullmodem/discovery"
)

// Ann opens a room and sends Bob her contact. With Config.MDNS, nodes on one
// LAN need no contact.
func Example() {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	nodes := map[string]*discovery.Service{}
	for _, name := range []string{"Ann", "Bob"} {
		host, err := libp2p.New(libp2p.ListenAddrStrings("/ip4/127.0.0.1/tcp/0"))
		must(err)
		defer host.Close()
		nodes[name], err = discovery.Start(host, discovery.Config{App: "example.com/tanks", Name: name})
		must(err)
		defer nodes[name].Close()
	}
	ann, bob := nodes["Ann"], nodes["Bob"]

	must(ann.Advertise(discovery.Advert{Room: 7, Name: "den", Players: 1, Seats: 4}))
	friend, err := bob.Reach(context.Background(), ann.Contact().String())
	must(err)
	for _, room := range bob.Rooms() {
		fmt.Printf("%s is in %s, with %d of %d seats taken\n", friend.Name, room.Name, room.Players, room.Seats)
	}
	// Output: Ann is in den, with 1 of 4 seats taken
}
