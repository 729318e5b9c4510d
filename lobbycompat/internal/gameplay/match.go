// Package gameplay speaks mupen64plus's netplay protocol to the cores on one node,
// in place of a server, and answers them from a room's input streams.
//
// A seat's stream begins with its core's registration, and then has an input for
// each poll. So the rules that make every node agree on the inputs of a seat that
// is lost also make them agree on whether it ever had a controller. Saves, settings
// and digests of the sync packets go through the room's log.
package gameplay

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/wire"
)

const (
	// Seats is how many controllers an N64 has.
	Seats = 4
	// Timeout is how long a seat may keep the others waiting. A core gives up after
	// ten seconds, and by then it must have been told.
	Timeout = 7 * time.Second
	// StartGrace is how long a core may take to register, again to get through its
	// saves if it is player 1's, and again to begin polling once another has.
	StartGrace = time.Minute

	// watchEvery is how often the timeouts are looked at.
	watchEvery = 100 * time.Millisecond
	// syncsKept is how many sync packets' digests wait for those of slower cores.
	syncsKept = 64
)

// The first byte of a match's messages in the log.
const (
	pieceMessage   byte = iota // a file's name and size, an offset, packed bytes
	syncMessage                // a VI count, a digest of the registers
	wantMessage                // the name of a file that a core waits for
	overdueMessage             // a seat, the count of its input that a core has waited Timeout for

	// FirstFreeMessage and those above it are left to the room.
	FirstFreeMessage byte = 16
)

// Config describes a match to one node.
type Config struct {
	Room  *node.Room
	Start *lobby.Start
	// Frontends has the address of each seat's frontend, if that is this node's.
	Frontends [Seats]netip.Addr
	// BufferTarget is the least delay in polls, or zero.
	BufferTarget int
	// Changed is called when [Match.Report] may differ. It must not block.
	Changed func()
}

// Match is one game as one node serves it.
type Match struct {
	config Config
	port   *Port
	ctx    context.Context
	cancel context.CancelFunc
	group  sync.WaitGroup

	mu            sync.Mutex
	cores         [Seats]*core // this node's
	seats         []lockstep.Seat
	registrations [Seats]registration
	registered    int // how many seats, from the first, are known to have a core or none
	began         time.Time
	files         files
	wanted        map[string]time.Time // when a core first waited for each file
	sealed        bool                 // no more files will come
	news          wake.Signal          // fired when a fetch may have its answer
	syncs         map[int]uint64
	report        Report
	buffer        []byte
}

// Report is how a match stands.
type Report struct {
	// Left marks the seats that the game has lost, on any node.
	Left [Seats]bool
	// Serving marks this node's seats whose core is connected, or may yet be.
	Serving [Seats]bool
	Desync  bool
	// Failure says why one of this node's cores did not get what it asked for.
	Failure error
}

// Begin serves a start's cores on a port, which it closes in the end.
func Begin(port *Port, config Config) *Match {
	m := &Match{
		config: config, port: port, began: time.Now(),
		files: files{}, wanted: map[string]time.Time{}, syncs: map[int]uint64{},
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	for seat, addr := range config.Frontends {
		if addr.IsValid() {
			m.cores[seat], m.report.Serving[seat] = &core{seat: seat, host: addr}, true
		}
	}
	m.group.Go(m.accept)
	m.group.Go(m.serveUDP)
	m.group.Go(m.follow)
	return m
}

// Close hangs up on the cores.
func (m *Match) Close() {
	m.cancel()
	m.port.Close()
	m.group.Wait()
}

// Report returns how the match stands now.
func (m *Match) Report() Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.report
}

