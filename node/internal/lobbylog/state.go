package lobbylog

import (
	"cmp"
	"slices"

	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/ordering"
)

// state is a lobby with the rules by which it changes.
type state struct{ lobby.State }

func (s *state) find(person string) *lobby.Member {
	if i := slices.IndexFunc(s.Members, func(m lobby.Member) bool { return m.Person == person }); i >= 0 {
		return &s.Members[i]
	}
	return nil
}

func (s *state) run() int {
	if s.Start == nil {
		return 0
	}
	return s.Start.Run
}

func (s *state) addLine(line lobby.Line) {
	s.Chat = append(s.Chat[max(len(s.Chat)-chatLines+1, 0):], line)
}

// clone returns a copy that later entries do not change.
func (s *state) clone() state {
	c := *s
	c.Members, c.Players, c.Chat = slices.Clone(s.Members), slices.Clone(s.Players), slices.Clone(s.Chat)
	return c
}

// fits reports whether the given persons can all play at once.
func (s *state) fits(players []string) bool {
	seats := 0
	for _, person := range players {
		seats += max(s.find(person).Locals, 1)
	}
	return seats <= s.Settings.Seats && len(players) <= ordering.MaxPlayers
}

// choosePlayers makes players of those who want to play, in the order in which they joined.
// A player that is away stays one until somebody present needs its seats.
func (s *state) choosePlayers() {
	s.Players = slices.DeleteFunc(s.Players, func(person string) bool {
		m := s.find(person)
		return m == nil || m.Locals == 0
	})
	s.dropExtraPlayers()
	for i := range s.Members {
		s.Members[i].Player = slices.Contains(s.Players, s.Members[i].Person)
	}
	for i := range s.Members {
		if m := &s.Members[i]; !m.Player && !m.Away && m.Locals > 0 && s.HasRoom(m.Person, m.Locals) {
			m.Player, s.Players = true, append(s.Players, m.Person)
			s.dropExtraPlayers()
		}
	}
}

// dropExtraPlayers makes watchers of players until the rest fit: those away first, then the last.
// Of a machine that is present, the guests go one by one.
func (s *state) dropExtraPlayers() {
	for !s.fits(s.Players) {
		i := slices.IndexFunc(s.Players, func(person string) bool { return s.find(person).Away })
		if i < 0 {
			i = len(s.Players) - 1
		}
		m := s.find(s.Players[i])
		if !m.Away && m.Locals > 1 && playingGuests(m) > 0 {
			unseatLastGuest(m)
			continue
		}
		m.Player = false
		s.Players = slices.Delete(s.Players, i, i+1)
	}
}

// arrange makes exactly these persons the players, in this order.
func (s *state) arrange(players []string) {
	if !s.canArrange(players) {
		return
	}
	for i := range s.Members {
		if m := &s.Members[i]; slices.Contains(players, m.Person) {
			m.Locals = max(m.Locals, 1)
		} else {
			for playingGuests(m) > 0 {
				unseatLastGuest(m)
			}
			m.Locals = 0
		}
	}
	s.Players = players
}

func (s *state) canArrange(players []string) bool {
	for i, person := range players {
		if s.find(person) == nil || slices.Contains(players[:i], person) {
			return false
		}
	}
	return s.fits(players)
}

// seats returns the seating that a start has unless the host gives another.
func (s *state) seats() []string {
	seats := make([]string, 0, s.Settings.Seats)
	for _, person := range s.Players {
		seats = append(seats, slices.Repeat([]string{person}, s.find(person).Locals)...)
	}
	return seats[:s.Settings.Seats]
}

// nextHost returns who should be host in place of the present one: the earliest member
// that may take over, else "". The idle come after all others.
func (s *state) nextHost() string {
	nextHost := ""
	for i := range s.Members {
		m := &s.Members[i]
		if m.Away || m.Person == s.Host || !s.mayTakeOver(m) {
			continue
		}
		if !m.Idle {
			return m.Person
		}
		nextHost = cmp.Or(nextHost, m.Person)
	}
	return nextHost
}

// mayTakeOver reports whether m may take over from an absent host. A watcher may only
// in a room with no players, since a host can remove them and end their game. An idle
// member may only if the host is out of reach; otherwise the role would go round for ever.
func (s *state) mayTakeOver(m *lobby.Member) bool {
	host := s.find(s.Host)
	return (m.Player || len(s.Players) == 0) && (!m.Idle || host == nil || host.Away)
}

func (s *state) hostAbsent() bool {
	host := s.find(s.Host)
	return host == nil || host.Away || host.Idle
}
