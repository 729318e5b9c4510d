package lobbycompat

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/internal/wake"
)

const (
	// maxMessage is the bytes of a frontend's largest. Lists of cheats reach 120 kB.
	maxMessage = 1 << 20
	// maxUnsent replies, or one that takes writeFor, mean that a frontend does not read.
	maxUnsent = 256
	writeFor  = 5 * time.Second

	requestsPerSecond, requestBurst = 30, 60
	// gopher64 crashes when more than five messages wait for it.
	repliesPerSecond, replyBurst = 200, 3
	// settleFor is how long a frontend that has entered a room is sent nothing more,
	// unless it speaks first. It is changing windows, and would lose or crash on it.
	settleFor = 500 * time.Millisecond
)

// frontend is one connection to the lobby.
type frontend struct {
	server *Server
	conn   *websocket.Conn
	host   netip.Addr
	ctx    context.Context
	hangUp context.CancelFunc
	group  sync.WaitGroup

	unsent  chan reply
	spoke   chan struct{}
	pinging atomic.Bool

	// These belong to the goroutine that reads requests.
	introduced bool // it has given a good version, emulator and auth
	player     *player
}

// serveFrontend serves a frontend until it goes. There is no idle timeout: RMG says nothing for a whole game.
func (s *Server) serveFrontend(conn *websocket.Conn, host netip.Addr) {
	f := &frontend{server: s, conn: conn, host: host, unsent: make(chan reply, maxUnsent), spoke: make(chan struct{}, 1)}
	f.ctx, f.hangUp = context.WithCancel(s.ctx)
	conn.SetReadLimit(maxMessage)
	f.group.Go(f.write)
	for limit := rate.NewLimiter(requestsPerSecond, requestBurst); limit.Wait(f.ctx) == nil; {
		_, message, err := conn.Read(f.ctx) // gopher64's frames are binary, and the others' text
		if err == nil {
			err = f.handle(message)
		}
		if err != nil {
			break
		}
	}
	f.hangUp()
	if f.player != nil {
		f.player.room.disconnect(f.player)
	}
	_ = conn.CloseNow() // it may be closed already
	f.group.Wait()
}

// handle answers a message, and fails only if it is not JSON.
func (f *frontend) handle(message []byte) error {
	wake.Poke(f.spoke)
	var q request
	err := json.Unmarshal(message, &q)
	kind, _ := strings.CutPrefix(q.Type, "request_")
	switch wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); {
	case ok && q.Type != "":
		err = refuse(otherFailure, "The field %s cannot be a %s.", wrongType.Field, wrongType.Value)
	case err != nil:
		_ = f.conn.Close(websocket.StatusInvalidFramePayloadData, "a message must be a JSON object with a type")
		return err
	}
	answer, known := requests[q.Type]
	if !known {
		return nil
	}
	if err == nil {
		err = answer(f, &q)
	}
	if err != nil {
		f.send(refusalOf("reply_"+kind, err))
	}
	return nil
}

// send never waits. It drops chat before the queue fills, since a full queue ends the connection.
func (f *frontend) send(r reply) {
	if r.Type == "reply_chat_message" && len(f.unsent) > maxUnsent/2 {
		return
	}
	queued := wake.Offer(f.unsent, r)
	if !queued {
		f.hangUp()
	}
}

func (f *frontend) write() {
	defer f.hangUp()
	for limit := rate.NewLimiter(repliesPerSecond, replyBurst); limit.Wait(f.ctx) == nil; {
		var r reply
		select {
		case r = <-f.unsent:
		case <-f.ctx.Done():
			return
		}
		entered := r.Player != ""
		if entered {
			select {
			case <-f.spoke:
			default:
			}
		}
		message, _ := json.Marshal(r) // it holds only strings and numbers
		ctx, cancel := context.WithTimeout(f.ctx, writeFor)
		err := f.conn.Write(ctx, websocket.MessageText, message)
		cancel()
		if err != nil {
			return
		}
		if entered {
			select {
			case <-f.spoke:
			case <-time.After(settleFor):
			case <-f.ctx.Done():
			}
		}
	}
}

// ping times the round trip between the frontend and this node. It cannot wait for the
// pong, which the goroutine that called it has to read.
func (f *frontend) ping(*request) error {
	if f.pinging.CompareAndSwap(false, true) {
		f.group.Go(func() {
			began := time.Now()
			err := f.conn.Ping(f.ctx)
			f.pinging.Store(false)
			if err == nil {
				f.send(reply{Type: "reply_ping", Message: strconv.FormatInt(time.Since(began).Milliseconds(), 10)})
			}
		})
	}
	return nil
}
