package node_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

func TestBlockedPeerIsKeptOutUntilUnblocked(t *testing.T) {
	ctx, nodes := party(t, 2)
	ann, eve := nodes[0], nodes[1]
	first := hostDen(t, ann, lobby.Settings{})
	listing, err := eve.Find(ctx, first.Invite())
	if err != nil {
		t.Fatal(err)
	}
	if err := ann.Block(eve.ID(), "eve"); err != nil {
		t.Fatal(err)
	}
	if r, err := eve.Join(ctx, listing, node.Entrance{}); err == nil || ctx.Err() != nil {
		t.Fatalf("with the invite, she got %v and %v", r, err)
	}
	if err := ann.Unblock(eve.ID()); err != nil {
		t.Fatal(err)
	}
	joinBy(ctx, t, eve, first.Invite())
}

func TestHostRemovesABlockedPeerThatAnotherMemberLetIn(t *testing.T) {
	ctx, nodes := party(t, 3)
	ann, bob, eve := nodes[0], nodes[1], nodes[2]
	if err := ann.Block(eve.ID(), "eve"); err != nil {
		t.Fatal(err)
	}
	bobs := joinBy(ctx, t, bob, hostDen(t, ann, lobby.Settings{Seats: 3}).Invite())
	listing, err := eve.Find(ctx, bobs.Invite())
	if err != nil {
		t.Fatal(err)
	}
	r, err := eve.Join(ctx, listing, node.Entrance{})
	if err == nil {
		until(ctx, t, r.Changed, func() bool { return r.Err() != nil })
		err = r.Err()
	}
	if !errors.Is(err, node.ErrRemoved) {
		t.Errorf("her stay ended with %v", err)
	}
}

func TestBlockedPeerCannotBecomeAFriendByAContact(t *testing.T) {
	ctx, nodes := party(t, 1)
	eve := nodes[0]
	ann, err := node.Start(node.Config{App: "test", Home: t.TempDir(), NoMDNS: true, Listen: onLoopback})
	succeed(t, err)
	defer ann.Close()
	succeed(t, ann.Block(eve.ID(), "eve"))
	if err := eve.Reach(ctx, ann.Contact()); err == nil || ctx.Err() != nil {
		t.Errorf("with the contact, she got %v", err)
	}
	if slices.ContainsFunc(ann.Peers(), func(p node.Peer) bool { return p.Friend }) {
		t.Error("she is a friend")
	}
}

func TestBlockOutlastsARestart(t *testing.T) {
	ctx, nodes := party(t, 1)
	eve, config := nodes[0], node.Config{App: "test", Home: t.TempDir(), NoMDNS: true, Listen: []string{"/ip4/127.0.0.1/udp/0/quic-v1"}}
	ann, err := node.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	if ann.Block("nobody", "") == nil || ann.Block(ann.ID(), "") == nil || ann.Unblock(eve.ID()) == nil {
		t.Error("nonsense was not refused")
	}
	if err := errors.Join(ann.Block(eve.ID(), "eve"), ann.Close()); err != nil {
		t.Fatal(err)
	}
	if ann, err = node.Start(config); err != nil {
		t.Fatal(err)
	}
	defer ann.Close()
	if blocked := ann.Home().Settings().Blocked; len(blocked) != 1 || blocked[0].Name != "eve" {
		t.Errorf("the list is %v", blocked)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if _, err := eve.Find(ctx, hostDen(t, ann, lobby.Settings{}).Invite()); err == nil {
		t.Error("the room answers her")
	}
}
