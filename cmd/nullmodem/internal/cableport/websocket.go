package cableport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/nullmodem-net/nullmodem/link"
)

// maxCloseReason is what a WebSocket close frame holds, in bytes.
const maxCloseReason = 123

type connKey struct{}

func (p *Port) serveWebSocket(listener net.Listener, guard guard) {
	var handling sync.RWMutex // each handler holds it for reading
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		MaxHeaderBytes:    64 << 10,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			handling.RLock()
			defer handling.RUnlock()
			p.acceptWebSocket(w, req, guard)
		}),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
	}
	server.SetKeepAlivesEnabled(false)
	p.tasks.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			p.report(Event{Kind: Warning, Err: fmt.Errorf("the cable port has stopped listening: %w", err)})
		}
	})
	p.tasks.Go(func() {
		<-p.ctx.Done()
		server.Close()
		handling.Lock()
		defer handling.Unlock()
	})
}

func (p *Port) acceptWebSocket(w http.ResponseWriter, req *http.Request, guard guard) {
	refuse := func(status int, why error) {
		http.Error(w, why.Error(), status)
		p.refused(why)
	}
	if err := guard.check(req); err != nil {
		refuse(http.StatusForbidden, err)
		return
	}
	ctx, leave, err := p.admit(p.ctx)
	if err != nil {
		refuse(http.StatusConflict, err)
		return
	}
	defer leave()
	// The guard has checked the origin.
	ws, err := websocket.Accept(w, req, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		p.refused(err)
		return
	}
	ws.SetReadLimit(maxMessage)
	p.runEmulator(ctx, webSocketEnd{ws}, func(cause error) {
		status, reason := websocket.StatusGoingAway, ""
		// Close waits seconds for a peer that does not answer it.
		conn := req.Context().Value(connKey{}).(net.Conn)
		limit := conn.SetDeadline
		if errors.Is(cause, link.ErrMessage) {
			// The reason is sent however late this goroutine runs.
			status, reason, limit = websocket.StatusUnsupportedData, cause.Error(), conn.SetReadDeadline
		}
		_ = limit(time.Now().Add(settleTime / 4)) // it fails only once conn is closed
		ws.Close(status, reason[:min(len(reason), maxCloseReason)])
	})
}

// webSocketEnd is interrupted by closing. A context that ended would drop the
// connection without telling the emulator why.
type webSocketEnd struct{ ws *websocket.Conn }

func (e webSocketEnd) Receive() ([]byte, error) {
	kind, message, err := e.ws.Read(context.Background())
	switch status := websocket.CloseStatus(err); {
	case status == websocket.StatusNormalClosure, status == websocket.StatusGoingAway, status == websocket.StatusNoStatusRcvd:
		return nil, io.EOF
	case errors.Is(err, websocket.ErrMessageTooBig):
		return nil, fmt.Errorf("%w: it is over the limit of %d bytes", link.ErrMessage, maxMessage)
	case err == nil && kind != websocket.MessageBinary:
		return nil, fmt.Errorf("%w: it is text, and must be binary", link.ErrMessage)
	}
	return message, err
}

func (e webSocketEnd) Send(message []byte) error {
	return e.ws.Write(context.Background(), websocket.MessageBinary, message)
}
