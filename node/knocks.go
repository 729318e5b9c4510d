package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/nullmodem-net/nullmodem/node/internal/joining"
)

// This file is a member's side of knocking, and join.go has the visitor's. The
// room itself admits only those who have its key. A knock asks a member for that key.

// MaxKnocks is how many knocks at one room wait at a member. Later ones wait their turn.
const MaxKnocks = 16

const (
	// Identities cost nothing, so knocks are counted by origin: how many wait at once,
	// and how often one may be shown and then not be let in.
	knocksFromOrigin           = 2
	idleKnocks, idleKnockEvery = 6, 10 * time.Second
	// showKnockAfter gives another member the time to recognise a friend.
	showKnockAfter = 500 * time.Millisecond
	// turnedAwayFor is how long somebody who was turned away is refused unasked.
	turnedAwayFor = time.Minute
	// turnedAwayKey is that of the message by which a member tells the others of a refusal.
	turnedAwayKey = ownKeys + "turned-away/1"
)

var errNotKnocking = errors.New("they are no longer knocking")

// Knock is a stranger who waits to be let into a room. See [RoomConfig.Knock].
type Knock struct {
	Person string
	// Name is the stranger's own choice, and proves nothing.
	Name string
}

// knocks is what one member knows of a room's visitors. The room's lock guards it.
type knocks struct {
	waiting    []*waitingKnock                   // oldest first
	welcome    *simplelru.LRU[peer.ID, struct{}] // have been members, or were let in
	turnedAway *simplelru.LRU[peer.ID, time.Time]
	allowances *simplelru.LRU[joining.Origin, *rate.Limiter]
}

type waitingKnock struct {
	joining.Knocker
	shown  bool
	answer chan error
}

func newKnocks() knocks {
	var k knocks
	// NewLRU fails only for a size under 1.
	k.welcome, _ = simplelru.NewLRU[peer.ID, struct{}](maxKnown, nil)
	k.turnedAway, _ = simplelru.NewLRU[peer.ID, time.Time](maxKnown, nil)
	k.allowances, _ = simplelru.NewLRU[joining.Origin, *rate.Limiter](maxKnown, nil)
	return k
}

func (k *knocks) allowance(from joining.Origin) *rate.Limiter {
	limiter, ok := k.allowances.Get(from)
	if !ok {
		limiter = rate.NewLimiter(rate.Every(idleKnockEvery), idleKnocks)
		k.allowances.Add(from, limiter)
	}
	return limiter
}

// add puts a knock at the end of the queue. No knock ever displaces another.
func (k *knocks) add(who joining.Knocker, now time.Time) (*waitingKnock, error) {
	if at, ok := k.turnedAway.Peek(who.ID); ok && now.Sub(at) < turnedAwayFor {
		return nil, joining.ErrTurnedAway
	}
	alike := 0
	for _, other := range k.waiting {
		if other.ID == who.ID {
			return nil, joining.ErrTooManyKnocks
		}
		if other.Origin == who.Origin {
			alike++
		}
	}
	if len(k.waiting) == MaxKnocks || alike == knocksFromOrigin || k.allowance(who.Origin).TokensAt(now) < 1 {
		return nil, joining.ErrTooManyKnocks
	}
	w := &waitingKnock{Knocker: who, answer: make(chan error, 1)}
	k.waiting = append(k.waiting, w)
	return w, nil
}

// remove ends a knock, if it still waits.
func (k *knocks) remove(w *waitingKnock, now time.Time) {
	i := slices.Index(k.waiting, w)
	if i < 0 {
		return
	}
	k.waiting = slices.Delete(k.waiting, i, i+1)
	if w.shown && !k.welcome.Contains(w.ID) {
		k.allowance(w.Origin).ReserveN(now, 1)
	}
}

// answer remembers the answer to a visitor, and ends its knock if that waits.
func (k *knocks) answer(id peer.ID, refusal error) {
	if refusal == nil {
		k.welcome.Add(id, struct{}{})
	} else {
		k.turnedAway.Add(id, time.Now())
	}
	if i := slices.IndexFunc(k.waiting, func(w *waitingKnock) bool { return w.ID == id }); i >= 0 {
		k.waiting[i].answer <- refusal
		k.remove(k.waiting[i], time.Now())
	}
}

