package main

import (
	"context"
	"slices"

	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// watchRoom prints the changes of a room until ctx or the room ends.
func (p *program) watchRoom(ctx context.Context, r *node.Room) {
	var was node.Status
	var members []lobby.Member
	var knocks []node.Knock
	var said uint64
	var waited bool
	for first := true; ctx.Err() == nil && r.Err() == nil; first = false {
		changed, status, state := r.Changed(), r.Status(), r.Lobby()
		if _, member := state.Member(r.Self()); !member {
			return // this node has left
		}
		if status.Sequencer != was.Sequencer && status.Sequencer != "" {
			p.out.event("sequencer", fields{"id": status.Sequencer})
		}
		if waiting := status.Waiting || state.Running && state.Seated() == 0; waiting != waited {
			text := "The game goes on."
			waited = waiting
			if waiting {
				text = "Waiting for the players to come back."
			}
			p.out.event("waiting", fields{"waiting": waiting}, text)
		}
		state.Members = slices.DeleteFunc(state.Members, func(m lobby.Member) bool { return m.Person == r.Self() })
		if !first {
			p.printMembers(members, state.Members, true)
			p.printMembers(state.Members, members, false)
		}
		knocks = p.printKnocks(knocks, r.Knocks())
		for _, line := range state.Chat {
			if line.Seq > said {
				said = line.Seq
				p.out.event("chat", fields{"id": line.Person, "name": line.Name, "text": line.Text}, line.Name+": "+line.Text)
			}
		}
		was, members = status, state.Members
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// printKnocks prints the knocks that have ended or begun, and returns those that wait now.
func (p *program) printKnocks(before, now []node.Knock) []node.Knock {
	for _, k := range before {
		if !slices.Contains(now, k) {
			p.out.event("knock", fields{"id": k.Person, "name": k.Name, "waiting": false}, k.Name+" is no longer knocking.")
		}
	}
	advice := "Let them in on the page, or give them the invite."
	if p.headless {
		advice = "A member with a page can let them in, or you can give them the invite."
	}
	for _, k := range now {
		if !slices.Contains(before, k) {
			p.out.event("knock", fields{"id": k.Person, "name": k.Name, "waiting": true}, k.Name+" is knocking. "+advice)
		}
	}
	return now
}

// printMembers prints those of some members that are not among others.
func (p *program) printMembers(others, members []lobby.Member, present bool) {
	for _, m := range members {
		if !slices.ContainsFunc(others, func(o lobby.Member) bool { return o.Person == m.Person }) {
			text := m.Name + " has left."
			if present {
				text = m.Name + " has joined."
			}
			p.out.event("member", fields{"id": m.Person, "name": m.Name, "present": present}, text)
		}
	}
}
