package lobbycompat_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
	"github.com/nullmodem-net/nullmodem/lobbycompat"
)

// These tests say what each frontend's source says, field for field and in its order.

func signed(emulator, secret string, at time.Time) object {
	millis := strconv.FormatInt(at.UnixMilli(), 10)
	return object{
		"netplay_version": 17, "emulator": emulator, "authTime": millis, "auth": fmt.Sprintf("%x", sha256.Sum256([]byte(millis+secret))),
	}
}

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// share has player 1 store data with one command, and the others fetch it with another.
func (c *core) share(store, fetch, data, sizeAnswered []byte) error {
	if c.seat == 0 {
		_, err := c.call(0, store, data)
		return err
	}
	got, err := c.call(len(sizeAnswered)+len(data), fetch)
	if err == nil && !bytes.Equal(got, slices.Concat(sizeAnswered, data)) {
		return fmt.Errorf("the command %q got other data than player 1 stored", fetch)
	}
	return err
}

func (c *core) shareSave(extension string, data []byte) error {
	name := []byte(extension + "\x00")
	store := slices.Concat([]byte{1}, name, u32(len(data)))
	if c.gopher {
		return c.share(store, append([]byte{8}, name...), data, u32(len(data)))
	}
	return c.share(store, append([]byte{2}, name...), data, nil)
}

