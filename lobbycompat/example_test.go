package lobbycompat_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/coder/websocket"

	"github.com/nullmodem-net/nullmodem/lobbycompat"
	"github.com/nullmodem-net/nullmodem/node"
)

func Example() {
	home, _ := os.MkdirTemp("", "lobby")
	defer os.RemoveAll(home)
	if err := greet(home); err != nil {
		log.Print(err)
	}
	// Output: {"type":"reply_motd","accept":0,"message":"Welcome to kart night"}
}

func greet(home string) error {
	// The zero values of all but App would serve this machine's frontends, and find the LAN's rooms.
	n, err := node.Start(node.Config{App: "nullmodem", Home: home, Listen: []string{"/ip4/127.0.0.1/tcp/0"}, NoMDNS: true})
	if err != nil {
		return err
	}
	defer n.Close()
	server, err := lobbycompat.Start(n, lobbycompat.Config{Addr: "127.0.0.1:0", MOTD: "Welcome to kart night"})
	if err != nil {
		return err
	}
	defer server.Close()

	// The rest is a frontend's part.
	ctx := context.Background()
	conn, _, err := websocket.Dial(ctx, server.URL(), nil) //nolint:bodyclose // the connection has taken it over
	if err != nil {
		return err
	}
	defer conn.Close(websocket.StatusNormalClosure, "")
	if err := conn.Write(ctx, websocket.MessageText, []byte(`{"type":"request_motd"}`)); err != nil {
		return err
	}
	_, reply, err := conn.Read(ctx)
	fmt.Println(string(reply))
	return err
}
