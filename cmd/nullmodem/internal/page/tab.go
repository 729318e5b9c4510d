package page

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/coder/websocket"
	"github.com/nullmodem-net/nullmodem/internal/wake"
)

// maxMessage is the size of the largest message from a page, in bytes.
const maxMessage = 256 << 10

// attend is the one command that is about the tab itself.
const attend = "attend"

// tab is one open page.
type tab struct {
	conn  *websocket.Conn
	news  chan struct{}
	close func()

	// Guarded by tabs.mu.
	watching, focused bool
	drawing           bool // a picture is in flight
	picture           int  // the number of the last one sent
	sound             []byte
	texts             [][]byte
	sections          map[string]json.RawMessage
}

// batch is what is sent to a tab in one go.
type batch struct {
	picture, sound []byte
	state          map[string]json.RawMessage
	texts          [][]byte
}

func newTab(conn *websocket.Conn, cancel func()) *tab {
	return &tab{conn: conn, news: make(chan struct{}, 1), close: cancel, sections: map[string]json.RawMessage{}}
}

func (t *tab) wake() { wake.Poke(t.news) }

func (t *tab) queue(message []byte) {
	if len(t.texts) == maxTexts {
		t.close()
		return
	}
	t.texts = append(t.texts, message)
	t.wake()
}

// serve runs a tab until it closes, breaks the protocol or ctx ends. It calls
// dispatch with each command, in order.
func (ts *tabs) serve(ctx context.Context, conn *websocket.Conn, dispatch func(*tab, command)) {
	ctx, cancel := context.WithCancel(ctx)
	t := newTab(conn, cancel)
	conn.SetReadLimit(maxMessage)
	ts.add(t)
	var writer sync.WaitGroup
	defer writer.Wait()
	defer cancel()
	defer ts.remove(t)
	writer.Go(func() {
		defer cancel()
		for p := new(batch); ts.write(ctx, t, p) == nil; {
			select {
			case <-t.news:
			case <-ctx.Done():
				return
			}
		}
	})
	for {
		kind, message, err := conn.Read(ctx)
		if err != nil {
			return
		}
		if err := ts.receive(t, kind, message, dispatch); err != nil {
			_ = conn.Close(websocket.StatusPolicyViolation, fmt.Sprintf("%.30s", err)) // the tab is dropped either way
			return
		}
	}
}

func (ts *tabs) write(ctx context.Context, t *tab, p *batch) error {
	ts.due(t, p)
	for _, message := range [][]byte{p.picture, p.sound} {
		if len(message) == 0 {
			continue
		}
		if err := t.conn.Write(ctx, websocket.MessageBinary, message); err != nil {
			return err
		}
	}
	texts := p.texts
	if p.state != nil {
		texts = append([][]byte{encode(map[string]any{"state": p.state})}, texts...)
	}
	for _, text := range texts {
		if err := t.conn.Write(ctx, websocket.MessageText, text); err != nil {
			return err
		}
	}
	return nil
}

func (ts *tabs) receive(t *tab, kind websocket.MessageType, message []byte, dispatch func(*tab, command)) error {
	if kind == websocket.MessageText {
		var c command
		if err := json.Unmarshal(message, &c); err != nil {
			return err
		}
		if c.Do == attend {
			ts.attend(t, c.Watching, c.Focused)
		} else {
			dispatch(t, c)
		}
		return nil
	}
	if len(message) < 2 {
		return errors.New("a message with no kind")
	}
	switch binary.LittleEndian.Uint16(message) {
	case kindDrawn:
		ts.drawn(t)
	case kindPads:
		all, err := parsePads(message[2:])
		if err != nil {
			return err
		}
		ts.press(t, all)
	default:
		return errors.New("a message of an unknown kind")
	}
	return nil
}
