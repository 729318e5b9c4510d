package page

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/lobbycompat"
	"github.com/nullmodem-net/nullmodem/node"
)

// listen makes a node on loopback, and its page.
func listen(t testing.TB, name string, peers ...string) *Server {
	t.Helper()
	n, err := node.Start(node.Config{
		App: "page test", Home: t.TempDir(), Name: name, NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}, Peers: peers,
	})
	must(t, err)
	t.Cleanup(func() { n.Close() })
	s, err := Serve(app.New(t.Context(), app.Config{Node: n, Home: n.Home(), Play: play.Config{Systems: testsystems.All("", "")}}), Config{})
	must(t, err)
	return s
}

// run serves a page until the test ends.
func run(t testing.TB, s *Server) *Server {
	begun := make(chan struct{})
	var group sync.WaitGroup
	group.Go(func() {
		if err := s.app.Run(nil, func() { close(begun) }); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(group.Wait)
	<-begun
	return s
}

// client speaks the page's protocol with no browser.
type client struct {
	t     testing.TB
	conn  *websocket.Conn
	asked int
	State struct {
		Me       meView
		Friends  []friendView
		Rooms    []listedView
		Knocks   []personView
		Room     *roomView
		Game     *gameView
		Meter    *meterView
		Options  []optionView
		Library  app.Library
		Controls json.RawMessage
	}
	Notice string
	reply
}

func socketOf(t testing.TB, page string) string {
	parsed, err := url.Parse(page)
	must(t, err)
	return "ws://" + parsed.Host + "/socket/1?token=" + parsed.Fragment
}

func dial(t testing.TB, page string, options *websocket.DialOptions) *client {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), socketOf(t, page), options) //nolint:bodyclose // Dial closes it
	must(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	return &client{t: t, conn: conn}
}

// until reads messages until the state is as wanted.
func (c *client) until(what string, holds func() bool) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	for !holds() {
		kind, message, err := c.conn.Read(ctx)
		if err != nil {
			c.t.Fatalf("waiting for %s: %v\nThe state is %s", what, err, encode(c.State))
		}
		if kind == websocket.MessageText {
			must(c.t, json.Unmarshal(message, c))
		}
	}
}

// ask gives a command, and returns the node's refusal. The reply may overtake the state.
func (c *client) ask(do string, args object) string {
	c.t.Helper()
	c.asked++
	c.reply = reply{}
	if args == nil {
		args = object{}
	}
	args["id"], args["do"] = c.asked, do
	must(c.t, wsjson.Write(c.t.Context(), c.conn, args))
	c.until("a reply to "+do, func() bool { return c.Reply == c.asked })
	return c.Error
}

func (c *client) do(do string, args object) {
	c.t.Helper()
	if refusal := c.ask(do, args); refusal != "" {
		c.t.Fatalf("%s: %s", do, refusal)
	}
}

func (c *client) untilMembers(what string, holds func([]memberView) bool) {
	c.t.Helper()
	c.until(what, func() bool { return c.State.Room != nil && holds(c.State.Room.Members) })
}

// untilFrame follows the meter, which may be ahead of the rest of the state.
func (c *client) untilFrame(frame int) int {
	c.t.Helper()
	c.until("the game to go on", func() bool { return c.State.Meter != nil && c.State.Meter.Frame >= frame })
	return c.State.Meter.Frame
}

func bothLoaded(members []memberView) bool {
	return len(members) == 2 && members[0].Loaded && members[1].Loaded
}

