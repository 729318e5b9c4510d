package lobbycompat_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/lobbycompat"
	"github.com/nullmodem-net/nullmodem/node"
)

// patience is how long a test waits for what should come at once.
const patience = 30 * time.Second

type object = map[string]any

// site is a machine with a lobby.
type site struct {
	host *testnet.Host
	url  string
	node *node.Node // nil if it runs in another process
}

// startSites starts so many nodes on loopback, each of which knows the others.
func startSites(t testing.TB, count int, config lobbycompat.Config) []site {
	t.Helper()
	var sites []site
	var peers []string
	for i := range count {
		host := testnet.Loopback(t)
		n, err := node.Start(node.Config{
			App: "nullmodem", Home: host.Home(), Name: fmt.Sprint("node", i), NoMDNS: true,
			Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}, Peers: slices.Clone(peers),
		})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { n.Close() })
		config.Addr = "127.0.0.1:0"
		server, err := lobbycompat.Start(n, config)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { server.Close() })
		sites, peers = append(sites, site{host, server.URL(), n}), append(peers, n.Addrs()[0])
	}
	return sites
}

// homeVariable makes the test program a node with that home folder, whose argument is its lobby's address.
const homeVariable = "NULLMODEM_TEST_LOBBY_HOME"

func TestMain(m *testing.M) {
	home := os.Getenv(homeVariable)
	if home == "" {
		// The long tests wait out timeouts, and need no core of the machine each.
		_ = flag.Set("test.parallel", "7")
		m.Run()
		return
	}
	n, err := node.Start(node.Config{App: "nullmodem", Home: home})
	if err != nil {
		log.Fatal(err)
	}
	server, err := lobbycompat.Start(n, lobbycompat.Config{Addr: os.Args[1]})
	if err != nil {
		log.Fatal(err)
	}
	_ = json.NewEncoder(os.Stdout).Encode(object{"event": "ready", "lobby": server.URL()})
	select {}
}

// startOn starts a node on a host, in a process that can be killed.
func startOn(t testing.TB, host *testnet.Host, lobby string) (site, *testnet.Process) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := host.Command(self, lobby)
	command.Env = append(os.Environ(), homeVariable+"="+host.Home())
	program := testnet.Start(t, command)
	return site{host: host, url: program.Wait("ready").Text("lobby")}, program
}

func startApart(t testing.TB, lan *testnet.Net, count int) (sites []site, programs []*testnet.Process) {
	t.Helper()
	for i := range count {
		s, program := startOn(t, lan.Host(i), lobbycompat.DefaultAddr)
		sites, programs = append(sites, s), append(programs, program)
	}
	return sites, programs
}

func (s site) dial(t testing.TB, network string, port int) net.Conn {
	t.Helper()
	host, lobbyPort, _ := net.SplitHostPort(strings.TrimPrefix(s.url, "ws://"))
	if port != 0 {
		lobbyPort = fmt.Sprint(port)
	}
	var conn net.Conn
	var err error
	s.host.Do(func() { conn, err = net.Dial(network, net.JoinHostPort(host, lobbyPort)) })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

// client is a frontend's WebSocket.
type client struct {
	t       testing.TB
	site    site
	conn    *websocket.Conn
	frames  websocket.MessageType
	replies chan object // closed with the connection
	port    int
}

func (s site) open(t testing.TB) *websocket.Conn {
	t.Helper()
	tcp := s.dial(t, "tcp", 0)
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return tcp, nil }}
	conn, _, err := websocket.Dial(t.Context(), s.url, &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}}) //nolint:bodyclose // the connection has taken it over
	if err != nil {
		t.Fatal(err)
	}
	conn.SetReadLimit(-1)
	return conn
}

func (s site) connect(t testing.TB) *client {
	t.Helper()
	c := &client{t: t, site: s, conn: s.open(t), frames: websocket.MessageText, replies: make(chan object, 1024)}
	done := make(chan struct{})
	t.Cleanup(func() { c.hangUp(); <-done })
	go func() {
		defer close(done)
		defer close(c.replies)
		for {
			kind, data, err := c.conn.Read(context.Background())
			if err != nil {
				return
			}
			var reply object
			err = json.Unmarshal(data, &reply)
			if _, accept := reply["accept"].(float64); err != nil || !accept || kind != websocket.MessageText {
				t.Errorf("the reply %.200q is not a text frame of JSON with an accept", data)
			}
			if strings.Contains(string(data), "password\"") || strings.Contains(string(data), password) {
				t.Errorf("the reply %.200q gives a password away", data)
			}
			c.replies <- reply
		}
	}()
	return c
}

func (c *client) hangUp() { _ = c.conn.CloseNow() }

