package node

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/nullmodem-net/nullmodem/node/internal/joining"
)

func knockerAt(host, identity int) joining.Knocker {
	return joining.Knocker{ID: peer.ID(fmt.Sprint(host, "/", identity)), Origin: joining.OriginOf(ma.StringCast(fmt.Sprintf("/ip4/192.0.2.%d/tcp/1", host)))}
}

func TestFloodOfKnocksIsSeldomShownAndBuriesNoOther(t *testing.T) {
	k, now, shown := newKnocks(), time.Now(), 0
	for identity := range 600 { // for a minute, each is withdrawn as soon as it is shown
		now = now.Add(100 * time.Millisecond)
		if w, err := k.add(knockerAt(1, identity), now); err == nil {
			w.shown = true
			shown++
			k.remove(w, now)
		}
	}
	if shown < idleKnocks || shown > 12 {
		t.Errorf("%d knocks from one address were shown in a minute", shown)
	}
	for identity := range 100 {
		_, _ = k.add(knockerAt(2, identity), now)
	}
	honest, err := k.add(knockerAt(3, 0), now)
	if err != nil {
		t.Fatal(err)
	}
	for host := 4; host < 100; host++ {
		_, err = k.add(knockerAt(host, 0), now)
	}
	if !errors.Is(err, joining.ErrTooManyKnocks) || len(k.waiting) != MaxKnocks || k.waiting[2] != honest {
		t.Errorf("%d knocks wait, the third is %s's, and the last got %v", len(k.waiting), k.waiting[2].ID, err)
	}
}
