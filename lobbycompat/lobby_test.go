package lobbycompat_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/lobbycompat"
)

func TestRefusals(t *testing.T) {
	t.Parallel()
	sites := startSites(t, 2, lobbycompat.Config{})
	ann := sites[0].create(t, "Ann", object{"room_name": "room", "password": password})

	// The same must hold where the node is in the room already, and where it is not.
	for _, s := range sites {
		c := s.connect(t)
		port := portOf(c.find(hello, "room"))
		fresh := object{"player_name": "Bob", "room": object{"room_name": "fresh"}}
		join := object{"player_name": "Bob", "room": object{"port": port, "MD5": "md5", "password": password}}
		for _, test := range []struct {
			kind         string
			base, change object
			accept       int
		}{
			{"join_room", join, object{"room": object{"port": port, "MD5": "md5"}}, 1},
			{"join_room", join, object{"room": object{"port": port, "MD5": "md5", "password": "guess"}}, 1},
			{"get_rooms", nil, object{"netplay_version": 16}, 2},
			{"create_room", fresh, object{"netplay_version": 18}, 2},
			{"join_room", join, object{"client_sha": "v2"}, 2},
			{"join_room", join, object{"emulator": "other"}, 2},
			{"join_room", join, object{"room": object{"port": port, "MD5": "other", "password": password}}, 2},
			{"create_room", fresh, object{"room": object{"room_name": " room "}}, 4},
			{"join_room", join, object{"player_name": "Ann"}, 4},
			{"join_room", join, object{"room": object{"port": 1}}, 5},
			{"begin_game", nil, object{"room": object{"port": 1}}, 5},
			{"create_room", fresh, object{"player_name": " "}, 6},
			{"create_room", fresh, object{"room": object{}}, 6},
			{"join_room", join, object{"player_name": strings.Repeat("n", 129)}, 6},
			{"get_rooms", nil, object{"emulator": ""}, 7},
			{"create_room", fresh, object{"emulator": nil}, 7},
			{"begin_game", nil, object{"room": object{"port": port}}, 9},
			{"edit_room", nil, object{"room": object{"port": port, "room_name": "room"}}, 9},
			{"create_room", fresh, object{"room": nil}, 10},
			{"join_room", join, object{"room": nil}, 10},
			{"begin_game", nil, nil, 10},
			{"edit_room", nil, object{"room": object{"port": 1}}, 10},
			{"create_room", fresh, object{"player_name": 7}, 12},
			{"create_room", fresh, object{"room": object{"room_name": "fresh", "features": object{"a": true}}}, 12},
			{"create_room", fresh, object{"room": object{"room_name": "fresh", "buffer_target": -1}}, 12},
			{"create_room", fresh, object{"room": object{"room_name": "fresh", "features": object{"a": strings.Repeat("x", 200<<10)}}}, 12},
			{"join_room", join, object{"room": object{"port": "45001"}}, 12},
		} {
			reply := c.ask(test.kind, hello, test.base, test.change)
			if reply["accept"] != float64(test.accept) || reply["message"] == nil {
				t.Errorf("%s with %.80v got %v, want the accept %d and a message", test.kind, test.change, reply, test.accept)
			}
		}
	}
	ann.wantAccept(ann.ask("edit_room", object{"room": object{"port": ann.port, "room_name": "other"}}), 10)
	if version := ann.ask("version")["message"].(string); !strings.Contains(version, "api: 17") {
		t.Errorf("the version is %q", version)
	}

	bob := sites[1].join(t, "Bob", "room")
	bob.wantAccept(bob.ask("begin_game", bob.here()), 9)
	late := sites[1].connect(t)
	join := object{"player_name": "Eve", "room": object{"port": portOf(late.find(hello, "room")), "MD5": "md5", "password": password}}
	sites[0].join(t, "Cy", "room")
	sites[1].join(t, "Di", "room")
	late.wantAccept(late.ask("join_room", hello, join), 3)

	ann.sees("Ann", "Bob", "Cy", "Di")
	ann.wantAccept(ann.ask("begin_game", ann.here()), 0)
	bob.await("begin_game", nil)
	late.wantAccept(late.ask("join_room", hello, join), 11)
	ann.wantAccept(ann.ask("begin_game", ann.here()), 11)
	ann.wantAccept(ann.ask("edit_room", object{"room": object{"port": ann.port, "room_name": "room"}}), 11)
	if rooms := late.list(hello); len(rooms) != 0 {
		t.Errorf("a running room is listed: %v", rooms)
	}
}

