package play

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/linked"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

// DefaultRollback is the frames of guessing where the game can do it.
const DefaultRollback = 8

// Link is a way to join two handhelds over the network.
type Link = linked.Way

// The ways.
const (
	Mirror = linked.Mirror
	Cable  = linked.Cable
	Off    = linked.Off
)

// Rules are the host's choices for a game.
type Rules struct {
	// Seats is the most players. Zero means two.
	Seats int
	// Delay is in frames. The zero Delay is 0-20 with rollback, or 1-20 if that runs two linked
	// consoles, and else 2-20.
	Delay lockstep.Delay
	// Rollback is in frames. Nil means [DefaultRollback].
	Rollback *int
	Options  map[string]string
	Devices  map[int]string
	Cheats   []emu.Cheat
	// Link is for a handheld's game with two seats. If it is empty, that is a mirror where the
	// game's usual console can link. NoPeek keeps each player from seeing the other's console.
	Link   Link
	NoPeek bool
	// From, for [Host], is a state from which the first game goes on. Its options, devices and
	// cheats apply where the rules have none.
	From *State

	core string // if set, the console's name
}

func (r Rules) seats() int { return cmp.Or(r.Seats, 2) }

// settings returns the lobby's settings for a console under these rules.
func (r Rules) settings(setup Setup, info emu.Info) (lobby.Settings, error) {
	run := lockstep.Options{
		Delay: r.Delay, StepTime: frameTime(info), FingerprintEvery: checkEvery,
		Lane: info.CanSave, FromHost: info.CanSave, NoStates: !info.CanSave,
	}
	if setup.Link != "" && len(setup.Cheats) > 0 {
		return lobby.Settings{}, errLinkedCheats
	}
	if setup.Link != "" {
		// A core's own link uses no inputs or states of the run's, so a room that has split may unite.
		run.FromHost, run.NoStates = false, setup.Protocol == ""
	}
	if info.CanSave {
		if run.Rollback = DefaultRollback; r.Rollback != nil {
			run.Rollback = *r.Rollback
		}
	}
	if run.Delay == (lockstep.Delay{}) && run.Rollback > 0 && setup.Link == "" {
		run.Delay.Max = run.WithDefaults().Delay.Max
	}
	game, err := json.Marshal(setup)
	settings := lobby.Settings{Seats: r.seats(), Options: run, Details: game}
	return settings, cmp.Or(err, settings.Check())
}

// Setup says what a room plays, and on what. It is the Details of the lobby's settings.
type Setup struct {
	Title string `json:"title"`
	Hash  string `json:"hash"`
	// Header is that of the host's dump, such as iNES, and holds for all.
	Header []byte `json:"header,omitempty"`
	// Core and Version are the host's. Members must have that core, in any version.
	Core    string `json:"core"`
	Version string `json:"version"`
	// Options and Devices are the core's, and hold for all.
	Options map[string]string `json:"options,omitempty"`
	Devices map[int]string    `json:"devices,omitempty"`
	// Cheats are those that are on.
	Cheats []emu.Cheat `json:"cheats,omitempty"`
	// Seats is the room's, so that a member can tell whether the console has a pad for each.
	Seats int `json:"seats,omitempty"`
	// StartAt is the first host's [Config.StartAt], for whoever is host after it.
	StartAt int `json:"start_at,omitempty"`
	// Link, if set, says that each player brings a handheld, and how the two are
	// joined if they can be. Their cartridges may then differ from the host's.
	Link Link `json:"link,omitempty"`
	// Protocol, if set, says that the cable is the core's own link, for any number of seats, and
	// names the form of its packets.
	Protocol string `json:"protocol,omitempty"`
	NoPeek   bool   `json:"no_peek,omitempty"`
	// Ways are those in which the game could be linked, and Console is then its console.
	Ways    []Link `json:"ways,omitempty"`
	Console string `json:"console,omitempty"`
}

// ParseSetup reads the Details of a lobby's settings.
func ParseSetup(game []byte) (Setup, error) {
	var setup Setup
	if json.Unmarshal(game, &setup) != nil || setup.Hash == "" || setup.Core == "" {
		return Setup{}, errors.New("the room's game is none that nullmodem runs itself: an N64 room is joined from its frontend, and an outside emulator's with nullmodem cable")
	}
	return setup, emu.CheckCheats(setup.Cheats)
}

func (s Setup) label() node.Label { return node.Label{Title: s.Title, Hash: s.Hash, Kind: s.Core} }

// opening is what the host adds to a start.
type opening struct {
	// By marks the session that made the start.
	By    uint64    `json:"by,string"`
	Clock time.Time `json:"clock"`
	// Continue goes on from the host's console as it stands, rather than switching on afresh.
	Continue bool `json:"continue,omitempty"`
	// Rematch switches on afresh in place of a running game, and so from that one's save.
	Rematch bool `json:"rematch,omitempty"`
	// State, if not zero, counts the states that the host has loaded. The game goes on from the last.
	State int `json:"state,omitempty"`
}

func parseOpening(start *lobby.Start) (opening, error) {
	var o opening
	if err := json.Unmarshal(start.Config, &o); err != nil {
		return o, fmt.Errorf("the host's start cannot be read: %w", err)
	}
	return o, nil
}
