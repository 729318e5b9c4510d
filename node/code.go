package node

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/discovery"
	"github.com/nullmodem-net/nullmodem/node/internal/internet"
	"github.com/nullmodem-net/nullmodem/node/internal/joining"
)

// A code is redeemed as if it were a locked room: its ID is the room's, its words are
// the password, and the key that they win is the long invite or contact. The real room's
// ID is not shown before that, since it alone opens a room that needs no key.

const (
	// codeOnLANFor is how long a node without the internet waits for its LAN to answer.
	codeOnLANFor = 5 * time.Second
	// Anybody can answer for a code's ID, so a refusal is never final. The DHT gets
	// codeRivalsFor after one to name the true holder.
	codeRivalsFor = 30 * time.Second
	// codeOvertime more is given to a holder that has answered, on a slow machine.
	codeOvertime = 15 * time.Second
	// The guesses at a code that one node, one origin and all together get. An origin
	// has more than the nodes of one lookup, which may all be behind one relay.
	peerCodeGuesses, originCodeGuesses, codeGuesses = 3, 24, 256

	askCodeEvery = time.Second
)

// ErrNoInternet is the error of a short code that nobody on the LAN knows, on a
// node that does not use the internet.
var ErrNoInternet = errors.New("nobody on this LAN has that code; to look further, turn the internet on")

// Code returns six words that do what [Node.Contact] does, and can be read aloud.
// Beyond the LAN, both nodes need the internet.
func (n *Node) Code() string { return n.code().String() }

func (n *Node) code() discovery.Code { return codeOf(n.discovery.Contact()) }

func codeOf(c discovery.Contact) discovery.Code {
	return discovery.ContactCode(binary.BigEndian.AppendUint64([]byte(c.Peer.ID.String()), c.Secret))
}

// Code returns five words that do what [Room.Invite] does, and can be read aloud.
// Every member has the same. Beyond the LAN, both nodes need the internet.
func (r *Room) Code() string {
	code, _ := r.code()
	return code.String()
}

func (r *Room) code() (_ discovery.Code, open bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return discovery.Code{}, false
	}
	return discovery.InviteCode(r.core.Charter().Key), true
}

// verifiers caches the password verifiers of the codes that have been asked for. They are slow to
// make, and most nodes never need one.
type verifiers struct {
	mu     sync.Mutex
	byCode map[string][]byte
}

func (v *verifiers) of(code discovery.Code) []byte {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.byCode[code.String()] == nil {
		if v.byCode == nil || len(v.byCode) > 2*MaxRooms {
			v.byCode = map[string][]byte{}
		}
		v.byCode[code.String()] = joining.Verifier(code.ID(), code.String())
	}
	return v.byCode[code.String()]
}

// A heldCode is a code that this node answers for.
type heldCode struct {
	discovery.Code
	room *Room // nil for the node's own
}

func (n *Node) heldCodes() []heldCode {
	var held []heldCode
	for _, r := range n.Joined() {
		if code, open := r.code(); open {
			held = append(held, heldCode{code, r})
		}
	}
	return append(held, heldCode{Code: n.code()})
}

// lookUpCode returns the locked room for which one of the held codes stands.
func (n *Node) lookUpCode(id uint64) (joining.Room, bool) {
	held := n.heldCodes()
	i := slices.IndexFunc(held, func(c heldCode) bool { return c.ID() == id })
	if i < 0 {
		return joining.Room{}, false
	}
	long := n.Contact()
	if r := held[i].room; r != nil {
		invite := r.invite()
		invite.Peers = invite.Peers[:1] // three might not fit a key
		long = invite.String()
	}
	return joining.Room{Verifier: n.verifiers.of(held[i].Code), Key: []byte(long)}, true
}