func (c *core) shareSlot(slot byte, data []byte) error {
	return c.share(append([]byte{64 + slot}, u32(len(data))...), []byte{128 + slot}, data, nil)
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// runMupen64Plus is the core that RMG and simple64 share, each player with a memory pak.
func runMupen64Plus(t *testing.T, clients ...*client) []*core {
	t.Helper()
	cores := coresOf(clients)
	together(t, cores, func(c *core) error {
		c.plugin = 2
		return inTurn(c.register,
			func() error { return c.share([]byte{3}, []byte{4}, noise(1, 24), nil) },
			func() error { return c.shareSave("mpk", noise(2, 128<<10)) },
			func() error { return c.shareSave("fla", bytes.Repeat([]byte{0xff}, 128<<10)) },
			func() error { return c.shareSave("eep", make([]byte, 2048)) },
			func() error { return c.shareSave("sra", noise(3, 32<<10)) },
			c.learnSeats,
			func() error { return c.shareSlot(0, noise(4, 40)) },
			func() error {
				c.plugin = c.registrations[6*c.seat+4]
				return c.play(100)
			})
	})
	wantSameInputs(t, cores...)
	wantStatus(t, 0, cores...)
	for _, c := range cores {
		if want := slices.Concat(u32(1000), []byte{2, 0}, u32(1001), []byte{1, 0}, make([]byte, 12)); !bytes.Equal(c.registrations[:], want) {
			t.Errorf("player %d got the registrations %x, want %x: only player 1 has a memory pak", c.seat+1, c.registrations, want)
		}
		if got := [2]key{c.read[0][0], c.read[1][0]}; got != [2]key{{0, 2}, {0, 1}} {
			t.Errorf("the first inputs are %v, want idle ones with the registered plugins", got)
		}
	}
	return cores
}

func TestRMG(t *testing.T) {
	t.Parallel()
	sites := startSites(t, 2, lobbycompat.Config{MOTD: "<i>Hello</i>", Auth: map[string]string{"rmg": "RMG"}})
	common := signed("RMG", "RMG", time.Now())
	common["client_sha"] = "v0.8.8"
	features := object{"rsp_plugin": "Hacktarux/Azimer High-Level Emulation RSP Plugin", "gfx_plugin": "GLideN64"}
	enter := func(c *client, reply object) {
		c.entered(reply)
		c.send("motd", common, object{"room_name": "Kart night"})
		c.send("players", common, c.here())
		if motd := c.await("motd", nil)["message"]; motd != "<i>Hello</i>" {
			t.Errorf("the MOTD is %q", motd)
		}
	}

	ann := sites[0].connect(t)
	if err := ann.conn.Ping(t.Context()); err != nil {
		t.Fatal(err)
	}
	ann.send("create_room", common, object{"player_name": "Ann", "room": object{
		"room_name": "Kart night", "password": password, "MD5": "3A67D9986F54EB282924FCA4CD5F6DFF", "game_name": "Mario Kart 64 (U) [!]", "features": features,
	}})
	created := ann.next("create_room")
	enter(ann, created)
	ann.sees("Ann")

	// Cheats are edited by sending the reply's room back.
	room := created["room"].(object)
	features["cheats"] = "[" + strings.Repeat(`{"name":"Infinite \"lives\"","codes":["8033B21D 0064"]},`, 2200) + "{}]"
	room["features"] = features
	ann.send("edit_room", common, object{"player_name": "Ann", "room": room})
	if edited := ann.await("edit_room", nil); !reflect.DeepEqual(edited["room"], room) {
		t.Fatalf("the edited room is %.200v", edited)
	}

	bob := sites[1].connect(t)
	listed := bob.listUntil(common, func(rooms map[string]object) bool {
		return reflect.DeepEqual(rooms["Kart night"]["features"], features)
	})["Kart night"]
	if listed["protected"] != true || listed["game_name"] != room["game_name"] {
		t.Errorf("the room is listed as %.200v", listed)
	}
	bob.send("join_room", common, object{"player_name": "Bob", "room": object{"port": listed["port"], "password": password, "MD5": listed["MD5"]}})
	joined := bob.next("join_room")
	if joined["player_name"] != "Bob" || !reflect.DeepEqual(joined["room"].(object)["features"], features) {
		t.Errorf("the join's reply is %.200v", joined)
	}
	enter(bob, joined)
	ann.sees("Ann", "Bob")

	ann.send("begin_game", common, ann.here())
	for _, c := range []*client{ann, bob} {
		line := c.hears("input delay")
		if other := map[*client]string{ann: "ms to Bob", bob: "ms to Ann"}[c]; !strings.Contains(line, other) {
			t.Errorf("the line %q lacks the round trip", line)
		}
		c.wantAccept(c.next("begin_game"), 0)
	}
	cores := runMupen64Plus(t, ann, bob)

	bob.send("chat_message", common, bob.here(), object{"player_name": "Bob", "message": "good game"})
	ann.hears("Bob: good game")
	together(t, cores[1:], func(c *core) error {
		_, err := c.call(0, []byte{7}, u32(c.id))
		return err
	})
	together(t, cores[:1], func(c *core) error { return c.playUntil(leftBit(1)) })
	ann.hears("Bob is out of the game")
	ann.sees("Ann")
}

func TestSimple64(t *testing.T) {
	t.Parallel()
	sites := startSites(t, 2, lobbycompat.Config{Auth: map[string]string{"simple64": "built in"}})
	auth := signed("simple64", "built in", time.Now())
	ann, bob := sites[0].connect(t), sites[1].connect(t)
	ann.send("create_room", auth, object{"player_name": "Ann", "client_sha": "v2024.12.1", "room": object{
		"room_name": "Party", "password": "", "MD5": "ABC", "game_name": "Mario Party", "features": object{"cheats": `{"1":{"enabled":true}}`},
	}})
	ann.entered(ann.next("create_room"))
	ann.send("players", ann.here())
	ann.sees("Ann")

	// Its join has neither version, emulator nor auth.
	port := bob.find(auth, "Party")["port"]
	bob.send("join_room", object{"player_name": "Bob", "client_sha": "v2024.12.1", "room": object{"password": "", "MD5": "ABC", "port": port}})
	bob.entered(bob.next("join_room"))
	bob.send("players", bob.here())
	for _, c := range []*client{ann, bob} {
		c.sees("Ann", "Bob")
		c.wantAccept(c.ask("motd"), 0)
	}
	ann.send("chat_message", ann.here(), object{"player_name": "Ann", "message": "ready?"})
	ann.hears("Ann: ready?")
	bob.hears("Ann: ready?")
	ann.send("begin_game", ann.here())
	for _, c := range []*client{ann, bob} {
		c.wantAccept(c.await("begin_game", nil), 0)
		c.conn.Close(websocket.StatusNormalClosure, "")
	}
	runMupen64Plus(t, ann, bob)
}

// serde fills in a message as gopher64 sends it, with null for whatever is unset.
func serde(parts ...object) object {
	var all, room object
	_ = json.Unmarshal([]byte(`{"player_name":null,"client_sha":null,"netplay_version":null,"emulator":null,"room":null,
		"accept":null,"message":null,"auth":null,"player_names":null,"authTime":null,"rooms":null}`), &all)
	_ = json.Unmarshal([]byte(`{"room_name":null,"password":null,"protected":null,"MD5":null,"game_name":null,"port":null,
		"features":null,"buffer_target":null}`), &room)
	for _, part := range parts {
		for field, value := range part {
			all[field] = value
		}
	}
	if given, ok := all["room"].(object); ok {
		for field, value := range given {
			room[field] = value
		}
		all["room"] = room
	}
	return all
}

func TestGopher64(t *testing.T) {
	t.Parallel()
	sites := startSites(t, 3, lobbycompat.Config{})
	auth, hash := signed("gopher64", "gopher64", time.Now()), fmt.Sprintf("%X", sha256.Sum256(nil))
	var clients []*client
	for i, s := range sites {
		c, name := s.connect(t), fmt.Sprint("P", i+1)
		c.frames = websocket.MessageBinary
		kind, room := "create_room", object{"room_name": "Smash", "password": "", "game_name": "", "MD5": hash}
		if i > 0 {
			// It lists on one connection, and joins on another.
			lister := s.connect(t)
			lister.frames = websocket.MessageBinary
			kind, room = "join_room", object{"password": "", "MD5": hash, "port": lister.find(serde(auth), "Smash")["port"]}
			lister.hangUp()
		}
		// On a busy machine it is told to try again.
		var reply object
		for limit := time.Now().Add(patience); reply == nil || reply["accept"] == 12.0 && time.Now().Before(limit); {
			c.send(kind, serde(auth, object{"player_name": name, "client_sha": "v1.1.22", "room": room}))
			reply = c.next(kind)
		}
		want := object{"room_name": "Smash", "game_name": "", "MD5": hash, "protected": false, "features": object{}, "port": c.entered(reply)["port"]}
		if !reflect.DeepEqual(reply["room"], want) || reply["player_name"] != name {
			t.Fatalf("got %v, want the name and the room %v", reply, want)
		}
		c.send("motd", serde())
		if motd := c.next("motd"); motd["message"] == nil {
			t.Error("the MOTD is empty")
		}
		if _, err := strconv.Atoi(c.ask("ping", serde())["message"].(string)); err != nil {
			t.Error(err)
		}
		// The last is slow to ask for the players, and must still know its seat at the start.
		if clients = append(clients, c); i < 2 {
			c.send("players", serde(c.here()))
			// Once player 1 has heard the request too, it cannot reach the next ahead of its MOTD.
			for _, told := range clients {
				told.sees([]string{"P1", "P2"}[:i+1]...)
			}
		}
	}
	clients[2].send("chat_message", serde(clients[2].here(), object{"player_name": "P3", "message": "here"}))
	clients[0].hears("P3: here")
	clients[0].send("begin_game", serde(clients[0].here()))
	for _, c := range clients {
		c.sees("P1", "P2", "P3")
		c.wantAccept(c.await("begin_game", nil), 0)
		c.hangUp()
	}

	cores := coresOf(clients)
	together(t, cores, func(c *core) error {
		c.gopher, c.id, c.plugin = true, uint32(c.seat+1), 0
		c.press = func(count int) (key, bool) {
			k := key{buttons: pressOf(c.seat, count)}
			if count == 20 {
				k.plugin = 1
			}
			return k, count != 21 // the key after the change of pak is lost
		}
		return inTurn(c.boot,
			func() error { return c.shareSlot(1, noise(1, 8)) },
			func() error { return c.shareSlot(0, noise(2, 8)) },
			func() error { return c.shareSave("eep", nil) },
			func() error { return c.shareSave("img", noise(3, 3<<20)) },
			func() error { return c.play(100) })
	})
	wantSameInputs(t, cores...)
	for seat, read := range cores[2].read[:3] {
		if changes := len(slices.DeleteFunc(read, func(k key) bool { return k.plugin == 0 })); changes != 1 {
			t.Errorf("player %d changed its pak %d times, want once", seat+1, changes)
		}
	}
}

// The test cuts the network until the node has answered, so no answer can be a success in time.
func TestGopher64IsAnsweredBeforeItStopsListening(t *testing.T) {
	t.Parallel()
	lan := testnet.New(t, 2)
	sites, _ := startApart(t, lan, 2)
	as := object{"netplay_version": 17, "emulator": "gopher64"}
	ann, bob := sites[0].connect(t), sites[1].connect(t)
	ann.entered(ann.ask("create_room", as, object{"player_name": "Ann", "room": object{"room_name": "far"}}))
	room := object{"room": object{"port": bob.find(as, "far")["port"]}}

	lan.Cut(0)
	if reply := bob.ask("join_room", as, room, object{"player_name": "Ghost"}); !strings.Contains(fmt.Sprint(reply["message"]), "join again") {
		t.Fatalf("got %v, want to be told to join again", reply)
	}
	// From now on no one try is long enough for the node to join and then find a seat.
	lan.SetRoundTrip(700 * time.Millisecond)
	lan.Heal()
	for limit := time.Now().Add(patience); bob.port == 0; {
		if reply := bob.ask("join_room", as, room, object{"player_name": "Bob"}); reply["accept"] == 0.0 || time.Now().After(limit) {
			bob.entered(reply)
		}
	}
	bob.send("players", bob.here())
	ann.sees("Ann", "Bob")
}