// Hear takes in one of the room's messages whose first byte is under [FirstFreeMessage].
func (m *Match) Hear(message node.Message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch r := wire.NewReader(message.Data); r.Byte() {
	case pieceMessage:
		if message.From == m.config.Start.Seats[0] && !m.sealed {
			m.files.hear(r)
			m.news.Fire()
		}
	case wantMessage:
		name := string(r.Bytes(2 * maxSaveName))
		seated := slices.Contains(m.config.Start.Seats, message.From)
		if r.End() == nil && seated && m.wanted[name].IsZero() && len(m.wanted) < maxFiles {
			m.wanted[name] = time.Now()
		}
	case overdueMessage:
		seat, count := r.Count(Seats-1), r.Count(maxCount)
		if c := m.cores[seat]; r.End() == nil && c != nil && slices.Contains(m.config.Start.Seats, message.From) {
			c.overdue = max(c.overdue, stepOf(count))
		}
	case syncMessage:
		if vi, digest := r.Count(maxCount), r.Fixed(); r.End() == nil {
			m.compare(vi, digest)
		}
	}
}

// Seal says that player 1 has left and all its messages have been heard, so that
// a core which waits for another of its files gets a stand-in.
func (m *Match) Seal() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sealed = true
	m.news.Fire()
}

// Abandon gives up one of this node's seats, whose core will never come.
func (m *Match) Abandon(seat int) {
	_ = m.use(func(*lockstep.Streams) { m.cores[seat].gone = true }) // a run that is over has none
}

// Delay returns the polls by which inputs are read ahead, in a game that polls once a frame
// and keeps full speed.
func (m *Match) Delay() int {
	return max(framesOf(m.config.Room.Status().Delay, false), m.config.BufferTarget)
}

func (m *Match) compare(vi int, digest uint64) {
	first, seen := m.syncs[vi]
	if seen {
		if first != digest && !m.report.Desync {
			m.report.Desync = true
			m.config.Changed()
		}
		return
	}
	m.syncs[vi] = digest
	if len(m.syncs) > syncsKept {
		for other := range m.syncs {
			vi = min(vi, other)
		}
		delete(m.syncs, vi)
	}
}

func (m *Match) sendSync(p packet) {
	w := wire.Writer{syncMessage}
	w.Count(p.count)
	w.Fixed(xxh3.Hash(p.registers))
	_ = m.config.Room.Send(w) // if the log is busy, the next one shows a desync as well
}

// follow passes on inputs as they arrive from other nodes, and keeps the timeouts.
func (m *Match) follow() {
	watch := time.NewTicker(watchEvery)
	defer watch.Stop()
	for {
		arrived := m.config.Room.StreamsChanged()
		var overdue [][]byte
		if err := m.use(func(s *lockstep.Streams) { overdue = m.overdueMessages(s, time.Now()) }); err != nil {
			return
		}
		for _, message := range overdue {
			_ = m.send(message) // it fails only once the match or the room is over
		}
		select {
		case <-arrived:
		case <-watch.C:
		case <-m.ctx.Done():
			return
		}
	}
}

// use calls f with the match and its streams locked, then does all that has come due.
func (m *Match) use(f func(*lockstep.Streams)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	before := m.report
	err := m.config.Room.UseStreams(m.config.Start, func(s *lockstep.Streams) {
		f(s)
		m.review(s, time.Now())
	})
	if err != nil {
		m.report.Serving = [Seats]bool{}
	}
	if m.report != before {
		m.config.Changed()
	}
	return err
}

func (m *Match) review(s *lockstep.Streams, now time.Time) {
	m.seats = s.Seats(m.seats[:0])
	for m.registered < Seats {
		data, presence := s.Input(m.registered, 0)
		if presence == lockstep.Missing {
			break
		}
		copy(m.registrations[m.registered][:], data)
		m.registered++
		if m.registered == Seats {
			m.news.Fire()
		}
	}
	for seat, c := range m.cores {
		m.report.Left[seat] = m.seats[seat].Person != "" && !m.seats[seat].Held
		mine := m.seats[seat].Mine
		kept := mine && c != nil && m.watchCore(s, c, now)
		if mine && !kept {
			_ = s.Release(seat) // if the log is busy, the next review tries again
		}
		m.report.Serving[seat] = c != nil && !c.gone
	}
	for seat := range Seats {
		needed := maxCount
		for _, c := range m.cores {
			if c != nil && !c.gone {
				m.push(s, c, seat)
				needed = min(needed, c.asks[seat].count)
			}
		}
		if m.registered == Seats {
			s.Forget(seat, stepOf(needed))
		}
	}
}
