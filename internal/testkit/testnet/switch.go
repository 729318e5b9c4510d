package testnet

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"
)

const (
	ethernetHeader = 14
	maxFrame       = 1 << 16
	// maxInFlight is the switch's buffer, in frames. Past it, frames are dropped.
	maxInFlight = 1 << 15
)

type pair struct{ low, high int }

func pairOf(a, b int) pair { return pair{min(a, b), max(a, b)} }

// conditions decide the fate of each frame.
type conditions struct {
	roundTrip, jitter time.Duration
	pairRoundTrip     map[pair]time.Duration
	loss              float64
	cut               map[int]bool
	broken            map[pair]bool
	random            *rand.Rand
}

func newConditions() conditions {
	return conditions{
		pairRoundTrip: map[pair]time.Duration{},
		cut:           map[int]bool{},
		broken:        map[pair]bool{},
		random:        rand.New(rand.NewPCG(1, 1)),
	}
}

// trip says how long one frame takes, and whether it arrives at all.
func (c *conditions) trip(from, to int) (delay time.Duration, arrives bool) {
	p := pairOf(from, to)
	if c.cut[from] || c.cut[to] || c.broken[p] || c.random.Float64() < c.loss {
		return 0, false
	}
	roundTrip, own := c.pairRoundTrip[p]
	if !own {
		roundTrip = c.roundTrip
	}
	return roundTrip/2 + time.Duration(c.random.Float64()*float64(c.jitter)), true
}

type flight struct {
	due   time.Time
	to    int
	frame []byte
}

// netSwitch carries Ethernet frames between taps. It lives in user space
// because not every kernel has netem.
type netSwitch struct {
	taps    []*os.File
	sent    []atomic.Int64
	wake    chan struct{}
	stopped chan struct{}
	workers sync.WaitGroup

	mu         sync.Mutex
	conditions conditions
	inFlight   []flight // soonest first
}

func startSwitch(taps []*os.File) *netSwitch {
	s := &netSwitch{
		taps:       taps,
		sent:       make([]atomic.Int64, len(taps)),
		wake:       make(chan struct{}, 1),
		stopped:    make(chan struct{}),
		conditions: newConditions(),
	}
	for from := range taps {
		s.workers.Go(func() { s.receive(from) })
	}
	s.workers.Go(s.deliver)
	return s
}

func (s *netSwitch) stop() {
	close(s.stopped)
	for _, tap := range s.taps {
		tap.Close()
	}
	s.workers.Wait()
}

func (s *netSwitch) change(edit func(*conditions)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.conditions)
}

// receive takes in one host's frames until its tap is closed or deleted.
func (s *netSwitch) receive(from int) {
	buf := make([]byte, maxFrame)
	for {
		n, err := s.taps[from].Read(buf)
		if err != nil {
			return
		}
		s.sent[from].Add(int64(n - ethernetHeader))
		s.launch(from, bytes.Clone(buf[:n]))
		select {
		case s.wake <- struct{}{}:
		default:
		}
	}
}

func (s *netSwitch) launch(from int, frame []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	// A frame opens with its destination, whose lowest bit marks a group.
	toAll, addressee := frame[0]&1 == 1, int(frame[5])
	for to := range s.taps {
		if to == from || !toAll && to != addressee {
			continue
		}
		delay, arrives := s.conditions.trip(from, to)
		if !arrives || len(s.inFlight) == maxInFlight {
			continue
		}
		due := now.Add(delay)
		place := sort.Search(len(s.inFlight), func(i int) bool { return s.inFlight[i].due.After(due) })
		s.inFlight = slices.Insert(s.inFlight, place, flight{due, to, frame})
	}
}

func (s *netSwitch) deliver() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-s.stopped:
			return
		case <-s.wake:
		case <-timer.C:
		}
		for _, f := range s.land(timer) {
			// A write fails when the host has taken eth0 down, which is a lost frame.
			_, _ = s.taps[f.to].Write(f.frame)
		}
	}
}

// land removes the frames that are due, and sets the timer for the next.
func (s *netSwitch) land(timer *time.Timer) []flight {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	n := sort.Search(len(s.inFlight), func(i int) bool { return s.inFlight[i].due.After(now) })
	due := s.inFlight[:n]
	s.inFlight = s.inFlight[n:]
	if len(s.inFlight) > 0 {
		timer.Reset(s.inFlight[0].due.Sub(now))
	}
	return due
}
