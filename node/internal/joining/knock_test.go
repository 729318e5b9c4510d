package joining

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

func TestKnockLastsAsLongAsItsVisitorIsHeard(t *testing.T) {
	t.Parallel()
	member, k := startHost(t), keeper
	silentGone, liveWaits := make(chan struct{}), make(chan struct{})
	k.Knock = func(ctx context.Context, _ uint64, who Knocker, waiting func()) error {
		waiting()
		if who.Name == "silent" {
			<-ctx.Done()
			close(silentGone)
			return ctx.Err()
		}
		close(liveWaits)
		<-silentGone
		return ctx.Err()
	}
	Serve(member, k)
	live, silent := startHost(t, member), startHost(t, member)
	if err := Check(t.Context(), live, member.ID(), private, nil); !errors.Is(err, ErrMustKnock) {
		t.Fatalf("a visitor without the key got %v", err)
	}
	go func() {
		<-liveWaits
		_, _ = exchangeWith(t.Context(), silent, member.ID(), ProtocolID, func(l line, _ network.Conn) ([]byte, error) {
			c := &call{line: l, ends: ends{silent.ID(), member.ID()}, room: private}
			_, _ = c.open(request{kind: knock, name: "silent"}, MaxKey)
			return c.answer(MaxKey)
		})
	}()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if key, err := Knock(ctx, live, member.ID(), private, "live", func() {}); err != nil || string(key) != "private key" {
		t.Errorf("the visitor that outlasted a silent one got %q, %v", key, err)
	}
}
