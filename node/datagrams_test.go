package node_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/retry"
	"github.com/nullmodem-net/nullmodem/internal/wake"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func TestAHandlerAnswersTheLargestDatagram(t *testing.T) {
	ctx, nodes := party(t, 2)
	host := hostDen(t, nodes[0], lobby.Settings{Seats: 2})
	guest := joinBy(ctx, t, nodes[1], "den")
	host.HandleDatagrams(func(from string, data []byte) { _ = host.SendDatagram(from, data) })
	largest, echoed := bytes.Repeat([]byte{7}, node.MaxDatagram), make(chan struct{}, 1)
	guest.HandleDatagrams(func(from string, data []byte) {
		if from == host.Self() && bytes.Equal(data, largest) {
			wake.Poke(echoed)
		}
	})
	if guest.SendDatagram(host.Self(), append(largest, 0)) == nil {
		t.Error("a datagram over the limit was not refused")
	}
	for range retry.Every(ctx, 20*time.Millisecond) {
		if err := guest.SendDatagram(host.Self(), largest); err != nil {
			t.Fatal(err)
		}
		if len(echoed) > 0 {
			return
		}
	}
	t.Error("no answer came")
}