func TestOnlyItsOwnPageWithTheTokenGetsTheSocket(t *testing.T) {
	s := run(t, listen(t, "ada"))
	own := s.addr.String()
	for _, test := range []struct {
		name, page, host, origin string
		want                     int
	}{
		{"its own page", s.URL(), own, "http://" + own, http.StatusSwitchingProtocols},
		{"by the name localhost", s.URL(), "localhost:1", "http://localhost:1", http.StatusSwitchingProtocols},
		{"no token", s.url(""), own, "http://" + own, http.StatusForbidden},
		{"a wrong token", s.URL() + "A", own, "http://" + own, http.StatusForbidden},
		{"another site", s.URL(), own, "http://site.example", http.StatusForbidden},
		{"another port's page", s.URL(), own, "http://127.0.0.1:1", http.StatusForbidden},
		{"a local file", s.URL(), own, "null", http.StatusForbidden},
		{"a site's name for this machine", s.URL(), "site.example", "http://site.example", http.StatusForbidden},
	} {
		options := &websocket.DialOptions{Host: test.host, HTTPHeader: http.Header{"Origin": {test.origin}}}
		conn, answer, err := websocket.Dial(t.Context(), socketOf(t, test.page), options) //nolint:bodyclose // Dial closes it
		if err == nil {
			_ = conn.CloseNow()
		}
		if answer == nil || answer.StatusCode != test.want {
			t.Errorf("%s: got %v, want status %d", test.name, err, test.want)
		}
	}
}

func TestOneTimeURLBuysTheTokenOnce(t *testing.T) {
	s := run(t, listen(t, "ada"))
	base, ticket, _ := strings.Cut(s.OneTimeURL(), "#")
	buys := func(secret string) bool {
		answer, err := http.Post(base+"token", "text/plain", strings.NewReader(secret))
		must(t, err)
		defer answer.Body.Close()
		token, err := io.ReadAll(answer.Body)
		must(t, err)
		return base+"#"+string(token) == s.URL()
	}
	got := []bool{buys(""), buys(ticket), buys(ticket), buys(s.guard.token), buys(s.guard.token)}
	if want := []bool{false, true, false, true, true}; !slices.Equal(got, want) {
		t.Errorf("nothing, the ticket twice and the token twice gave %v, want %v", got, want)
	}
}

func TestBadCommandsAreRefusedInWords(t *testing.T) {
	c := dial(t, run(t, listen(t, "ada")).URL(), nil)
	for _, test := range []struct {
		do   string
		args object
		want string
	}{
		{"dance", nil, "no command"},
		{"say", object{"text": "hello"}, "in no room"},
		{"name", object{"name": " "}, "name is empty"},
		{"host", object{"game": "feed"}, "not in your library"},
		{"host", object{"game": "paddles", "seats": 5}, "4 seats at most"},
		{"host", object{"game": "paddles", "public": true}, "needs the internet"},
		{"unfriend", object{"person": "nobody"}, "no such friend"},
		{"join", object{"room": "1"}, "has closed"},
		{"browse", object{"path": filepath.Join(t.TempDir(), "missing")}, "cannot list the folder"},
	} {
		if got := c.ask(test.do, test.args); !strings.Contains(got, test.want) {
			t.Errorf("%s %v: got %q, want %q", test.do, test.args, got, test.want)
		}
	}
	c.do("host", object{"game": "paddles"})
	if got := c.ask("play", object{"game": "paddles"}); !strings.Contains(got, "leave the room") {
		t.Errorf("playing alone while in a room: %q", got)
	}
}