func TestAuth(t *testing.T) {
	t.Parallel()
	c := startSites(t, 1, lobbycompat.Config{Auth: map[string]string{"RMG": "secret"}})[0].connect(t)
	for _, as := range []object{
		{"netplay_version": 17, "emulator": "RMG"},
		signed("RMG", "guess", time.Now()),
		signed("RMG", "secret", time.Now().Add(-16*time.Minute)),
		signed("RMG", "secret", time.Now().Add(16*time.Minute)),
		signed("gopher64", "secret", time.Now()),
		signed("gopher64", "", time.Now()),
	} {
		c.wantAccept(c.ask("get_rooms", as), 8)
		c.wantAccept(c.ask("create_room", as, object{"player_name": "Ann", "room": object{"room_name": "room"}}), 8)
	}
	c.wantAccept(c.ask("join_room", object{"player_name": "Ann", "room": object{"port": 1}}), 8)
	c.wantAccept(c.ask("motd"), 8)
	c.wantAccept(c.ask("get_rooms", signed("RMG", "secret", time.Now().Add(-14*time.Minute))), 0)
}

func TestWrongPasswordsAreLimited(t *testing.T) {
	t.Parallel()
	sites := startSites(t, 2, lobbycompat.Config{})
	sites[0].create(t, "Ann", object{"room_name": "room", "password": password})
	for _, s := range sites {
		c, began := s.connect(t), time.Now()
		allowed := func() int { return 5 + int(time.Since(began)/(20*time.Second)) }
		judged := 0
		for !strings.Contains(c.tryJoin("Eve", "room", fmt.Sprint(judged))["message"].(string), "too many") {
			if judged++; judged > allowed() {
				t.Fatalf("%d guesses were judged in %v", judged, time.Since(began))
			}
		}
		if reply := c.tryJoin("Eve", "room", password); reply["accept"] != 1.0 && judged >= allowed() {
			t.Errorf("a right guess past the limit got %v", reply)
		}
	}
}

func TestSeatOneIsTheHostWhoeverTakesIt(t *testing.T) {
	t.Parallel()
	sites := startSites(t, 3, lobbycompat.Config{})
	ann := sites[0].create(t, "Ann", object{"room_name": "room"})
	bob := sites[1].join(t, "Bob", "room")
	bob.sees("Ann", "Bob")
	ann.hangUp()
	bob.sees("", "Bob")

	cy := sites[2].join(t, "Cy", "room")
	bob.sees("Cy", "Bob")
	// The documented spelling of the room's name, and the same edit twice.
	for range 2 {
		cy.send("edit_room", object{"room": object{"port": cy.port, "name": "room", "MD5": "md5", "game_name": "Snap"}})
		for _, c := range []*client{cy, bob} {
			if room := c.await("edit_room", nil)["room"].(object); room["game_name"] != "Snap" || portOf(room) != c.port {
				t.Errorf("the edited room is %v", room)
			}
		}
	}
	// The room's creator can come back to it.
	ann = sites[0].join(t, "Ann", "room")
	cy.sees("Cy", "Bob", "Ann")
	cy.send("begin_game", cy.here())
	clients := []*client{cy, bob, ann}
	for _, c := range clients {
		c.wantAccept(c.await("begin_game", nil), 0)
	}
	cores := coresOf(clients)
	together(t, cores, bootAndPlay(50))
	wantSameInputs(t, cores...)
}

func TestARoomOutlastsItsCreatorsNode(t *testing.T) {
	t.Parallel()
	sites, programs := startApart(t, testnet.New(t, 3), 3)
	sites[0].create(t, "Ann", object{"room_name": "room", "password": password})
	bob := sites[1].join(t, "Bob", "room")
	bob.sees("Ann", "Bob")
	programs[0].Kill()
	bob.sees("", "Bob")
	cy := sites[2].join(t, "Cy", "room")
	cy.sees("Cy", "Bob")
	cy.wantAccept(cy.ask("begin_game", cy.here()), 0)
	bob.wantAccept(bob.await("begin_game", nil), 0)
	cores := coresOf([]*client{cy, bob})
	together(t, cores, bootAndPlay(50))
	wantSameInputs(t, cores...)
}

