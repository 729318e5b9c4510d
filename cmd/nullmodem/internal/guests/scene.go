package guests

import (
	"cmp"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

const (
	// followEvery paces what changes with no signal, such as the seats of a run.
	followEvery = 100 * time.Millisecond
	// chatLines is how many of the latest a guest sees.
	chatLines = 30
)

// These are the sections of a guest's state, which guest/session.js also describes. They
// hold nobody's identity or address, and no way into the room.
type (
	selfView struct {
		Name  string `json:"name"`
		Plays bool   `json:"plays"`
		Seat  int    `json:"seat"`
	}
	partyView struct {
		Name     string       `json:"name"`
		Game     string       `json:"game"`
		Console  string       `json:"console"`
		Phase    string       `json:"phase"`
		FreeSeat bool         `json:"freeSeat"`
		People   []personView `json:"people"`
	}
	personView struct {
		Name string `json:"name"`
		Seat int    `json:"seat"`
	}
	lineView struct {
		ID   uint64 `json:"id"`
		Name string `json:"name"`
		Text string `json:"text"`
		Seat int    `json:"seat"`
	}
)

// scene is the room at one moment, as guests may see it. It must not be changed.
type scene struct {
	me    lobby.Member
	party partyView
	chat  []lineView
}

// follow keeps the seating and the guests' pages in line with the room.
func (p *Party) follow() {
	ticker := time.NewTicker(followEvery)
	defer ticker.Stop()
	for p.ctx.Err() == nil && p.room.Err() == nil {
		changed, state, status := p.room.Changed(), p.room.Lobby(), p.room.Status()
		p.scene.Store(newScene(p.room, &state, &status, p.game()))
		p.mu.Lock()
		p.reseat(&state)
		for _, g := range p.guests {
			if g.socket != nil {
				wake.Poke(g.socket.news)
			}
		}
		p.mu.Unlock()
		select {
		case <-changed:
		case <-ticker.C:
		case <-p.stale:
		case <-p.ctx.Done():
		}
	}
}

func newScene(room *node.Room, state *lobby.State, status *node.Status, game Game) *scene {
	me, _ := state.Member(room.Self())
	s := &scene{me: me, party: partyView{
		Name: room.Name(), Game: game.Title, Console: game.Console, Phase: phase(state, status, game),
		FreeSeat: state.HasRoom(me.Person, me.Locals+1), People: people(state, status),
	}}
	s.chat = []lineView{}
	for _, line := range state.Chat[max(len(state.Chat)-chatLines, 0):] {
		s.chat = append(s.chat, lineView{line.Seq, line.Name, line.Text, SeatOf(state, status, line)})
	}
	return s
}

func phase(state *lobby.State, status *node.Status, game Game) string {
	switch {
	case !state.Running:
		return "lobby"
	case status.Waiting || !game.Playing || state.Seated() == 0:
		return "waiting"
	case status.PausedBy != "":
		return "paused"
	}
	return "playing"
}

// people lists the players in the order of their seats, and then the watchers.
func people(state *lobby.State, status *node.Status) []personView {
	views := []personView{}
	for _, m := range state.Members {
		seats := OwnSeats(state, status, m)
		if len(seats) == 0 {
			seats = []int{-1}
		}
		for _, seat := range seats {
			views = append(views, personView{m.Name, seat})
		}
		for _, g := range m.Guests {
			views = append(views, personView{g.Name, g.Seat})
		}
	}
	slices.SortStableFunc(views, func(a, b personView) int { return cmp.Compare(uint(a.Seat), uint(b.Seat)) })
	return views
}

// sections returns a guest's state. It reads only what never changes of the guest.
func (s *scene) sections(g *guest) map[string]any {
	self := selfView{Name: g.name, Seat: -1}
	if known, heard := s.me.Guest(g.id); heard {
		self.Plays, self.Seat = known.Plays, known.Seat
	}
	chat := s.chat
	for len(chat) > 0 && chat[0].ID <= g.since {
		chat = chat[1:]
	}
	return map[string]any{"self": self, "party": s.party, "chat": chat}
}
