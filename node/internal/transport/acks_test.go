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
		conn := quicTo(a, b)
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

func TestPeersThatDialAtOnceSendOnOneConnection(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		a, b := w.player(nil, "10.0.0.1"), w.player(nil, "10.0.0.2")
		a.Learn(b.info())
		b.Learn(a.info())
		play(time.Second, a, b)
		if a.conns.Load() != 2 {
			t.Fatalf("they made %d connections", a.conns.Load())
		}
		a.Transport.mu.Lock()
		conn := a.remotes[b.host.ID()].current.quic
		a.Transport.mu.Unlock()
		before := conn.ConnectionStats().PacketsReceived
		for range 20 { // a says too little to be answered by as many acknowledgements
			a.press(b)
			for range 5 {
				b.press(a)
				time.Sleep(frameTime)
			}
		}
		if got := conn.ConnectionStats().PacketsReceived - before; got < 90 {
			t.Errorf("for 100 datagrams, %d packets came on the connection that is sent on", got)
		}
	})
}

// A Go game may leave its streams unread, which stops all of a connection's streams.
func TestDatagramsOutlastStreamsThatNobodyReads(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		a, b := w.pair(nil)
		conn := quicTo(a, b)
		for range 2 {
			stream, err := conn.OpenUniStream()
			if err != nil {
				t.Fatal(err)
			}
			go func() { _, _ = stream.Write(make([]byte, 1<<20)) }() // it ends with the connection
		}
		play(30*time.Second, a, b) // quic-go holds back 1,452 bytes of a stream before a write waits
		resumes(t, time.Second, a, b)
	})
}

func TestTheFillerIsReadForAsLongAsItComes(t *testing.T) {
	simulate(t, func(t *testing.T, w *world) {
		a, b := w.player(nil, "10.0.0.1"), w.player(nil, "10.0.0.2")
		if err := a.Host().Connect(t.Context(), b.info()); err != nil {
			t.Fatal(err)
		}
		filler, err := quicTo(a, b).OpenUniStream()
		if err != nil {
			t.Fatal(err)
		}
		_ = filler.SetWriteDeadline(time.Now().Add(time.Minute))
		const hoursOfPlay = 3
		if _, err := filler.Write(make([]byte, hoursOfPlay*time.Hour/frameTime)); err != nil {
			t.Error(err)
		}
	})
}

func quicTo(from, to *player) (conn *quic.Conn) {
	from.Host().Network().ConnsToPeer(to.Host().ID())[0].As(&conn)
	return conn
}