func (c *client) write(format string, args ...any) {
	c.t.Helper()
	if err := c.conn.Write(c.t.Context(), c.frames, fmt.Appendf(nil, format, args...)); err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) send(kind string, fields ...object) {
	c.t.Helper()
	all := object{"type": "request_" + kind}
	for _, more := range fields {
		maps.Copy(all, more)
	}
	data, _ := json.Marshal(all)
	c.write("%s", data)
}

// next returns the very next reply, which must be of that kind.
func (c *client) next(kind string) object {
	c.t.Helper()
	reply := c.await("", func(object) bool { return true })
	if reply["type"] != "reply_"+kind {
		c.t.Fatalf("got %.300v, want reply_%s", reply, kind)
	}
	return reply
}

// await skips replies up to the first of a kind that matches.
func (c *client) await(kind string, matches func(object) bool) object {
	c.t.Helper()
	var last object
	for limit := time.After(patience); ; {
		select {
		case reply, open := <-c.replies:
			if !open {
				c.t.Fatalf("the lobby hung up before reply_%s", kind)
			}
			if last = reply; (kind == "" || reply["type"] == "reply_"+kind) && (matches == nil || matches(reply)) {
				return reply
			}
		case <-limit:
			c.t.Fatalf("no fitting reply_%s came; the last was %.300v", kind, last)
		}
	}
}

func (c *client) ask(kind string, fields ...object) object {
	c.t.Helper()
	c.send(kind, fields...)
	return c.await(kind, nil)
}

func (c *client) wantAccept(reply object, want int) {
	c.t.Helper()
	if got := int(reply["accept"].(float64)); got != want || want != 0 && reply["message"] == nil {
		c.t.Fatalf("got %.300v, want the accept %d, with a message unless that is 0", reply, want)
	}
}

const password = "open sesame"

var hello = object{"netplay_version": 17, "emulator": "emu", "client_sha": "v1"}

func (c *client) here() object { return object{"room": object{"port": c.port}} }

func (c *client) list(as object) map[string]object {
	c.t.Helper()
	reply := c.ask("get_rooms", as)
	c.wantAccept(reply, 0)
	rooms := map[string]object{}
	for _, room := range reply["rooms"].([]any) {
		rooms[room.(object)["room_name"].(string)] = room.(object)
	}
	return rooms
}

// listUntil lists until the rooms are as wanted. The lobby paces the requests.
func (c *client) listUntil(as object, wanted func(map[string]object) bool) map[string]object {
	c.t.Helper()
	for limit := time.Now().Add(patience); ; {
		if rooms := c.list(as); wanted(rooms) {
			return rooms
		} else if time.Now().After(limit) {
			c.t.Fatalf("the rooms are still %.300v", rooms)
		}
	}
}

func (c *client) find(as object, name string) object {
	c.t.Helper()
	return c.listUntil(as, func(rooms map[string]object) bool { return rooms[name] != nil })[name]
}

func portOf(room any) int { return int(room.(object)["port"].(float64)) }

// entered takes the reply to a create or a join, which must have succeeded.
func (c *client) entered(reply object) object {
	c.t.Helper()
	c.wantAccept(reply, 0)
	c.port = portOf(reply["room"])
	return reply["room"].(object)
}

func (s site) create(t testing.TB, player string, room object) *client {
	t.Helper()
	c := s.connect(t)
	room = maps.Clone(room)
	room["MD5"] = "md5"
	c.entered(c.ask("create_room", hello, object{"player_name": player, "room": room}))
	return c
}

func (c *client) tryJoin(player, name, password string) object {
	c.t.Helper()
	room := object{"port": portOf(c.find(hello, name)), "MD5": "md5", "password": password}
	return c.ask("join_room", hello, object{"player_name": player, "room": room})
}

func (s site) join(t testing.TB, player, name string) *client {
	t.Helper()
	c := s.connect(t)
	c.entered(c.tryJoin(player, name, password))
	c.send("players", c.here())
	return c
}

func (c *client) sees(names ...string) {
	c.t.Helper()
	want := fmt.Sprintf("%q", append(names, make([]string, 4-len(names))...))
	c.await("players", func(reply object) bool { return fmt.Sprintf("%q", reply["player_names"]) == want })
}

func (c *client) hears(part string) string {
	c.t.Helper()
	return c.await("chat_message", func(reply object) bool { return strings.Contains(reply["message"].(string), part) })["message"].(string)
}

// begin takes a frontend at each site through the lobby, and returns them once their cores may start.
func begin(t testing.TB, room object, sites ...site) []*client {
	t.Helper()
	clients, names := []*client{sites[0].create(t, "P1", room)}, []string{"P1"}
	for i, s := range sites[1:] {
		names = append(names, fmt.Sprint("P", i+2))
		clients = append(clients, s.join(t, names[i+1], room["room_name"].(string)))
	}
	clients[0].send("players", clients[0].here())
	clients[0].sees(names...)
	clients[0].send("begin_game", clients[0].here())
	for _, c := range clients {
		c.wantAccept(c.await("begin_game", nil), 0)
	}
	return clients
}
