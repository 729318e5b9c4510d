package room

import (
	"bytes"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node/internal/lobbylog"
	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

// A public relay cuts a connection after 128 KiB, which is seconds of a match. A member
// that has only such a limited path to another keeps a report of its paths in the log.
// So both ends know whether a third player can forward for them, and then send nothing
// by the relay. The host knows whether a game could last, and a latecomer whether it
// may take a seat.

const (
	pathsKey   = "nullmodem/paths/1" // of that report
	pathsEvery = time.Second
	// punchFor is how long a pair gets to find a better path before anybody is told.
	punchFor = 12 * time.Second
)

// An Obstacle is two players who are joined only by a limited path, and whom no third
// can forward for. It is zero if there are none.
type Obstacle struct {
	Names [2]string
	// Lasting says that they have had their time to find a better path.
	Lasting bool
}

// A pathReport is what a member tells the room of how it reaches the others.
type pathReport struct {
	limited []string // members that it reaches only by a limited path
	good    []string // players that it reaches in any better way
}

// meets reports whether some player could forward between two members.
func (p pathReport) meets(other pathReport) bool {
	return slices.ContainsFunc(p.good, func(third string) bool { return slices.Contains(other.good, third) })
}

// encode returns nothing when no path is limited, since then nobody needs to know.
func (p pathReport) encode() (w wire.Writer) {
	if len(p.limited) == 0 {
		return nil
	}
	lobbylog.WritePersons(&w, p.limited)
	lobbylog.WritePersons(&w, p.good)
	return w
}

// parsePathReport takes malformed data to say nothing.
func parsePathReport(data []byte) pathReport {
	r := wire.NewReader(data)
	p := pathReport{limited: lobbylog.ReadPersons(r, ordering.MaxMembers), good: lobbylog.ReadPersons(r, ordering.MaxMembers)}
	if r.Err() != nil {
		return pathReport{}
	}
	return p
}

// limitedPaths is what the last review found.
type limitedPaths struct {
	due      time.Duration     // of the next review
	run      *lockstep.Streams // another is reviewed at once
	reported pathReport        // this node's, as last kept
	avoided  []string          // members that are reached only through a third
	barred   bool              // somebody in a seat is reached neither well nor through a third
	obstacle Obstacle
	since    time.Duration // when that arose
}

// reportPaths keeps this node's report up to date, and returns every member's.
func (r *Room) reportPaths() map[string]pathReport {
	var own pathReport
	for _, m := range r.m.log.Members() {
		connected, limited := r.config.Path(m.Person)
		// A relay cuts its circuit every two minutes. The gap before the next is no better path.
		if limited || !connected && !m.Away && slices.Contains(r.paths.reported.limited, m.Person) {
			own.limited = append(own.limited, m.Person)
		} else if connected && m.Plays() {
			own.good = append(own.good, m.Person)
		}
	}
	if !bytes.Equal(own.encode(), r.paths.reported.encode()) {
		if err := r.Keep(pathsKey, own.encode()); err == nil {
			r.paths.reported = own
		}
	}
	reports := map[string]pathReport{r.config.Person: own}
	for _, e := range r.m.log.Kept() {
		if e.Key == pathsKey && e.Member.Person != r.config.Person {
			reports[e.Member.Person] = parsePathReport(e.Data)
		}
	}
	return reports
}

// ReviewPaths looks at the paths now, as a member also does every second.
func (r *Room) ReviewPaths() Obstacle {
	if r.config.Path == nil {
		return Obstacle{}
	}
	p, self, reports := &r.paths, r.config.Person, r.reportPaths()
	own := reports[self]
	p.due, p.run, p.avoided, p.barred = r.now+pathsEvery, r.m.streams, nil, false
	for _, person := range own.limited {
		if own.meets(reports[person]) {
			p.avoided = append(p.avoided, person)
			r.config.Seek(person)
		} else if r.holdsSeat(person) {
			p.barred = true
		}
	}
	if len(own.limited) > 0 && len(own.good) == 0 && !r.holdsSeat(self) {
		// Its way in may be through a watcher, with no path to any seat yet.
		p.barred = slices.ContainsFunc(r.m.log.Members(), func(m ordering.Member) bool { return r.holdsSeat(m.Person) })
	}
	if p.obstacle == (Obstacle{}) {
		p.since = r.now
	}
	p.obstacle = Obstacle{}
	members := r.m.lobby.State().Members
	for _, a := range members {
		for _, b := range members {
			// Of its own paths, this node knows better than another's old report does.
			from, to := reports[a.Person], reports[b.Person]
			if a.Player && b.Player && b.Person != self && slices.Contains(from.limited, b.Person) && !from.meets(to) {
				p.obstacle = Obstacle{[2]string{a.Name, b.Name}, r.now-p.since >= punchFor}
			}
		}
	}
	return p.obstacle
}

func (r *Room) holdsSeat(person string) bool {
	run := r.m.streams
	return run != nil && slices.ContainsFunc(run.Seats(nil), func(s lockstep.Seat) bool { return s.Person == person && s.Held })
}

// SeatsToClaim is [Room.Seats], or none while a cut circuit would stall those who play.
// Asking for none gives up none.
func (r *Room) SeatsToClaim() int {
	if r.now >= r.paths.due || r.paths.run != r.m.streams {
		r.ReviewPaths()
	}
	if r.paths.barred {
		return 0
	}
	return r.Seats()
}
