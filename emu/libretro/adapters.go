package libretro

import (
	"fmt"
	"maps"
	"slices"

	"github.com/nullmodem-net/nullmodem/emu"
)

// adapter is the settings with which a core reads more pads than its console has ports.
type adapter struct {
	consoles []string // those that it fits, if not all of the core's
	Pads     int
	Devices  map[int]string
	Options  map[string]string
}

func (t TrustedCore) adaptersFor(game emu.Game) []adapter {
	return slices.DeleteFunc(slices.Clone(t.adapters), func(a adapter) bool {
		return a.consoles != nil && game.Console != "" && !slices.Contains(a.consoles, game.Console)
	})
}

// mostPads is how many pads the core can read in a game.
func (t TrustedCore) mostPads(game emu.Game) int {
	if t.pads == 0 {
		return maxPorts
	}
	most := t.pads
	for _, a := range t.adaptersFor(game) {
		most = a.Pads
	}
	return most
}

// adapterFor returns the smallest adapter with a pad for each seat, or else the largest.
// It is empty if none is needed.
func (t TrustedCore) adapterFor(game emu.Game, seats int) (chosen adapter) {
	for _, a := range t.adaptersFor(game) {
		if max(t.pads, chosen.Pads) < seats {
			chosen = a
		}
	}
	return chosen
}

// isAdapterSetting reports whether an adapter is plugged in through a port or an option.
func (t TrustedCore) isAdapterSetting(port int, key string) bool {
	return slices.ContainsFunc(t.adapters, func(a adapter) bool { return a.Devices[port] != "" || a.Options[key] != "" })
}

// withAdapter adds to the given devices those of an adapter that the core offers.
func withAdapter(given map[int]string, a adapter, offered map[int][]string) map[int]string {
	devices := map[int]string{}
	for port, name := range a.Devices {
		if slices.Contains(offered[port], name) {
			devices[port] = name
		}
	}
	maps.Copy(devices, given)
	return devices
}

// hasAdapter reports whether any setting that plugs one in has been changed. The player
// may have chosen another kind than the table's.
func (c *Console) hasAdapter() bool {
	for port := range c.config.Devices {
		if c.trusted.isAdapterSetting(port, "") {
			return true
		}
	}
	return slices.ContainsFunc(c.loaded.Options, func(o Option) bool { return o.Value != o.Default && c.trusted.isAdapterSetting(0, o.Key) })
}

// deadPads returns a warning if some seats have a port that the core does not read, or may not.
func (c *Console) deadPads(game emu.Game) []string {
	info, others := c.loaded.Info, Trusted(game)
	seats, pads := min(c.config.Seats, info.Ports), c.trusted.mostPads(game)
	advice := ""
	if i := slices.IndexFunc(others, func(t TrustedCore) bool { return t.mostPads(game) >= seats }); i >= 0 {
		advice = fmt.Sprintf(": for %d players, play on the core %s", seats, others[i].Name)
	}
	switch {
	case c.trusted.ID == "" && len(others) > 0 && others[0].pads > 0 && seats > others[0].pads && len(c.config.Devices) == 0:
		return []string{fmt.Sprintf("the adapter of the core %s is not plugged in automatically, so only %d players may be able to move%s", info.Name, others[0].pads, advice)}
	case seats > c.trusted.pads && pads > c.trusted.pads && c.trusted.pads > 0 && !c.hasAdapter():
		return []string{fmt.Sprintf("no adapter for more pads is plugged in, so from player %d on nobody can move", c.trusted.pads+1)}
	case seats > pads:
		return []string{fmt.Sprintf("the core %s reads only %d pads, so from player %d on nobody can move%s", info.Name, pads, pads+1, advice)}
	}
	return nil
}