func TestARoomComesTogetherAfterALongOutage(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 2)
	sites, _ := startApart(t, lan, 2)
	ann := sites[0].create(t, "Ann", object{"room_name": "room"})
	bob := sites[1].join(t, "Bob", "room")
	ann.sees("Ann", "Bob")
	lan.Cut(0)
	ann.sees("Ann")
	bob.sees("", "Bob")
	lan.Heal()
	ann.sees("Ann", "Bob")
	bob.sees("Ann", "Bob")
	ann.wantAccept(ann.ask("begin_game", ann.here()), 0)
	bob.wantAccept(bob.await("begin_game", nil), 0)
	cores := coresOf([]*client{ann, bob})
	together(t, cores, bootAndPlay(50))
	wantSameInputs(t, cores...)
}

func TestJoinsAtOnceGetSeatsOfTheirOwn(t *testing.T) {
	t.Parallel()
	sites := startSites(t, 3, lobbycompat.Config{})
	ann := sites[0].create(t, "Ann", object{"room_name": "room"})
	// Each node is in the room, so that the claims for the last seat cross.
	sites[1].join(t, "Bob", "room")
	sites[2].join(t, "Cy", "room")
	ann.sees("Ann", "Bob", "Cy")
	var rivals []*client
	for _, s := range slices.Concat(sites, sites) {
		c := s.connect(t)
		c.port, rivals = portOf(c.find(hello, "room")), append(rivals, c)
	}
	for i, c := range rivals {
		c.send("join_room", hello, object{"player_name": fmt.Sprint("R", i), "room": object{"port": c.port, "MD5": "md5"}})
	}
	var winners []string
	for i, c := range rivals {
		if reply := c.next("join_room"); reply["accept"] == 0.0 {
			winners = append(winners, fmt.Sprint("R", i))
			c.send("players", c.here())
		} else {
			c.wantAccept(reply, 3)
		}
	}
	if len(winners) != 1 {
		t.Fatalf("%v got the last seat", winners)
	}
	ann.sees("Ann", "Bob", "Cy", winners[0])
}

func TestListsFollowTheRooms(t *testing.T) {
	t.Parallel()
	sites := startSites(t, 2, lobbycompat.Config{})
	ann := sites[0].create(t, "Ann", object{"room_name": "one"})
	sites[1].create(t, "Bob", object{"room_name": "two"})
	c := sites[1].connect(t)
	port := portOf(c.find(hello, "one"))
	if again := portOf(sites[1].connect(t).find(hello, "one")); again != port || port == portOf(c.find(hello, "two")) {
		t.Errorf("the room's port was %d and is %d, want one of its own that stays", port, again)
	}
	if rooms := c.list(object{"netplay_version": 17, "emulator": "other"}); len(rooms) != 0 {
		t.Errorf("another emulator is shown %v", rooms)
	}
	if l := sites[1].node.Rooms(); len(l) != 1 || l[0].Kind != lobbycompat.KindPrefix+"emu" {
		t.Errorf("the node's listings are %+v", l)
	}
	ann.hangUp()
	c.listUntil(hello, func(rooms map[string]object) bool { return len(rooms) == 1 && rooms["two"] != nil })
	c.wantAccept(c.ask("join_room", hello, object{"player_name": "Cy", "room": object{"port": port, "MD5": "md5"}}), 5)
}

func TestAListedPortLeadsToItsRoomThoughAnotherProgramHasIt(t *testing.T) {
	t.Parallel()
	sites := startSites(t, 2, lobbycompat.Config{})
	sites[0].create(t, "Ann", object{"room_name": "room"})
	bob, cy := sites[1].connect(t), sites[1].connect(t)
	listed := portOf(bob.find(hello, "room"))
	// If this fails, something else has the port, which does as well.
	if other, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", listed)); err == nil {
		defer other.Close()
	}
	room := object{"port": listed, "MD5": "md5"}
	bob.entered(bob.ask("join_room", hello, object{"player_name": "Bob", "room": room}))
	cy.entered(cy.ask("join_room", hello, object{"player_name": "Cy", "room": room}))
	if cy.port != bob.port {
		t.Errorf("the room's port is %d for one and %d for the other", bob.port, cy.port)
	}
	cy.send("players", cy.here())
	cy.sees("Ann", "Bob", "Cy")
}

