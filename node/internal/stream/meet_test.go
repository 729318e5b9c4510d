package stream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"

	"github.com/nullmodem-net/nullmodem/node/internal/transport"
)

// startHosts returns hosts in the order of their IDs, each connected to the last.
func startHosts(t *testing.T, count int) (hosts []host.Host) {
	for range count {
		m, err := transport.Start(transport.Config{Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}, Receive: func(peer.ID, []byte) {}})
		must(t, err)
		t.Cleanup(func() { m.Close() })
		hosts = append(hosts, m.Host())
	}
	slices.SortFunc(hosts, func(a, b host.Host) int { return cmp.Compare(a.ID(), b.ID()) })
	for _, h := range hosts[:count-1] {
		last := hosts[count-1]
		h.Peerstore().AddAddrs(last.ID(), last.Addrs(), peerstore.PermanentAddrTTL) // a new host's identify may name none
		must(t, h.Connect(t.Context(), *host.InfoFromHost(last)))
	}
	return hosts
}

func TestAStreamOutlastsItsConnections(t *testing.T) {
	hosts := startHosts(t, 2)
	const size, rounds = 5000, 6
	var ends [2]io.ReadWriteCloser
	var errs [2]error
	var group sync.WaitGroup
	for i, h := range hosts {
		group.Go(func() { ends[i], errs[i] = Meet(t.Context(), h, hosts[1-i].ID().String(), Token{Room: 1}) })
	}
	group.Wait()
	must(t, errors.Join(errs[:]...))
	for round := range rounds {
		var got [2][size]byte
		piece := bytes.Repeat([]byte{byte(round), 1, 2, 3, 4}, size/5)
		for _, end := range ends {
			_, err := end.Write(piece[:size/2])
			must(t, err)
		}
		must(t, hosts[round%2].Network().ClosePeer(hosts[1-round%2].ID()))
		for i, end := range ends {
			group.Go(func() { _, _ = end.Write(piece[size/2:]) })
			group.Go(func() { _, errs[i] = io.ReadFull(end, got[i][:]) })
		}
		group.Wait()
		if must(t, errors.Join(errs[:]...)); !bytes.Equal(got[0][:], piece) || got[0] != got[1] {
			t.Fatalf("round %d lost or doubled bytes", round)
		}
	}
	must(t, ends[0].Close())
	if _, err := ends[1].Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("after a hang-up the other end reads %v", err)
	}
	ends[1].Close()
}

func TestOnlyTheExpectedMemberIsMet(t *testing.T) {
	hosts := startHosts(t, 3)
	friend, stranger, self := hosts[0], hosts[1], hosts[2]
	token := Token{Room: 1, Turn: 2}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	heard := make(chan []byte, 1)
	go func() {
		var all []byte
		if stream, err := Meet(ctx, self, friend.ID().String(), token); err == nil {
			all, _ = io.ReadAll(stream)
		}
		heard <- all
	}()
	for waiting := false; !waiting || !slices.Contains(self.Mux().Protocols(), ProtocolID); runtime.Gosched() {
		_, waiting = expected.Load(call{self.ID(), friend.ID(), token})
	}
	if _, err := greet(ctx, stranger, self.ID(), token); err == nil {
		t.Fatal("a stranger with the token was met")
	}
	if _, err := greet(ctx, friend, self.ID(), Token{Room: 1, Turn: 1}); err == nil {
		t.Fatal("the friend was met for an earlier turn")
	}
	stream, err := Meet(ctx, friend, self.ID().String(), token)
	must(t, err)
	_, err = io.WriteString(stream, "last words")
	must(t, cmp.Or(err, stream.Close()))
	if got := <-heard; string(got) != "last words" {
		t.Errorf("heard %q", got)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
