package guests

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/livepad"
	"github.com/nullmodem-net/nullmodem/emu"
)

const (
	// maxMessage is the size of a guest's largest, in bytes: a line of chat, all of it escaped.
	maxMessage = 16 << 10
	// A guest may give so many commands at once, and then so many a second.
	maxCommands, commandRate = 10, 1
	// padLife is how long buttons stay down unless the page repeats them, which it does ten
	// times a second. A phone that goes out of range closes nothing.
	padLife = 400 * time.Millisecond
	// silentFor is how long a socket may bring nothing, or take nothing.
	silentFor = 10 * time.Second
	// beatEvery is how often a page hears something, so that it notices a dead connection.
	beatEvery = time.Second
)

// The first byte of a binary message from a guest.
const (
	kindShown = 0x10 // the oldest frame that was not acknowledged has been shown
	kindPad   = 0x11 // a [livepad.State]
)

var errBadMessage = errors.New("no message of a guest's page")

// message is any that a guest's page sends.
type message struct {
	ID int
	Do string

	Code, Secret, Name, Text string
	Plays, Picture, Sound    bool

	// The binary ones have a kind.
	kind byte
	pad  livepad.State
}

func parseMessage(kind websocket.MessageType, data []byte) (m message, err error) {
	switch {
	case kind == websocket.MessageText:
		if json.Unmarshal(data, &m) != nil || m.Do != "hello" && m.Do != "receive" && commands[m.Do] == nil {
			return message{}, errBadMessage
		}
		return m, nil
	case len(data) == 1 && data[0] == kindShown:
		return message{kind: kindShown}, nil
	case len(data) == 1+binary.Size(m.pad) && data[0] == kindPad:
		m.kind = kindPad
		_, err = binary.Decode(data[1:], binary.LittleEndian, &m.pad)
		return m, err
	}
	return m, errBadMessage
}

type reply struct {
	Reply int    `json:"reply"`
	Error string `json:"error,omitempty"`
}

// socket is one connection of a guest's page.
type socket struct {
	party  *Party
	ws     *websocket.Conn
	conn   *conn
	news   chan struct{}
	ending chan farewell
	done   chan struct{}
	viewer viewer

	pad   livepad.Pad
	padAt atomic.Pointer[time.Time]
}

func newSocket(p *Party, ws *websocket.Conn, c *conn) *socket {
	ws.SetReadLimit(-1) // read has its own
	s := &socket{
		party: p, ws: ws, conn: c,
		news: make(chan struct{}, 1), ending: make(chan farewell, 1), done: make(chan struct{}),
	}
	s.viewer.news = s.news
	return s
}

// end has the socket closed, without waiting for that. The first reason counts.
func (s *socket) end(why farewell) {
	select {
	case s.ending <- why:
	default:
	}
}

func (s *socket) readPad() emu.Pad {
	if at := s.padAt.Load(); at == nil || time.Since(*at) > padLife {
		return emu.Pad{}
	}
	return s.pad.Read()
}

// serve runs the socket until it ends.
func (s *socket) serve() {
	defer close(s.done)
	defer s.conn.Close()
	hello, err := s.read(requestFor)
	if err != nil && !errors.Is(err, errBadMessage) {
		return
	}
	if hello.Do != "hello" {
		s.sayFarewell(cutOff)
		return
	}
	g, refusal := s.party.admit(s, hello)
	if g == nil {
		s.sayFarewell(refusal)
		return
	}
	s.conn.isGuests.Store(true)
	s.party.feed.add(&s.viewer)
	defer s.party.feed.remove(&s.viewer)
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() { s.sayFarewell(s.keepWriting(g)) })

	for err == nil {
		var m message
		if m, err = s.read(silentFor); err == nil {
			err = s.obey(g, m)
		}
	}
	s.party.part(g, s, errors.Is(err, errBadMessage) || s.conn.flooded.Load())
	s.end(goingAway)
}

// sayFarewell closes the socket. That takes some seconds at most, whatever the page does.
func (s *socket) sayFarewell(why farewell) {
	_ = s.ws.Close(websocket.StatusCode(why), "") // the page may be gone
}

func (s *socket) read(within time.Duration) (message, error) {
	ctx, cancel := context.WithTimeout(context.Background(), within)
	defer cancel()
	kind, reader, err := s.ws.Reader(ctx)
	if err != nil {
		return message{}, err
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxMessage+1))
	if err != nil {
		return message{}, err
	}
	if len(data) > maxMessage {
		return message{}, errBadMessage
	}
	return parseMessage(kind, data)
}

func (s *socket) obey(g *guest, m message) error {
	switch {
	case m.kind == kindPad:
		s.pad.Set(m.pad)
		s.padAt.Store(new(time.Now()))
		return nil
	case m.kind == kindShown:
		return s.party.feed.acknowledge(&s.viewer)
	case m.Do == "receive":
		s.party.feed.choose(&s.viewer, m.Picture, m.Sound)
		return nil
	case m.Do == "hello":
		return errBadMessage
	}
	answer := reply{Reply: m.ID}
	if err := s.command(g, m); err != nil {
		answer.Error = err.Error()
	}
	return s.write(websocket.MessageText, encode(answer))
}

func (s *socket) command(g *guest, m message) error {
	allowed := g.commands.Allow()
	s.party.mu.Lock()
	defer s.party.mu.Unlock()
	switch {
	case g.socket != s:
		return errors.New("this page is no longer in the room")
	case !allowed:
		return errors.New("that is too much at once: wait a moment")
	}
	return commands[m.Do](s.party, g, m)
}

func (s *socket) write(kind websocket.MessageType, data []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), silentFor)
	defer cancel()
	return s.ws.Write(ctx, kind, data)
}

// keepWriting sends frames and the state as they change, and returns why it has stopped.
func (s *socket) keepWriting(g *guest) farewell {
	beat := time.NewTicker(beatEvery)
	defer beat.Stop()
	var shown *scene
	sent := map[string]json.RawMessage{}
	for err := error(nil); err == nil; {
		select {
		case why := <-s.ending:
			return why
		case <-beat.C:
			err = s.write(websocket.MessageText, []byte("{}"))
		case <-s.news:
			if frame := s.party.feed.next(&s.viewer); frame != nil {
				err = s.write(websocket.MessageBinary, frame)
			}
			if now := s.party.scene.Load(); now != shown && err == nil {
				shown, err = now, s.writeState(now.sections(g), sent)
			}
		}
	}
	return goingAway
}

// writeState sends the sections that differ from those sent before.
func (s *socket) writeState(sections map[string]any, sent map[string]json.RawMessage) error {
	changed := map[string]json.RawMessage{}
	for name, section := range sections {
		if text := encode(section); !bytes.Equal(text, sent[name]) {
			changed[name], sent[name] = text, text
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return s.write(websocket.MessageText, encode(map[string]any{"state": changed}))
}

// encode is for this package's own values, which always have a JSON form.
func encode(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
