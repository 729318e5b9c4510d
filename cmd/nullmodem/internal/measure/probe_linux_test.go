package measure

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/systems/testsystems"
	"github.com/nullmodem-net/nullmodem/node"
)

// probeVariable holds a probe, as JSON, for a process of the test binary to be.
const probeVariable = "NULLMODEM_TEST_PROBE"

// probe is a player made of the program's own node and session, with their defaults.
// It has what the program lacks: a view of its own heap.
type probe struct {
	Host             bool
	Home, Core, Game string
	// A bot plays for Frames, and a "sample" event follows every SampleEvery.
	Frames, SampleEvery int
}

func (p probe) add(m *match, env ...string) *player {
	host := m.net.Host(len(m.players))
	p.Host, p.Home, p.Core, p.Game = len(m.players) == 0, host.Home(), m.core, m.game
	self, selfErr := os.Executable()
	encoded, err := json.Marshal(p)
	if err := errors.Join(selfErr, err); err != nil {
		m.b.Fatal(err)
	}
	cmd := host.Command(self)
	cmd.Env = append(append(cmd.Environ(), env...), probeVariable+"="+string(encoded))
	return m.add(cmd)
}

func runProbe(encoded string) error {
	var p probe
	if err := json.Unmarshal([]byte(encoded), &p); err != nil {
		return err
	}
	game, err := play.LoadGame(p.Game)
	if err != nil {
		return err
	}
	n, err := node.Start(node.Config{App: "measure", Home: p.Home})
	if err != nil {
		return err
	}
	defer n.Close()

	var group sync.WaitGroup
	defer group.Wait()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	config := play.Config{
		Dir: p.Home, Systems: testsystems.All(p.Core, ""), Unattended: true, StartAt: 2, Frames: p.Frames, Pads: play.Bot(uint64(os.Getpid())),
		Report: func(e play.Event) {
			emit(map[string]any{"event": e.Kind, "seat": e.Seat, "fingerprint": e.Fingerprint >> 16, "rollbacks": e.Rollbacks})
		},
	}
	session, err := p.enter(ctx, n, config, game)
	if err != nil {
		return err
	}
	group.Go(func() { p.sample(ctx, session) })
	return session.Run(ctx)
}

func (p probe) enter(ctx context.Context, n *node.Node, config play.Config, game *play.Game) (*play.Session, error) {
	if p.Host {
		return play.Host(n, config, game, play.Rules{}, node.RoomConfig{Name: "den"}, node.Entrance{})
	}
	listing, err := n.Find(ctx, "den")
	if err != nil {
		return nil, err
	}
	return play.Join(ctx, n, config, game, listing, node.Entrance{})
}

// confirmFrames is how often, in real time, a seat writes its inputs to the log. That
// follows the clock, so a match that is sped up sends messages in place of those entries.
const confirmFrames = 9

func (p probe) sample(ctx context.Context, session *play.Session) {
	room, sent := session.Room(), 0
	for next := p.SampleEvery; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		frame := session.Status().Frame
		for sent < frame/confirmFrames && room.Send(make([]byte, 32)) == nil {
			sent++
		}
		room.Messages()
		if frame >= next {
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			emit(map[string]any{"event": "sample", "frame": next, "heap": memory.HeapAlloc, "goroutines": runtime.NumGoroutine()})
			next += p.SampleEvery
		}
	}
}

// emit prints an event. If that fails, whoever waits for the event says so.
func emit(event map[string]any) { _ = json.NewEncoder(os.Stdout).Encode(event) }
