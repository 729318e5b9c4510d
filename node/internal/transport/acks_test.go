package transport

import (
	"testing"
	"time"

	"github.com/quic-go/quic-go"
)

// packetsForAHundred returns how many packets a sends for a hundred datagrams, each
// of which leaves a frame after one of b's has come.
func packetsForAHundred(t *testing.T, send func(from, to *player, conn *quic.Conn)) (packets uint64) {
	simulate(t, func(_ *testing.T, w *world) {
		a, b := w.pair(nil)
		time.Sleep(10 * time.Second)
		var conn *quic.Conn
		a.Host().Network().ConnsToPeer(b.Host().ID())[0].As(&conn)
		before := conn.ConnectionStats().PacketsSent
		for range 100 {
			b.press(a)
			time.Sleep(oneWay + frameTime)
			send(a, b, conn)
		}
		packets = conn.ConnectionStats().PacketsSent - before
	})
	return packets
}

func TestDatagramsCarryAcknowledgements(t *testing.T) {
	packets := packetsForAHundred(t, func(from, to *player, _ *quic.Conn) { from.press(to) })
	// The byte and the datagram part when QUIC's goroutine runs between the two.
	if packets > 160 {
		t.Errorf("100 datagrams and their acknowledgements took %d packets", packets)
	}
}

func TestUpstreamDatagramCarriesNoAcknowledgement(t *testing.T) {
	packets := packetsForAHundred(t, func(_, _ *player, conn *quic.Conn) { _ = conn.SendDatagram([]byte{0}) })
	if packets < 190 {
		t.Errorf("100 datagrams and their acknowledgements took only %d packets", packets)
	}
}
