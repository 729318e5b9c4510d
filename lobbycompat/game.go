package lobbycompat

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/lobbycompat/internal/gameplay"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

const (
	// noticeFrom starts the chat lines that the node writes itself.
	noticeFrom = "nullmodem: "
	// maxAnnounceAfter bounds the wait for the other nodes to say what delay they need.
	maxAnnounceAfter = 500 * time.Millisecond
)

// game is a room's one match, and what its frontends have been told of it.
type game struct {
	*gameplay.Match
	seating    seating // at the start
	announceAt time.Time
	announced  bool
	told       gameplay.Report
}

func (r *room) beginGame(start *lobby.Start) {
	seated, ok := seatingOf(start)
	config := gameplay.Config{Room: r.Room, Start: start, BufferTarget: r.details.bufferTarget, Changed: r.wake}
	for _, p := range slices.Clone(r.players) {
		switch {
		case !ok:
			r.eject(p, errors.New("the game was started by something other than a frontend"))
		case !p.entered || p.seat < 0 || seated[p.seat] != p.claim:
			r.eject(p, errRunning)
		default:
			config.Frontends[p.seat] = p.frontend.host
		}
	}
	if len(r.players) == 0 {
		return
	}
	var farthest time.Duration
	for _, route := range r.Status().Routes {
		farthest = max(farthest, route.RoundTrip)
	}
	wait := min(2*farthest, maxAnnounceAfter)
	r.seating = seated
	r.game = &game{Match: gameplay.Begin(r.sockets, config), seating: seated, announceAt: time.Now().Add(wait)}
	time.AfterFunc(wait, r.wake)
}

func (r *room) reviewGame(report gameplay.Report) {
	g := r.game
	if !g.announced {
		if time.Now().Before(g.announceAt) {
			return
		}
		r.announce()
	}
	for seat, left := range report.Left {
		if left && !g.told.Left[seat] {
			r.tellChat(noticeFrom + g.seating[seat].name + " is out of the game, and cannot come back to it")
			r.seating[seat], r.playersDue = claim{}, true
			if seat == 0 {
				g.Seal()
			}
		}
	}
	if report.Desync && !g.told.Desync {
		r.tellChat(noticeFrom + "the players' games are no longer the same. Check that plugins and settings match, and start again")
	}
	if report.Failure != nil && g.told.Failure == nil {
		r.tellChat(noticeFrom + report.Failure.Error())
	}
	g.told = report
	r.players = slices.DeleteFunc(r.players, func(p *player) bool { return p.disconnected && !report.Serving[p.seat] })
}

// announce has the frontends start their cores. Each finds its seat in the list of
// players, and two of them hang up at the last reply, so the order matters.
func (r *room) announce() {
	r.game.announced = true
	r.tellPlayers()
	var trips []string
	routes := r.Status().Routes
	for _, c := range r.game.seating {
		for _, route := range routes {
			if route.Person == c.person && route.RoundTrip > 0 {
				trips = append(trips, fmt.Sprintf("%d ms to %s", route.RoundTrip.Round(time.Millisecond).Milliseconds(), c.name))
			}
		}
	}
	line := fmt.Sprintf("everybody's input delay is %d frames", r.game.Delay())
	if r.game.Delay() == 1 {
		line = "everybody's input delay is 1 frame"
	}
	if len(trips) > 0 {
		line = "the round trip is " + strings.Join(trips, ", ") + "; " + line
	}
	r.tellChat(noticeFrom + line)
	r.tell(reply{Type: "reply_begin_game"})
	for _, p := range r.players {
		if p.disconnected {
			r.game.Abandon(p.seat)
		}
	}
}
