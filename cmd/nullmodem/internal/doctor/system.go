package doctor

import (
	"fmt"
	"strings"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/libretro"
)

// firewalls are the commands that manage one on Linux, the friendliest first.
var firewalls = []string{"ufw", "firewall-cmd", "nft"}

// openFirewall says how to let other nodes and mDNS in.
func (f Facts) openFirewall() string {
	switch {
	case f.System == "windows":
		return `Make this a private network in Settings. Then, as administrator: netsh advfirewall firewall add rule name=nullmodem dir=in action=allow profile=private program="` + f.Program + `"`
	case f.System == "darwin":
		return "In System Settings, allow nullmodem under Network > Firewall > Options, and your terminal under Privacy & Security > Local Network."
	case f.Firewall == "ufw":
		return fmt.Sprintf("Open the firewall: sudo ufw allow %d && sudo ufw allow %d/udp", f.Port, mdnsPort)
	case f.Firewall == "firewall-cmd":
		return fmt.Sprintf("Open the firewall: sudo firewall-cmd --permanent --add-service=mdns --add-port=%d/udp --add-port=%[1]d/tcp && sudo firewall-cmd --reload", f.Port)
	case f.Firewall == "nft":
		return fmt.Sprintf("Let UDP %d and %d and TCP %[2]d into the firewall; its rules are in: sudo nft list ruleset", mdnsPort, f.Port)
	}
	return fmt.Sprintf("If there is a firewall, let in UDP %d and %d and TCP %[2]d.", mdnsPort, f.Port)
}

// whoHas returns a command that shows which program listens on a port.
func (f Facts) whoHas(port any) string {
	switch f.System {
	case "windows":
		return fmt.Sprintf("netstat -ano | findstr :%v", port)
	case "linux":
		return fmt.Sprintf("sudo ss -tulpn sport = :%v", port)
	}
	return fmt.Sprintf("sudo lsof -nP -i :%v", port)
}

// consoles are those that most players ask for, each with its games' extension.
var consoles = []struct{ name, extension string }{
	{"NES", "nes"}, {"Super NES", "sfc"}, {"Game Boy", "gb"}, {"Game Boy Advance", "gba"}, {"Mega Drive", "md"},
}

func (f Facts) cores() []Finding {
	text := "Paddles and the Neo Geo Pocket are built in. Found " + count(len(f.Cores), "core")
	var chosen, missing, advice []string
	for _, console := range consoles {
		if core, err := libretro.Choose(f.Cores, console.extension); err == nil {
			chosen = append(chosen, fmt.Sprintf("%s on %s", console.name, core.Name))
		} else {
			best := libretro.Trusted(emu.Game{Ext: console.extension})[0]
			missing, advice = append(missing, console.name), append(advice, fmt.Sprintf("For the %s, get %s: nullmodem cores get %s", console.name, best.Name, best.ID))
		}
	}
	if len(chosen) > 0 {
		text += ": " + list(chosen)
	}
	all := found(OK, text+".")
	if len(missing) > 0 {
		all = append(all, found(Note, "There is no core for: "+list(missing)+".", advice...)...)
	}
	return all
}

func (f Facts) lobby() []Finding {
	port := f.Lobby[strings.LastIndexByte(f.Lobby, ':')+1:]
	switch {
	case f.Lobby == "":
		return found(OK, "The lobby for N64 frontends is off.")
	case f.LobbyErr != nil:
		return found(Note, fmt.Sprintf("The lobby for N64 frontends cannot be served: %v.", f.LobbyErr),
			"If nullmodem is running already, all is well. Otherwise see what has the port: "+f.whoHas(port),
			"Or choose another of this machine's addresses or ports with --lobby.")
	case f.ProbeErr != nil:
		return found(Note, fmt.Sprintf("N64 frontends will not find the lobby by themselves: %v.", f.ProbeErr),
			"Give them the server ws://"+f.Lobby+", or see what has the port: "+f.whoHas(probePort))
	}
	return found(OK, fmt.Sprintf("%s is free for the lobby of N64 frontends.", f.Lobby))
}