// redeem returns the long invite or contact that a code stands for. It asks the
// nodes that are connected, and those that the DHT names, all at once.
func (n *Node) redeem(ctx context.Context, code discovery.Code) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	holders := n.searchRoom(ctx, internet.OfCode(code.ID()))
	r := redemption{node: n, code: code, asked: map[peer.ID]time.Time{}, answers: make(chan codeAnswer)}
	defer r.group.Wait()
	defer holders.stop()
	defer cancel()
	var giveUp <-chan time.Time
	if !n.Internet() {
		giveUp = time.After(codeOnLANFor + n.grace)
	}
	var refusal error
	overtime := codeOvertime
	for {
		changed := n.Changed()
		for _, p := range n.discovery.Peers() {
			if p.Connected && p.Shares {
				r.ask(ctx, p.ID)
			}
		}
		for _, p := range holders.found() {
			r.ask(ctx, p.ID)
		}
		if err := holders.blocked(n.warn); hopeless(err) && r.proving.Load() == 0 {
			return "", err
		}
		select {
		case a := <-r.answers:
			switch {
			case a.err == nil:
				return a.text, nil
			case !a.refused():
				r.asked[a.from] = time.Now().Add(askCodeEvery)
			case giveUp == nil:
				refusal, giveUp = a.err, time.After(codeRivalsFor)
			case refusal == nil || errors.Is(a.err, errImpostors):
				refusal = a.err
			}
		case <-changed:
		case <-holders.news:
		case <-time.After(askCodeEvery):
		case <-giveUp:
			overtime -= askCodeEvery
			if overtime < 0 || r.proving.Load() == 0 {
				return "", n.notRedeemed(refusal)
			}
			giveUp = time.After(askCodeEvery)
		case <-ctx.Done():
			if err := holders.blocked(n.warn); err != nil && refusal == nil {
				return "", err
			}
			return "", n.notRedeemed(refusal)
		}
	}
}

var errImpostors = errors.New("too many nodes pose as that code's holder; ask for the long invite or contact")

type redemption struct {
	node    *Node
	code    discovery.Code
	asked   map[peer.ID]time.Time // when each may be asked again; zero for not at all
	answers chan codeAnswer
	group   sync.WaitGroup
	guesses guesses
	proving atomic.Int32 // exchanges under way with nodes that have answered for the code's ID
}

// guesses counts the exchanges with nodes that answer for a code. Each lets an impostor test one guess.
type guesses struct {
	mu       sync.Mutex
	all      int
	byPeer   map[peer.ID]int
	byOrigin map[joining.Origin]int
}

func (g *guesses) allow(id peer.ID, from joining.Origin) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.all == 0 {
		g.byPeer, g.byOrigin = map[peer.ID]int{}, map[joining.Origin]int{}
	}
	if g.byPeer[id] == peerCodeGuesses || g.byOrigin[from] == originCodeGuesses || g.all == codeGuesses {
		return false
	}
	g.byPeer[id]++
	g.byOrigin[from]++
	g.all++
	return true
}

type codeAnswer struct {
	from peer.ID
	text string
	err  error
}

func (a codeAnswer) refused() bool {
	return slices.ContainsFunc([]error{joining.ErrWrongPassword, joining.ErrImpostor, joining.ErrTooManyAttempts, errImpostors},
		func(refusal error) bool { return errors.Is(a.err, refusal) })
}

func (r *redemption) ask(ctx context.Context, id peer.ID) {
	if again, asked := r.asked[id]; asked && (again.IsZero() || time.Now().Before(again)) {
		return
	}
	r.asked[id] = time.Time{}
	r.group.Go(func() {
		text, err := r.prove(ctx, id)
		select {
		case r.answers <- codeAnswer{id, text, err}:
		case <-ctx.Done():
		}
	})
}

func (r *redemption) prove(ctx context.Context, id peer.ID) (string, error) {
	host := r.node.transport.Host()
	if _, err := joining.Ask(ctx, host, id, r.code.ID()); err != nil {
		return "", err
	}
	r.proving.Add(1)
	defer r.proving.Add(-1)
	allowed := r.guesses.allow(id, joining.Trace(ctx, host, id))
	if !allowed {
		return "", errImpostors
	}
	key, err := joining.Prove(ctx, host, id, r.code.ID(), r.node.verifiers.of(r.code))
	if form := discovery.ParseText(string(key)).Form; err == nil && form != discovery.FormInvite && form != discovery.FormContact {
		err = joining.ErrImpostor
	}
	return string(key), err
}

func (n *Node) notRedeemed(refusal error) error {
	switch {
	case errors.Is(refusal, joining.ErrTooManyAttempts), errors.Is(refusal, errImpostors):
		return refusal
	case refusal != nil:
		return fmt.Errorf("%w: its first two words were found, but the rest are wrong, or its maker is out of reach; ask for it again", discovery.ErrMistypedCode)
	case !n.Internet():
		return ErrNoInternet
	}
	return cmp.Or(n.offline(), errors.New("nobody with that code answers: check its first two words, and that its maker is running with the internet on"))
}

// offline says why the internet has been no help, if it is on and out of reach.
func (n *Node) offline() error {
	if n.Internet() && n.internet.Status().Servers+n.mainline.Status().Nodes == 0 {
		return internet.ErrUnreachable
	}
	return nil
}
