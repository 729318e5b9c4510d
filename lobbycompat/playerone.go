package lobbycompat

import (
	"context"
	"slices"
	"time"

	"github.com/nullmodem-net/nullmodem/lobbycompat/internal/gameplay"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// hostFor is how long player 1 waits for its node to become the room's host, which
// takes longest when the last one has died.
const hostFor = gameplay.Timeout + lobby.HostAway + 3*time.Second

var errNotPlayerOne = refusal{notPlayerOne, "Only player 1 can do that."}

func (r *room) checkPlayerOne(p *player) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case p.seat != 0 || !slices.Contains(r.players, p):
		return errNotPlayerOne
	case r.game != nil:
		return errRunning
	}
	return nil
}

// await returns once the lobby is as wanted. wanted is called with the room locked.
func (r *room) await(ctx context.Context, wanted func(*lobby.State) bool) error {
	for {
		changed := r.Changed()
		r.mu.Lock()
		state := r.Lobby()
		done := wanted(&state)
		r.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-time.After(reviewEvery): // the seating may follow a little after the lobby
		case <-r.Done():
			return errRoomGone
		case <-ctx.Done():
			return refuse(otherFailure, "The room is waiting for a player that does not answer. Try again in a moment.")
		}
	}
}

func (r *room) edit(ctx context.Context, name string, sent *roomSent) error {
	r.mu.Lock()
	d := r.details
	r.mu.Unlock()
	if name != d.name {
		return refuse(wrongRoom, "The room's name cannot change.")
	}
	if err := d.setGame(sent); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hostFor)
	defer cancel()
	if err := r.await(ctx, func(s *lobby.State) bool { return s.Host == r.Self() }); err != nil {
		return err
	}
	if err := r.Configure(d.settings()); err != nil {
		return err
	}
	// Waiting here keeps a second edit from merging with this one, which has a reply of its own.
	return r.await(ctx, func(*lobby.State) bool { return r.details.edits >= d.edits })
}

func (r *room) begin(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, hostFor)
	defer cancel()
	var seated seating
	err := r.await(limited, func(s *lobby.State) bool {
		seated = r.seating
		// A node that is not yet a player of the log would start with its seats lost.
		return s.Host == r.Self() && !slices.ContainsFunc(seated[:], func(c claim) bool {
			member, _ := s.Member(c.person)
			return c.person != "" && (!member.Player || slices.Contains(s.Unready(), c.person))
		})
	})
	if err != nil {
		return err
	}
	if err := r.Start(seated.start()); err != nil {
		return err
	}
	// With no limit, since a second start would end the first.
	began := false
	err = r.await(ctx, func(s *lobby.State) bool {
		began = r.game != nil
		return began || s.Start == nil && s.Host != r.Self()
	})
	if err == nil && !began {
		return errNotPlayerOne
	}
	return err
}