func TestAnEveningInALockedRoom(t *testing.T) {
	testgames.Core(t, "nestopia")
	folder := filepath.Dir(testgames.NES(t))
	hostPage := run(t, listen(t, "ada"))
	host := dial(t, hostPage.URL(), nil)
	guest := dial(t, run(t, listen(t, "bob", hostPage.app.Node.Addrs()...)).URL(), nil)

	host.do("folder", object{"path": folder, "on": true})
	host.until("the scan", func() bool { return len(host.State.Library.Games) == 1 })
	host.do("host", object{"game": host.State.Library.Games[0].Hash, "password": "fish"})
	guest.until("the room and its ping", func() bool { return len(guest.State.Rooms) == 1 && guest.State.Rooms[0].Ping >= 0 })
	listed := guest.State.Rooms[0]
	if !listed.Locked || listed.Have || listed.Outside != "" {
		t.Errorf("listed as %+v", listed)
	}
	id := strings.TrimSpace(string(encode(listed.ID)))
	if guest.ask("join", object{"room": id}); guest.Need != "password" {
		t.Errorf("joining with no password: %+v", guest.reply)
	}
	guest.do("join", object{"room": id, "password": "fish"})
	guest.until("word of the missing game", func() bool {
		return guest.State.Room != nil && strings.Contains(guest.State.Room.Problem, "You do not have")
	})
	guest.do("folder", object{"path": folder, "on": true})
	host.untilMembers("the guest to find the game", bothLoaded)

	rules := app.Rules{Seats: 3, DelayMin: 0, DelayMax: 0, Rollback: 4}
	if refusal := guest.ask("rules", object{"rules": rules}); !strings.Contains(refusal, "only the host") {
		t.Errorf("a guest changing the rules: %q", refusal)
	}
	host.until("the core's options", func() bool { return len(host.State.Options) > 0 })
	// The next change follows at once, and must not undo this one.
	must(t, wsjson.Write(t.Context(), host.conn, object{"do": "rules", "rules": rules}))
	last := len(host.State.Options) - 1
	port, option := host.State.Options[0], host.State.Options[last]
	value := option.Values[(slices.Index(option.Values, option.Value)+1)%len(option.Values)]
	host.do("option", object{"key": option.Key, "value": value})
	guest.until("the host's choices", func() bool {
		return guest.State.Room.Rules == rules && len(guest.State.Options) > last && guest.State.Options[last].Value == value
	})
	host.until("its own choice", func() bool { return host.State.Options[last].Value == value })

	host.do("device", object{"port": port.Port, "value": port.Values[2]})
	guest.until("the host's controller", func() bool { return len(guest.State.Options) > 0 && guest.State.Options[0].Value == port.Values[2] })

	host.do("game", object{"game": play.Paddles})
	host.untilMembers("paddles", func(m []memberView) bool { return host.State.Room.Game == play.Paddles && bothLoaded(m) })
	host.do("start", nil)
	guest.untilFrame(90)
	host.do("remove", object{"person": host.State.Room.Members[1].ID})
	guest.until("word of its removal", func() bool { return guest.State.Room == nil && strings.Contains(guest.Notice, "removed") })

	guest.do("recordings", nil)
	var recordings []app.Recording
	must(t, json.Unmarshal(encode(guest.Result), &recordings))
	if len(recordings) != 1 || !slices.Equal(recordings[0].Players, []string{"ada", "bob"}) {
		t.Fatalf("the recordings are %+v", recordings)
	}
	must(t, wsjson.Write(t.Context(), guest.conn, object{"do": "attend", "watching": true}))
	guest.do("replay", object{"path": recordings[0].File})
	guest.until("the recording's end", func() bool {
		return guest.State.Game != nil && guest.State.Game.Position != nil && guest.State.Game.Position.Ended
	})
}

func TestLinkedHandheldsTakeEachPlayersCartridge(t *testing.T) {
	var pages [2]*client
	for i, name := range []string{"ada", "bob"} {
		folder := t.TempDir()
		must(t, os.WriteFile(filepath.Join(folder, name+".ngc"), testcarts.Trader(i), 0o600))
		c := dial(t, run(t, listen(t, name)).URL(), nil)
		c.do("folder", object{"path": folder, "on": true})
		c.until("the scan", func() bool { return len(c.State.Library.Games) == 1 })
		pages[i] = c
	}
	host, guest := pages[0], pages[1]
	host.do("host", object{"game": host.State.Library.Games[0].Hash})
	host.until("the room", func() bool { return host.State.Room != nil })
	rules := host.State.Room.Rules
	rules.Link = play.Cable
	host.do("rules", object{"rules": rules})
	guest.do("join", object{"text": host.State.Room.Invite})
	if guest.State.Library.Games[0].Links == "" {
		t.Error("the library does not say that the cartridge can be linked")
	}
	guest.do("cartridge", object{"game": guest.State.Library.Games[0].Hash})
	host.untilMembers("the guest's cartridge", func(m []memberView) bool { return bothLoaded(m) && host.State.Room.Rules == rules })
	host.do("start", nil)
	guest.untilFrame(10)
	guest.until("the game to be shown as joined", func() bool { return guest.State.Game != nil && !guest.State.Game.Joining })
	guest.until("its own cartridge", func() bool { return guest.State.Room.Cartridge == guest.State.Library.Games[0].Hash })
}

