package play

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// said is what this machine has told the lobby, which may not have come back yet.
type said struct {
	pick             string
	readyAt, startAt int // the run after which it said so, plus one
	settings         []byte
	traitsOf         *loaded
	offerFor         string // the game and run for which the player was last offered a save
}

// awaitsSettings reports whether this host's own choice is still on its way through the log.
func (s *said) awaitsSettings(state *lobby.State, self string) bool {
	if state.Host != self || bytes.Equal(s.settings, state.Settings.Details) {
		s.settings = nil
	}
	return s.settings != nil
}

func runOf(state *lobby.State) int {
	if state.Start == nil {
		return 0
	}
	return state.Start.Run
}

// HasGame reports whether a member has loaded the game of a setup, or a cartridge to link to it.
func HasGame(m lobby.Member, setup Setup) bool { return string(m.Pick) == setup.Hash }

// announce tells the room which game this machine has loaded.
func (s *Session) announce(state *lobby.State) {
	s.room.SetLabel(s.loader.setup.label())
	pick := "-"
	if l := s.loader.loaded; l != nil {
		pick = l.setup.Hash
		if l != s.said.traitsOf {
			if data, err := json.Marshal(l.traits); err == nil && s.room.Keep(traitsKey, data) == nil {
				s.said.traitsOf = l
			}
		}
	}
	if pick == s.said.pick || s.room.SetPick([]byte(pick)) != nil {
		return
	}
	s.said.pick = pick
	if me, _ := state.Member(s.room.Self()); me.Ready && len(me.Pick) > 0 && !s.config.Unattended {
		_ = s.room.SetReady(false) // that was for another game; it fails only once the room is over
	}
}

// offerSave looks for a better save than the player's own, once before each game that
// would start from that.
func (s *Session) offerSave(state *lobby.State) {
	l := s.loader.loaded
	var occasion string
	if l != nil && !state.Running && (state.Host == s.room.Self() || l.setup.Link != "") {
		occasion = fmt.Sprint(l.game.Hash, runOf(state))
	}
	if occasion == s.said.offerFor {
		return
	}
	s.said.offerFor = occasion
	var offer *Offer
	if occasion != "" {
		offer = s.config.offerSave(l.game, l.setup.Core)
	}
	s.status.update(func(status *Status) { status.Offer = offer })
}

// getReady says that a machine with nobody at it, or that has accepted a quick match, is ready, and starts once enough are.
func (s *Session) getReady(state *lobby.State) {
	s.showSeats(state)
	next := runOf(state) + 1
	accepted := s.config.QuickMatch != nil && state.Start == nil
	if s.phase == waiting && (s.config.Unattended || accepted) && s.said.readyAt != next && s.room.SetReady(true) == nil {
		s.said.readyAt = next
	}
	due := s.config.StartAt > 0 && !state.Running && state.Seated() >= cmp.Or(s.loader.setup.StartAt, s.config.StartAt) && len(state.Unready()) == 0
	if due && s.starting == nil && s.said.startAt != next && state.Host == s.room.Self() {
		s.starting = &starting{}
	}
	s.startIfDue(state)
}