func TestTextCannotBecomeMarkup(t *testing.T) {
	t.Parallel()
	sites := startSites(t, 2, lobbycompat.Config{})
	const markup, shown = "<img src=x>\n&lt;\u202e", "‹img src=x› ＆lt;"
	ann := sites[0].create(t, markup, object{"room_name": markup, "game_name": markup})
	bob := sites[1].connect(t)
	room := bob.find(hello, shown)
	refused := bob.ask("join_room", hello, object{"player_name": "Bob", "client_sha": markup, "room": object{"port": room["port"]}})
	if room["game_name"] != shown || !strings.Contains(refused["message"].(string), shown) {
		t.Errorf("the game is %q, and the refusal %q", room["game_name"], refused["message"])
	}
	bob.entered(bob.tryJoin("Bob", shown, ""))
	bob.send("players", bob.here())
	bob.sees(shown, "Bob")
	// Nor can a frontend speak under another's name.
	ann.send("chat_message", ann.here(), object{"player_name": "Bob", "message": markup})
	if line := bob.hears("img"); line != shown+": "+shown {
		t.Errorf("the chat line is %q", line)
	}
}

func TestWebPagesAreKeptOut(t *testing.T) {
	t.Parallel()
	s := startSites(t, 1, lobbycompat.Config{})[0]
	for _, test := range []struct {
		path, host, origin string
		status             int
	}{
		{"/", "", "https://example.com", http.StatusForbidden},
		{"/", "", "http://127.0.0.1:1", http.StatusForbidden},
		{"/", "", "null", http.StatusForbidden},
		{"/", "example.com", "http://example.com", http.StatusForbidden},
		{"/servers.json", "example.com", "", http.StatusForbidden},
		{"/", "localhost", "", http.StatusSwitchingProtocols},
		{"/servers.json", "", "", http.StatusOK},
	} {
		request, _ := http.NewRequest(http.MethodGet, "http"+strings.TrimPrefix(s.url, "ws")+test.path, nil)
		request.Host, request.Header = test.host, http.Header{
			"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="},
		}
		if test.origin != "" {
			request.Header.Set("Origin", test.origin)
		}
		response, err := new(http.Transport).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		if response.StatusCode != test.status {
			t.Errorf("%+v got %s", test, response.Status)
		} else if test.status == http.StatusOK {
			if list, _ := io.ReadAll(response.Body); string(list) != `{"nullmodem":"`+s.url+`"}` {
				t.Errorf("the list of servers is %s", list)
			}
		}
		response.Body.Close()
	}
}

func TestBadFrontendsAreHungUpOn(t *testing.T) {
	t.Parallel()
	s := startSites(t, 1, lobbycompat.Config{})[0]
	ann := s.create(t, "Ann", object{"room_name": "room", "features": object{"cheats": strings.Repeat("x", 150<<10)}})
	for _, message := range []string{"{", "[]", `{"type":3}`, "\xff", `{"message":"` + strings.Repeat("x", 1<<20) + `"}`} {
		conn := s.open(t)
		_ = conn.Write(t.Context(), websocket.MessageBinary, []byte(message)) // the lobby may not wait for its end
		if _, reply, err := conn.Read(t.Context()); err == nil {
			t.Errorf("%.20q got %s", message, reply)
		}
	}
	ann.send("something_newer")

	// This one takes a seat, asks for long replies and reads none.
	deaf := &client{t: t, conn: s.open(t), frames: websocket.MessageText, port: ann.port}
	deaf.send("join_room", hello, object{"player_name": "Deaf", "room": object{"port": ann.port, "MD5": "md5"}})
	deaf.send("players", deaf.here())
	ann.sees("Ann", "Deaf")
	for range 200 {
		deaf.send("get_rooms", hello)
	}
	ann.send("chat_message", ann.here(), object{"message": "still here"})
	ann.hears("still here")
	ann.sees("Ann")
}
