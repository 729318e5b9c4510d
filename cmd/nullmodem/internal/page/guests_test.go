package page

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/delta"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/guests"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
)

// hostOnLoopback opens a room whose guests would come by loopback.
func hostOnLoopback(t *testing.T) (*Server, *client) {
	s := listen(t, "ada")
	s.app.Guests = guests.Config{Files: GuestFiles(), Networks: func() []guests.Network {
		return []guests.Network{{Addr: netip.MustParseAddr("127.0.0.1")}}
	}}
	owner := dial(t, run(t, s).URL(), nil)
	owner.do("host", object{"game": play.Paddles})
	return s, owner
}

// inviteOnLoopback returns such a room's page, and the guests' link.
func inviteOnLoopback(t *testing.T) (*Server, *url.URL) {
	s, owner := hostOnLoopback(t)
	link, err := url.Parse(owner.invite())
	must(t, err)
	return s, link
}

func TestGuestIsInvitedAndRemovedFromThePage(t *testing.T) {
	t.Parallel()
	s, _ := hostOnLoopback(t)
	browser := startChromium(t)
	owner := browser.open(s.URL())
	owner.press("Invite a phone or laptop")
	owner.await(`document.querySelector(".qr path")`)
	var address string
	must(t, owner.evaluate(`document.querySelector(".address").textContent`, &address))
	gil := browser.newPhone("http://" + address)
	gil.enter("Gil", padOnly)
	owner.see("Guest of ada")
	owner.screenshot("guest-invitation")
	gil.screenshot("guest-waiting")
	owner.press("Remove Gil")
	gil.see("You were removed")
	owner.await(`document.querySelector(".address").textContent !== %q && !document.body.textContent.includes("Gil")`, address)
}

// patterns notes a server's routes.
type patterns []string

func (p *patterns) Handle(pattern string, _ http.Handler) { *p = append(*p, pattern) }
func (p *patterns) HandleFunc(pattern string, _ func(http.ResponseWriter, *http.Request)) {
	*p = append(*p, pattern)
}

func TestEveryMessageOfTheOwnersPageIsRefusedOverAGuestsLink(t *testing.T) {
	t.Parallel()
	s, link := inviteOnLoopback(t)
	type message struct {
		kind websocket.MessageType
		data []byte
	}
	var messages []message
	names := []string{attend}
	for _, table := range []map[string]handler{quickCommands, slowCommands, queuedCommands} {
		names = slices.AppendSeq(names, maps.Keys(table))
	}
	for _, name := range names {
		messages = append(messages, message{websocket.MessageText, encode(object{"id": 1, "do": name, "name": "eve", "text": "hello", "path": "/", "on": true})})
	}
	for kind := range uint16(8) {
		for _, size := range []int{0, binary.Size([maxLocals]wirePad{})} {
			messages = append(messages, message{websocket.MessageBinary, append(binary.LittleEndian.AppendUint16(nil, kind), make([]byte, size)...)})
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for i, m := range messages {
		// A guest that is cut off spoils its address for a while, so each has another.
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 1, byte(i>>7), byte(1+i&127))}}
		client := &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext}}
		conn, _, err := websocket.Dial(ctx, "ws://"+link.Host+"/guest/1", &websocket.DialOptions{HTTPClient: client}) //nolint:bodyclose // Dial closes it
		if err != nil && i == 0 {
			t.Skipf("needs all of 127.0.0.0/8 on loopback: %v", err)
		}
		must(t, err)
		must(t, wsjson.Write(ctx, conn, object{"do": "hello", "code": link.Path[1:], "name": "Gil", "secret": fmt.Sprintf("%032d", i)}))
		_, answer, err := conn.Read(ctx)
		for string(answer) == "{}" { // a heartbeat
			_, answer, err = conn.Read(ctx)
		}
		if !bytes.Contains(answer, []byte(`"Gil"`)) {
			t.Fatalf("the guest was not let in: %s, %v", answer, err)
		}
		must(t, conn.Write(ctx, m.kind, m.data))
		for err == nil && !bytes.Contains(answer, []byte(`"reply"`)) {
			_, answer, err = conn.Read(ctx)
		}
		if websocket.CloseStatus(err) != 4008 {
			t.Errorf("%q got %s, %v", m.data, answer, err)
		}
		_ = conn.CloseNow()
	}

	var routes patterns
	s.route(&routes)
	must(t, fs.WalkDir(web, "web", func(name string, entry fs.DirEntry, err error) error {
		name = strings.TrimPrefix(name, "web/")
		if _, shared := fs.Stat(GuestFiles(), name); shared != nil && !entry.IsDir() {
			routes = append(routes, "GET /"+name, "GET /files/"+name, "GET /files/guest/..%2f"+name)
		}
		return err
	}))
	guestsPage, err := fs.ReadFile(GuestFiles(), "guest/index.html")
	must(t, err)
	for _, route := range routes {
		method, target, _ := strings.Cut(route, " ")
		target = regexp.MustCompile(`\{.*?\}`).ReplaceAllString(target, "x")
		request, err := http.NewRequestWithContext(ctx, method, "http://"+link.Host+target+"?token="+s.guard.token, strings.NewReader(s.guard.token))
		must(t, err)
		answer, err := http.DefaultClient.Do(request)
		must(t, err)
		body, err := io.ReadAll(answer.Body)
		answer.Body.Close()
		must(t, err)
		// One word after the slash is taken for a code, and gets the guests' own page.
		if !slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed}, answer.StatusCode) && !bytes.Equal(body, guestsPage) {
			t.Errorf("%s got %s: %.80q", route, answer.Status, body)
		}
	}
	session := s.app.Status().Session
	if session == nil || s.app.Node.Name() != "ada" || len(session.Room().Lobby().Chat) > 0 || session.Room().Lobby().Running {
		t.Error("a message was obeyed")
	}
	t.Logf("%d messages and %d routes", len(messages), len(routes))
}

