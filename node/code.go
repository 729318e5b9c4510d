package node

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/nullmodem-net/nullmodem/internal/discovery"
	"github.com/nullmodem-net/nullmodem/internal/door"
	"github.com/nullmodem-net/nullmodem/internal/internet"
	"github.com/nullmodem-net/nullmodem/internal/shortcode"
)

// A short code has a door of its own, numbered by the code's place, whose password
// is the code and whose key is the long invite or contact. The room's own number
// stays behind it, since that alone opens a room without a password.

const (
	// codeOnLANFor is how long a node without the internet waits for its LAN to answer.
	codeOnLANFor = 5 * time.Second
	// Codes can share a place, so a refusal is final only after codeRivalsFor.
	codeRivalsFor = 5 * time.Second
	// maxCodeTries bounds the guesses that made-up holders get at a code.
	maxCodeTries = 8
	askCodeEvery = time.Second
)

// ErrNoInternet is the error of a short code that nobody on the LAN knows, on a
// node that does not use the internet.
var ErrNoInternet = errors.New("nobody on this LAN has that code; to look further, turn the internet on (--internet)")

// Code returns six words that do what [Node.Contact] does, and can be read aloud.
// Beyond the LAN, both nodes need the internet.
func (n *Node) Code() string { return n.code().String() }

func (n *Node) code() shortcode.Code {
	return shortcode.Derive(shortcode.Contact, binary.BigEndian.AppendUint64([]byte(n.id), n.parts.Discovery.Contact().Secret))
}

// Code returns five words that do what [Room.Invite] does, and can be read aloud.
// Every member has the same. Beyond the LAN, both nodes need the internet.
func (r *Room) Code() string {
	code, _ := r.code()
	return code.String()
}

func (r *Room) code() (_ shortcode.Code, open bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return shortcode.Code{}, false
	}
	return shortcode.Derive(shortcode.Invite, r.core.Charter().Key), true
}

// verifiers holds those of the codes that have been asked for. They are slow to
// make, and most nodes never need one.
type verifiers struct {
	mu     sync.Mutex
	byCode map[string][]byte
}

func (v *verifiers) of(code shortcode.Code) []byte {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.byCode[code.String()] == nil {
		if v.byCode == nil || len(v.byCode) > 2*MaxRooms {
			v.byCode = map[string][]byte{}
		}
		v.byCode[code.String()] = door.Verifier(code.Place(), code.String())
	}
	return v.byCode[code.String()]
}

func (n *Node) codeDoor(place uint64) (door.Room, bool) {
	if code := n.code(); code.Place() == place {
		return door.Room{Verifier: n.verifiers.of(code), Key: []byte(n.Contact())}, true
	}
	for _, r := range n.Joined() {
		if code, open := r.code(); open && code.Place() == place {
			invite := r.invite()
			invite.Peers = invite.Peers[:1] // three might not fit a key
			return door.Room{Verifier: n.verifiers.of(code), Key: []byte(invite.String())}, true
		}
	}
	return door.Room{}, false
}

// redeem returns the long invite or contact that a code stands for. It asks the
// nodes that are connected, and those that the DHT names.
func (n *Node) redeem(ctx context.Context, code shortcode.Code) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	holders := n.look(ctx, internet.OfCode(code.Place()))
	r := redemption{node: n, code: code, asked: map[peer.ID]time.Time{}, answers: make(chan codeAnswer)}
	defer r.group.Wait()
	defer holders.stop()
	defer cancel()
	var giveUp <-chan time.Time
	if !n.Internet() {
		giveUp = time.After(codeOnLANFor)
	}
	var refusal error
	for {
		changed := n.Changed()
		for _, p := range n.parts.Discovery.Peers() {
			if p.Connected && p.Shares {
				r.ask(ctx, p.ID)
			}
		}
		for _, p := range holders.found() {
			r.ask(ctx, p.ID)
		}
		select {
		case a := <-r.answers:
			switch {
			case a.err == nil:
				return a.text, nil
			case !a.refused():
				r.asked[a.from] = time.Now().Add(askCodeEvery)
			case refusal == nil:
				refusal, giveUp = a.err, time.After(codeRivalsFor)
			}
		case <-changed:
		case <-holders.news:
		case <-time.After(askCodeEvery):
		case <-giveUp:
			return "", n.notRedeemed(refusal)
		case <-ctx.Done():
			return "", n.notRedeemed(refusal)
		}
	}
}

type redemption struct {
	node    *Node
	code    shortcode.Code
	asked   map[peer.ID]time.Time // when each may be asked again; zero for not at all
	answers chan codeAnswer
	group   sync.WaitGroup

	proving sync.Mutex // one at a time, since each takes 8 MiB
	tries   int
}

type codeAnswer struct {
	from peer.ID
	text string
	err  error
}

func (a codeAnswer) refused() bool {
	return errors.Is(a.err, door.ErrWrongPassword) || errors.Is(a.err, door.ErrImpostor) || errors.Is(a.err, door.ErrTooManyAttempts)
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
	host := r.node.parts.Mesh.Host()
	if _, err := door.Ask(ctx, host, id, r.code.Place()); err != nil {
		return "", err
	}
	r.proving.Lock()
	defer r.proving.Unlock()
	if r.tries++; r.tries > maxCodeTries {
		return "", door.ErrWrongPassword
	}
	ctx, cancel := context.WithTimeout(ctx, askFor)
	defer cancel()
	key, err := door.Prove(ctx, host, id, r.code.Place(), r.code.String())
	if form := discovery.Classify(string(key)); err == nil && form != discovery.FormInvite && form != discovery.FormContact {
		err = door.ErrImpostor
	}
	return string(key), err
}

func (n *Node) notRedeemed(refusal error) error {
	switch {
	case errors.Is(refusal, door.ErrTooManyAttempts):
		return refusal
	case refusal != nil:
		return fmt.Errorf("%w: its first two words were found, but the rest are wrong; ask for it again", shortcode.ErrMistyped)
	case !n.Internet():
		return ErrNoInternet
	}
	return cmp.Or(n.offline(), errors.New("nobody with that code answers: check its first two words, and that its maker is running with the internet on"))
}

// offline says why the internet has been no help, if it is on and out of reach.
func (n *Node) offline() error {
	if n.Internet() && n.parts.Internet.Status().Servers == 0 {
		return internet.ErrUnreachable
	}
	return nil
}