func TestRoomsOfOtherProgramsAreToldApart(t *testing.T) {
	for want, label := range map[string]node.Label{
		"":         {Hash: "ab", Kind: "Nestopia"},
		"frontend": {Hash: "ab", Kind: lobbycompat.KindPrefix + "RMG"},
		"cable":    {Title: "link cable"},
	} {
		if got := outside(label); got != want {
			t.Errorf("%+v is shown as %q, want %q", label, got, want)
		}
	}
}

func TestMemberWithNoPageOpenIsIdle(t *testing.T) {
	hostPage := run(t, listen(t, "ada"))
	host, guest := dial(t, hostPage.URL(), nil), dial(t, run(t, listen(t, "bob")).URL(), nil)
	host.do("host", object{"game": play.Paddles})
	host.until("the invite", func() bool { return host.State.Room != nil })
	guest.do("join", object{"text": " " + host.State.Room.Invite + "\r\n"})
	_ = host.conn.CloseNow()
	guest.untilMembers("the host to be idle", func(m []memberView) bool { return m[0].Name == "ada" && m[0].Idle })
	dial(t, hostPage.URL(), nil)
	guest.untilMembers("the host to be back", func(m []memberView) bool { return !m[0].Idle })
}

func TestControlsOfALaterReleaseAreLeftAlone(t *testing.T) {
	const later = `{"version":2}`
	s := listen(t, "ada")
	must(t, s.app.Home.Update(func(settings *home.Settings) { settings.Controls = json.RawMessage(later) }))
	c := dial(t, run(t, s).URL(), nil)
	refusal := c.ask("controls", object{"controls": object{"version": 1}})
	c.until("the controls", func() bool { return c.State.Controls != nil })
	if stored := encode(s.app.Home.Settings().Controls); !strings.Contains(refusal, "newer nullmodem") || string(stored) != later || string(c.State.Controls) != "null" {
		t.Errorf("the refusal is %q, %s is stored, and the page has %s", refusal, stored, c.State.Controls)
	}
}

func TestSettingsEditedByHandOutlastThePagesChanges(t *testing.T) {
	s, typed, picked := listen(t, "ada"), t.TempDir(), t.TempDir()
	c := dial(t, run(t, s).URL(), nil)
	edited := encode(object{"version": 1, "game_dirs": []string{typed}, "controls": object{"volume": 0.5}})
	must(t, os.WriteFile(filepath.Join(s.app.Home.Dir(), "settings.json"), edited, 0o600))
	c.do("scan", object{})
	c.until("the folder that was typed", func() bool { return slices.Contains(c.State.Library.Folders, typed) })
	c.do("folder", object{"path": picked, "on": true})
	c.do("controls", object{"controls": object{"muted": true}})
	if got := s.app.Home.Settings(); !slices.Equal(got.GameDirs, []string{typed, picked}) || string(got.Controls) != `{"muted":true,"volume":0.5}` {
		t.Errorf("the folders are %q, and the controls %s", got.GameDirs, got.Controls)
	}
	if c.do("folder", object{"path": typed}); !slices.Equal(s.app.Home.Settings().GameDirs, []string{picked}) {
		t.Errorf("after forgetting one, the folders are %q", s.app.Home.Settings().GameDirs)
	}
}

func TestFolderPickerTakesPathsAsTheyAreTyped(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"snes", ".hidden", "Arcade", "Zx"} {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o700))
	}
	must(t, os.WriteFile(filepath.Join(dir, "game.nes"), nil, 0o600))
	f, err := browse(` "` + dir + `/" `)
	must(t, err)
	var names []string
	for _, child := range f.Folders {
		names = append(names, child.Name)
	}
	if f.Path != dir || f.Parent != filepath.Dir(dir) || !slices.Equal(names, []string{"Arcade", "snes", "Zx"}) {
		t.Errorf("got %+v", f)
	}
}
