package cableport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"time"

	"github.com/nullmodem-net/nullmodem/link"
)

func (p *Port) serveRaw(listener net.Listener) {
	context.AfterFunc(p.ctx, func() { listener.Close() })
	p.tasks.Go(func() {
		for {
			conn, err := listener.Accept()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil:
				p.report(Event{Kind: Warning, Err: fmt.Errorf("cannot accept an emulator: %w", err)})
				time.Sleep(settleTime)
			default:
				p.acceptRaw(conn)
			}
		}
	})
}

// acceptRaw returns once conn is admitted or refused, so that connections which
// flood in wait in the system's queue and cost nothing here.
func (p *Port) acceptRaw(conn net.Conn) {
	ctx, leave, err := p.admit(p.ctx)
	if err != nil {
		conn.Close()
		p.refused(err)
		return
	}
	p.tasks.Go(func() {
		defer leave()
		p.runEmulator(ctx, &rawEnd{conn: conn}, func(error) { conn.Close() })
	})
}

func (p *Port) refused(why error) {
	if p.ctx.Err() == nil {
		p.report(Event{Kind: Warning, Err: fmt.Errorf("refused a connection: %w", why)})
	}
}

// webRequest is how anything begins that a web page can send to a port.
var webRequest = regexp.MustCompile(`^(GET|HEAD|POST|OPTIONS) /`)

// rawEnd makes a connection of raw bytes speak tagged messages.
type rawEnd struct {
	conn    net.Conn
	greeted bool
	spoken  bool
	message [maxMessage]byte
}

func (e *rawEnd) Receive() ([]byte, error) {
	if !e.greeted {
		e.greeted = true
		return link.Message{Tag: link.TagRTS, Ready: true}.Append(nil), nil
	}
	e.message[0] = byte(link.TagData)
	n, err := e.conn.Read(e.message[1:])
	if n > 0 {
		if !e.spoken && webRequest.Match(e.message[1:1+n]) {
			return nil, errors.New("a web page is no emulator: for one that is, listen on ws:// and name its --origin")
		}
		e.spoken, err = true, nil // the next Read repeats the error
	}
	return e.message[:1+n], err
}

func (e *rawEnd) Send(message []byte) error {
	if link.Tag(message[0]) != link.TagData {
		return nil
	}
	_, err := e.conn.Write(message[1:])
	return err
}