// Knocks returns the strangers who wait at this member to be let in, the earliest
// first. [Room.Changed] tells when one comes or goes. A stranger knocks at the host
// and at every player, and the first answer counts.
func (r *Room) Knocks() []Knock {
	r.mu.Lock()
	defer r.mu.Unlock()
	var shown []Knock
	for _, w := range r.knocks.waiting {
		if w.shown {
			shown = append(shown, Knock{Person: w.ID.String(), Name: w.Name})
		}
	}
	return shown
}

// LetIn lets in one of [Room.Knocks], who may then come back to this room without
// knocking. With always, that also holds for every later room that this node is in.
// That choice is kept in the home folder, and the person is let in even if it cannot be.
func (r *Room) LetIn(person string, always bool) error {
	who, err := r.answerKnock(person, nil)
	if err != nil || !always {
		return err
	}
	if err := r.node.home.AlwaysLetIn(person, who.Name); err != nil {
		return fmt.Errorf("they are let in this time only: %w", err)
	}
	return nil
}

// TurnAway refuses one of [Room.Knocks], here and at every other member. Their
// [Node.Join] fails with [ErrTurnedAway].
func (r *Room) TurnAway(person string) error {
	who, err := r.answerKnock(person, joining.ErrTurnedAway)
	if err != nil {
		return err
	}
	// The key is cleared at once, or this member would repeat the refusal whenever it rejoins.
	return r.do(func() error {
		return cmp.Or(r.core.Keep(turnedAwayKey, []byte(who.ID)), r.core.Keep(turnedAwayKey, nil))
	})
}

// hearTurnedAway applies a member's refusal of the visitor with that ID.
func (r *Room) hearTurnedAway(data []byte) {
	if id, err := peer.IDFromBytes(data); err == nil {
		r.knocks.answer(id, joining.ErrTurnedAway)
		r.changed.Fire()
	}
}

func (r *Room) answerKnock(person string, refusal error) (joining.Knocker, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	k := &r.knocks
	i := slices.IndexFunc(k.waiting, func(w *waitingKnock) bool { return w.ID.String() == person })
	if i < 0 {
		return joining.Knocker{}, errNotKnocking
	}
	who := k.waiting[i].Knocker
	k.answer(who.ID, refusal)
	r.changed.Fire()
	return who, nil
}

// hearKnock returns nil once a visitor may have the room's key.
func (r *Room) hearKnock(ctx context.Context, who joining.Knocker, waiting func()) (err error) {
	if r.node.recognises(who.ID) {
		return nil
	}
	if who.Name, err = cleanName("the visitor's name", who.Name); err != nil {
		return err
	}
	w, err := r.queueKnock(who)
	if w == nil {
		return err
	}
	defer r.changeKnocks(w, func() { r.knocks.remove(w, time.Now()) })
	show := time.After(showKnockAfter)
	for {
		select {
		case <-show:
			r.changeKnocks(w, func() { w.shown = true })
			waiting()
		case refusal := <-w.answer:
			return refusal
		case <-r.quit:
			return joining.ErrNoRoom
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// queueKnock returns neither a knock nor an error for a visitor that need not wait.
func (r *Room) queueKnock(who joining.Knocker) (*waitingKnock, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.knocks.welcome.Contains(who.ID):
		return nil, nil // if the host has removed it since, the room says so
	case r.core.Lobby().Removed(who.ID.String()):
		return nil, joining.ErrTurnedAway
	}
	return r.knocks.add(who, time.Now())
}

// changeKnocks wakes nobody for a knock that has not been shown.
func (r *Room) changeKnocks(w *waitingKnock, change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	if w.shown {
		r.changed.Fire()
	}
}

func (r *Room) isKnocking(id peer.ID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.knocks.waiting, func(w *waitingKnock) bool { return w.ID == id })
}

// recognises reports whether this node lets a peer into its rooms without asking anybody.
func (n *Node) recognises(id peer.ID) bool {
	return n.discovery.IsFriend(id) || n.home.LetsIn(id.String()) ||
		slices.ContainsFunc(n.home.Siblings(), func(p peer.AddrInfo) bool { return p.ID == id })
}
