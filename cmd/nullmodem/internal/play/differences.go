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
	// InUse names those that the game is known to run on.
	InUse []string `json:"bios_in_use,omitempty"`

	name string // of the member
}

func traitsOf(console emu.Console, setup Setup) traits {
	t := traits{Hash: setup.Hash, Version: console.Info().Version, HidesMemory: console.Info().HidesMemory}
	if user, ok := console.(emu.BIOSUser); ok {
		t.BIOS = user.BIOS()
	}
	if runner, ok := console.(emu.BIOSRunner); ok {
		t.InUse = runner.BIOSInUse()
	}
	for name, sum := range t.BIOS {
		t.BIOS[name] = sum[:12]
	}
	return t
}

// readTraits returns those of the members who have loaded a game, this one's first. It
// tells the player, once, of each BIOS file that will desync this machine from another.
func (s *shared) readTraits(own *loaded) []traits {
	state := s.room.Lobby()
	me, _ := state.Member(s.room.Self())
	all := []traits{own.traits}
	all[0].name = me.Name
	for _, m := range s.room.Kept() {
		var t traits
		member, present := state.Member(m.From)
		if m.Key != traitsKey || !present || m.From == s.room.Self() || json.Unmarshal(m.Data, &t) != nil || t.Hash != own.setup.Hash {
			continue
		}
		t.name = member.Name
		all = append(all, t)
		if text := all[0].biosConflict(t); text != "" && s.toldOfBIOS[m.From] != text {
			s.toldOfBIOS[m.From] = text
			s.config.warn(text + ", so your games may desync: use the same file")
		}
	}
	return all
}

func (r *run) noteTraits() {
	if all := r.readTraits(r.loaded); len(all) > 1 {
		r.traits = all
	}
}

// biosConflict names a BIOS file that the game runs on and that two members do not share, if any.
// One may have the files of more regions than the other.
func (t traits) biosConflict(other traits) string {
	shared := false
	for _, file := range t.InUse {
		sum, has := other.BIOS[file]
		if has && sum != t.BIOS[file] {
			return fmt.Sprintf("%s's BIOS file %s is not the same as yours", other.name, file)
		}
		shared = shared || has
	}
	switch {
	case shared:
	case len(t.InUse) > 0:
		return fmt.Sprintf("you play with the BIOS file %s, and %s does not", t.InUse[0], other.name)
	case len(other.InUse) > 0:
		return fmt.Sprintf("%s plays with the BIOS file %.64q, and you do not", other.name, other.InUse[0])
	}
	return ""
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
