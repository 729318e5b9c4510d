package play

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/netpacket"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/printable"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// This file plays a core that has a link of its own, which players know as the cable. Each
// machine runs only its own console, on its own clock. The room's run says only that the
// game is on: its seats carry no inputs, and whoever the lobby makes a player is linked.

// Linked is the event of a core's own link to the player named by Text. Playing says whether it is up.
const Linked EventKind = "link"

var (
	errCannotPause = errors.New("consoles that their core links cannot be paused: the others would lose the link")
	errCannotWatch = errors.New("each player's console runs only on their own machine, so there is nothing to watch")
)

// protocolOf returns the form of a console's packets, or "" if its core has no link of its own.
func protocolOf(console emu.Console) string {
	if networked, ok := console.(emu.Networked); ok {
		return networked.Protocol()
	}
	return ""
}

// linksByPackets reports whether the cores that link a game do so by themselves.
func (c *Config) linksByPackets(game *Game) bool {
	system, ok := c.System(game.file, "").(interface{ LinksByPackets(emu.Game) bool })
	return ok && system.LinksByPackets(game.file)
}

// checkProtocol refuses a console whose packets the host's cannot read.
func checkProtocol(console emu.Console, setup Setup) error {
	if own, info := protocolOf(console), console.Info(); setup.Protocol != "" && own != setup.Protocol {
		return fmt.Errorf("the host's %s %q links by the protocol %q, and your %q by %q: use the same version of the core",
			info.Name, setup.Version, setup.Protocol, info.Version, own)
	}
	return nil
}

// Pause stops or restarts everybody's game, unless their core links their consoles.
func (s *Session) Pause(paused bool) error {
	if paused && s.Status().Setup.Protocol != "" {
		return errCannotPause
	}
	return s.room.Pause(paused)
}

// mayLinkNow reports whether this machine sits out only as a watcher, and has become a player.
func (s *Session) mayLinkNow(state *lobby.State) bool {
	me, _ := state.Member(s.room.Self())
	return me.Player && errors.Is(s.failure, errCannotWatch)
}

// playByPackets plays this player's own console and save, linked to whoever else plays.
func (r *run) playByPackets(ctx context.Context) error {
	me, _ := r.state.Member(r.room.Self())
	if r.watches = !me.Player; r.watches {
		return errCannotWatch
	}
	on := power{seats: me.Locals, alone: true, clock: r.config.clock(), slot: r.config.ownSlot(r.game, r.setup.Core)}
	var err error
	if on.save, err = r.config.loadSave(on.slot); err != nil {
		return err
	}
	console, err := r.config.open(r.game, r.setup, on)
	if err != nil {
		return err
	}
	if state := r.config.Handover.takeState(r.game, on.slot); state != nil && !r.opening.Rematch {
		if err := console.Restore(state); err != nil {
			r.config.warn("your game starts again from its save, since it was running on another core or with other options")
		}
	}
	r.newMatch(console)
	m := r.match
	m.check, m.alone = false, r.game
	m.keepSave(console, on.slot)
	if err := checkProtocol(console, r.setup); err != nil {
		return err
	}
	if r.config.Record != "" || r.config.Check {
		r.config.warn("a game over the cable depends on when its packets arrive, so it is neither recorded nor checked")
	}
	if err := m.begin(0, nil); err != nil {
		return err
	}
	r.config.report(Event{Kind: Started, Seat: slices.Index(r.state.Players, me.Person)})

	link := netpacket.New(netpacket.Config{
		Self: me.Person, Game: r.state.Start.Seq, Protocol: r.setup.Protocol, Changed: r.linkChanged,
		Notice: func(text string) { r.config.warn(r.setup.Core + " says: " + printable.Text(text)) },
		Send:   func(to string, datagram []byte) { _ = r.room.SendDatagram(to, datagram) }, // it fails only once the room is over
	})
	r.room.HandleDatagrams(link.Hear)
	defer r.room.HandleDatagrams(nil)
	console.(emu.Networked).Plug(link)

	// A core may wait for a packet in the middle of a frame, so the frame loop cannot be
	// the one that ends the link.
	playing, stop := context.WithCancel(ctx)
	var follower sync.WaitGroup
	defer follower.Wait()
	defer stop()
	follower.Go(func() {
		defer link.Close()
		defer stop()
		r.followPlayers(playing, link)
	})
	return m.playLocal(playing, &clock{frame: frameTime(console.Info())}, slices.Repeat([]bool{true}, me.Locals))
}

// followPlayers tells a link who plays, until the game or ctx ends.
func (r *run) followPlayers(ctx context.Context, link *netpacket.Link) {
	for ctx.Err() == nil {
		changed, state := r.room.Changed(), r.room.Lobby()
		if r.room.Err() != nil || !state.Running || !sameStart(state.Start, r.state.Start) {
			return
		}
		link.Follow(linkedPlayers(&state, r.setup))
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// linkedPlayers returns the players who are present and have the game, and the link's host
// among them: the room's, or else the one who has been in the room longest.
func linkedPlayers(state *lobby.State, setup Setup) (host string, players []string) {
	for _, m := range state.Members {
		if !m.Player || m.Away || !HasGame(m, setup) {
			continue
		}
		if players = append(players, m.Person); host == "" || m.Person == state.Host {
			host = m.Person
		}
	}
	return host, players
}

// linkChanged tells the player who is linked, and why somebody is not.
func (r *run) linkChanged(change netpacket.Change) {
	r.status.update(func(status *Status) {
		if status.Link = ""; change.Linked > 0 {
			status.Link = Cable
		}
	})
	name := "a player who has left"
	if member, ok := r.room.Lobby().Member(change.Person); ok {
		name = member.Name
	}
	r.config.report(Event{Kind: Linked, Playing: change.Cause == 0, Text: name})
	why := map[netpacket.Cause]string{
		netpacket.Silent:        "packets do not get through, and it will be tried again",
		netpacket.Refused:       "the core of the link's host takes no more consoles for this game",
		netpacket.OtherProtocol: "your cores' versions differ",
		netpacket.Flooded:       "one of your consoles sent more than the limit, and the host must start again",
		netpacket.Malformed:     "a packet could not be read, so use the same release of nullmodem",
	}[change.Cause]
	if why != "" {
		r.config.warn(fmt.Sprintf("there is no link to %s: %s", name, why))
	}
}