func TestGuestsAreServedAllThatTheirPageLoads(t *testing.T) {
	loads := regexp.MustCompile(`(?:from |^import |src=|href=)"([^"]+)"`)
	files := GuestFiles()
	must(t, fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		text, _ := fs.ReadFile(files, name) // a folder has none
		for _, match := range loads.FindAllStringSubmatch(string(text), -1) {
			loaded, absolute := strings.CutPrefix(match[1], "/files/")
			if !absolute {
				loaded = filepath.ToSlash(filepath.Join(filepath.Dir(name), loaded))
			}
			if _, err := fs.Stat(files, loaded); err != nil {
				t.Errorf("%s loads %s, which guests.go does not embed", name, loaded)
			}
		}
		return err
	}))
}

// The sound is a tone by a clock that is 0.3% off, in frames that come up to 24 ms late.
// A gap or an overlap shows as a jump between two samples.
func TestGuestsPageDecodesPicturesExactlyAndSoundWithoutCrackle(t *testing.T) {
	t.Parallel()
	_, link := inviteOnLoopback(t)
	w := startChromium(t).open(link.String())
	w.see("Your name")
	must(t, w.evaluate(`import("/files/guest/decoder.js").then(({ Decoder }) => void (window.decoder = new Decoder()))`, nil))
	random := rand.New(rand.NewPCG(1, 2))
	var encoder delta.Encoder
	var earlier *delta.Picture
	for _, size := range [][3]int{{50, 37, 4}, {37, 50, 5000}, {64, 48, 255}} {
		width, height, colours := size[0], size[1], size[2]
		world := make([]uint32, 4*width*height)
		for i := range world {
			world[i] = 0xff000000 | uint32(random.IntN(colours))*0x030507
		}
		for _, offset := range []int{0, 0, 3, 3 + 2*width, width, 2 * width * height} {
			picture := &delta.Picture{Width: width, Height: height, Pix: world[offset:][:width*height]}
			var got []uint32
			must(t, w.evaluate(`decoder.decode(...`+string(encode(size))+`, Uint8Array.from(atob(`+string(encode(encoder.Append(nil, earlier, picture)))+
				`), (c) => c.charCodeAt())).then((picture) => [...new Uint32Array(picture, 12)])`, &got))
			if !slices.Equal(got, picture.Pix) {
				t.Fatalf("a picture of %v at %d differs", size, offset)
			}
			earlier = picture
		}
	}

	var heard []struct{ Jump, Gaps, Reserve float64 }
	must(t, w.evaluate(`(async () => {
		const results = [], card = new AudioContext({ sampleRate: 48000 });
		for (const pace of [0.997, 1.003]) {
			const context = { state: "running", sampleRate: 48000, currentTime: 5, createBuffer: card.createBuffer.bind(card) };
			let end, last = 0, jump = 0, gaps = 0, reserve = 0;
			window.AudioContext = function () { return context; };
			window.AudioBufferSourceNode = function (_, { buffer }) {
				return { connect() {}, start(when) {
					if (end && Math.abs(when - end) > 1e-6) gaps++;
					end = when + buffer.length / 48000;
					reserve = Math.max(reserve, end - context.currentTime);
					for (const sample of buffer.getChannelData(1)) [jump, last] = [Math.max(jump, Math.abs(sample - last)), sample];
				} };
			};
			const { startSound, play } = await import("/files/guest/buffers.js?" + pace);
			startSound();
			for (let frame = 0; frame < 3600; frame++) {
				context.currentTime = Math.max(context.currentTime, 5 + frame / 60 / pace + (frame * 7 % 25) / 1000);
				play(Int16Array.from({ length: 735 }, (_, i) => 16384 * Math.sin((735 * frame + i) / 32)), 1, 44100);
			}
			results.push({ jump, gaps, reserve });
		}
		return results;
	})()`, &heard))
	if len(heard) != 2 || slices.ContainsFunc(heard, func(h struct{ Jump, Gaps, Reserve float64 }) bool {
		return h.Jump > 0.016 || h.Jump < 0.01 || h.Gaps > 0 || h.Reserve > 0.11 // the tone itself moves by 0.0144
	}) {
		t.Errorf("%+v", heard)
	}
}
