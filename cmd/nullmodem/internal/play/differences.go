package play

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu"
)

// traitsKey is the key under which each member keeps its traits.
const traitsKey = "console"

// traits are what may make one member's game differ from another's, though the room's
// settings are the same for all.
type traits struct {
	Hash        string `json:"hash"` // of the game that they are for
	Version     string `json:"version"`
	HidesMemory bool   `json:"hides_memory,omitempty"`
	// BIOS has the start of the hash of each BIOS file, by its name.
	BIOS map[string]string `json:"bios,omitempty"`

	name string // of the member
}

func traitsOf(console emu.Console, setup Setup) traits {
	t := traits{Hash: setup.Hash, Version: console.Info().Version, HidesMemory: console.Info().HidesMemory}
	if user, ok := console.(emu.BIOSUser); ok {
		t.BIOS = user.BIOS()
	}
	for name, sum := range t.BIOS {
		t.BIOS[name] = sum[:12]
	}
	return t
}

// noteTraits reads those of the members who have loaded the game, this one's first.
func (r *run) noteTraits() {
	var all []traits
	state := r.room.Lobby()
	for _, m := range r.room.Kept() {
		var t traits
		member, present := state.Member(m.From)
		if m.Key != traitsKey || !present || json.Unmarshal(m.Data, &t) != nil || t.Hash != r.setup.Hash {
			continue
		}
		t.name = member.Name
		if m.From == r.room.Self() {
			all = slices.Insert(all, 0, t)
		} else {
			all = append(all, t)
		}
	}
	if len(all) > 1 {
		r.traits = all
	}
}

// warnOfHiddenMemory tells the player, once for each core, if desyncs cannot be noticed.
func (r *run) warnOfHiddenMemory(console emu.Console) {
	r.noteTraits()
	hidden := console.Info().HidesMemory || slices.ContainsFunc(r.traits, func(t traits) bool { return t.HidesMemory })
	if hidden && r.hiddenCore != r.setup.Core {
		r.hiddenCore = r.setup.Core
		r.config.warn(fmt.Sprintf("the core %s does not show its memory, so a desync cannot be noticed: if your games drift apart, the host should start again", r.setup.Core))
	}
}

// differences says what is known to differ between the first of some members and the others.
func differences(all []traits) string {
	const most = 3
	var found []string
	for _, other := range all[min(len(all), 1):] {
		found = append(found, all[0].differences(other)...)
	}
	if len(found) == 0 {
		return "the core's version and its known BIOS files are the same, so try another core, or --rollback 0"
	}
	return strings.Join(found[:min(len(found), most)], "; ")
}

func (t traits) differences(other traits) (found []string) {
	for _, file := range slices.Sorted(maps.Keys(t.BIOS)) {
		if sum, has := other.BIOS[file]; has && sum != t.BIOS[file] {
			found = append(found, fmt.Sprintf("%s's BIOS file %.64s is not the same as %s's", other.name, file, t.name))
		}
	}
	if t.Version != other.Version {
		found = append(found, fmt.Sprintf("%s has version %.64q of the core, and %s %.64q", other.name, other.Version, t.name, t.Version))
	}
	for _, pair := range [][2]traits{{t, other}, {other, t}} {
		for _, file := range slices.Sorted(maps.Keys(pair[0].BIOS)) {
			if _, has := pair[1].BIOS[file]; !has {
				found = append(found, fmt.Sprintf("%s has the BIOS file %.64s, and %s does not", pair[0].name, file, pair[1].name))
			}
		}
	}
	return found
}
