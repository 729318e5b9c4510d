package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	ma "github.com/multiformats/go-multiaddr"
	"github.com/spf13/pflag"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/node"
)

// flags holds the command line.
type flags struct {
	// given reports whether a flag was on it.
	given func(name string) bool

	home, name       string
	listen, peers    []string
	noMDNS           bool
	lobby, motd      string
	auth             []string
	page             string
	noBrowser        bool
	headless, json   bool
	core, system     string
	games            []string
	options          map[string]string
	devices          map[int]string
	room, password   string
	public, watch    bool
	guests           bool
	players, seats   int
	locals, rollback int
	delay            lockstep.Delay
	timeout          time.Duration
	wait, listFor    time.Duration
	frames           int
	bot              int64
	inputs           []string
	screenshot, ram  string
	record, save     string
	state            string
	checkDeterminism bool
	noPeek           bool
	link, language   string
	cheatFile        string
	cheats           []string
}

const passwordUsage = "the room's `password`, which an invite does without (or set NULLMODEM_PASSWORD)"

func (f *flags) addNodeFlags(set *pflag.FlagSet) {
	set.StringVar(&f.home, "home", "", "the `folder` of your identity, settings, saves and recordings (default: nullmodem in your config folder)")
	set.StringVar(&f.name, "name", "", "your `name`, as others see it (default: the last one used, else your login name)")
	set.StringArrayVar(&f.listen, "listen", nil, "a `multiaddr` to listen on; repeatable (default: QUIC and TCP on every interface, on port 44900 if it is free)")
	set.StringArrayVar(&f.peers, "peer", nil, "another node's contact, multiaddr or bare `address`: connect and share rooms; repeatable")
	set.BoolVar(&f.noMDNS, "no-mdns", false, "do not look for nodes on the LAN")
	set.StringVar(&f.lobby, "lobby", "127.0.0.1:45000", "the `address` of the lobby for N64 frontends, or off")
	set.StringVar(&f.motd, "motd", "", "the `text` that greets a frontend")
	set.StringArrayVar(&f.auth, "auth", nil, "admit only frontends that know a secret, given as `EMULATOR=SECRET`; repeatable")
	set.StringVar(&f.page, "page", "", "the `address` of the page (default: a port on 127.0.0.1)")
	set.BoolVar(&f.noBrowser, "no-browser", false, "do not open the page in a browser")
	set.BoolVar(&f.headless, "headless", false, "serve no page; be always ready, and play on without a majority")
	set.BoolVar(&f.json, "json", false, "print events as JSON, one a line, and nothing else")
}

// addLibraryFlags adds those that say where games and cores are.
func (f *flags) addLibraryFlags(set *pflag.FlagSet) {
	set.StringVar(&f.core, "core", "", "the libretro core's `file` or name (default: an installed one that takes the game)")
	set.StringArrayVar(&f.games, "games", nil, "a `folder` of games; repeatable")
	set.StringVar(&f.system, "system", "", "the `folder` of BIOS files")
}

// addGameFlags adds those of every command that plays.
func (f *flags) addGameFlags(set *pflag.FlagSet) {
	f.addLibraryFlags(set)
	f.options, f.devices = map[string]string{}, map[int]string{}
	set.Var(parsedFlag{"KEY=VALUE", f.addOption}, "option", "set one of the core's options; repeatable")
	set.Var(parsedFlag{"PORT=NAME", f.addDevice}, "device", "the type of controller in a port, such as 2=multitap; repeatable")
	set.StringVar(&f.cheatFile, "cheats", "", "use the cheats that are switched on in this RetroArch .cht `file`")
	set.StringArrayVar(&f.cheats, "cheat", nil, "use only the cheat with this `description`, from --cheats or the game's own .cht file; repeatable")
	set.StringVar(&f.save, "save", "", "make this `file` your save of the game, and play from it; the one before is kept")
	set.StringVar(&f.state, "state", "", "go on from the state in this `file`, with its core and options")
	set.StringVar(&f.room, "room", "", "the room's `name`, which friends type")
	set.StringVar(&f.password, "password", "", passwordUsage)
	set.BoolVar(&f.public, "public", false, "show the room to everybody, not only to the LAN and friends")
	set.IntVar(&f.players, "players", 0, "start once `N` players are ready (default: 2 when headless, else start from the page)")
	set.IntVar(&f.seats, "seats", 0, "have room for `N` players (default: --players, at least 2)")
	set.IntVar(&f.locals, "locals", 1, "have `N` players on this machine")
	set.BoolVar(&f.watch, "watch", false, "watch, and take no seat")
	set.BoolVar(&f.guests, "guests", false, "invite phones and laptops on your network, which need only a browser")
	set.Var(parsedFlag{"N|MIN-MAX", f.setDelay}, "delay", "input delay in frames, fixed or adaptive (default: 0-20 with rollback, else 2-20)")
	set.IntVar(&f.rollback, "rollback", play.DefaultRollback, "guess the others' inputs for up to `N` frames; 0 for none")
	set.DurationVar(&f.timeout, "timeout", 3*time.Second, "silence before a seat is handed to the game; 0 waits until a player says to play on")
	set.StringVar(&f.link, "link", "", "how handhelds are joined: the `mode` mirror, cable or off; Game Boy Advances need cable (default: mirror, if the game's usual core can)")
	set.BoolVar(&f.noPeek, "no-peek", false, "keep linked players from looking at each other's screens")
	set.StringVar(&f.language, "language", "", "your Neo Geo Pocket's `language`, english or japanese (default english)")
	set.IntVar(&f.frames, "frames", 0, "end after `N` frames; consoles then start from a fixed clock and seed")
	set.Int64Var(&f.bot, "bot", 0, "play at random, from this `seed`")
	set.StringArrayVar(&f.inputs, "inputs", nil, "press buttons as a `file` says, in lines such as \"60 65 a left\", \"90 reset\" and \"120 disc 2\"; one for each local player")
	set.StringVar(&f.screenshot, "screenshot", "", "write the last frame to this PNG `file`")
	set.StringVar(&f.ram, "dump-ram", "", "write the work RAM after the last frame to this `file`")
	set.StringVar(&f.record, "record", "", "write the recording to this `file`")
	set.BoolVar(&f.checkDeterminism, "check-determinism", false, "roll back every frame, and fail if that changes the game")
}

// check refuses values that parse but make no sense.
func (f *flags) check() error {
	for _, addr := range f.listen {
		if _, err := ma.NewMultiaddr(addr); err != nil {
			return fmt.Errorf("--listen %q is no multiaddr, such as /ip4/0.0.0.0/udp/44900/quic-v1", addr)
		}
	}
	if !f.given("locals") {
		f.locals = max(len(f.inputs), 1)
	}
	for _, n := range []struct {
		name             string
		value, low, high int
	}{
		{"players", f.players, 1, lockstep.MaxSeats}, {"seats", f.seats, 1, lockstep.MaxSeats},
		{"locals", f.locals, 1, lockstep.MaxSeats}, {"rollback", f.rollback, 0, lockstep.MaxRollback},
		{"frames", f.frames, 1, 1 << 30},
	} {
		if f.given(n.name) && (n.value < n.low || n.value > n.high) {
			return fmt.Errorf("--%s %d is not within %d-%d", n.name, n.value, n.low, n.high)
		}
	}
	f.link, f.language = strings.ToLower(strings.TrimSpace(f.link)), strings.ToLower(strings.TrimSpace(f.language))
	switch link := play.Link(f.link); {
	case link != "" && link != play.Mirror && link != play.Cable && link != play.Off:
		return fmt.Errorf("--link %q is not mirror, cable or off", f.link)
	case !slices.Contains([]string{"", "english", "japanese"}, f.language):
		return fmt.Errorf("--language %q is neither english nor japanese", f.language)
	case f.given("seats") && f.players > f.seats:
		return fmt.Errorf("--players %d do not fit --seats %d", f.players, f.seats)
	case f.watch && (f.given("locals") || len(f.inputs) > 0):
		return errors.New("--watch has no players on this machine, so it takes neither --locals nor --inputs")
	case f.given("locals") && len(f.inputs) > f.locals:
		return fmt.Errorf("%d files of --inputs are too many for --locals %d", len(f.inputs), f.locals)
	case f.timeout != 0 && (f.timeout < node.MinTimeout || f.timeout > node.MaxTimeout):
		return fmt.Errorf("--timeout %v is neither 0 nor within 500ms-1h", f.timeout)
	case f.wait < 0 || f.listFor < 0:
		return errors.New("--wait cannot be negative")
	}
	return nil
}

// parsedFlag is a flag that a function parses. Its form is shown in the help.
type parsedFlag struct {
	form  string
	parse func(text string) error
}

func (f parsedFlag) Type() string          { return f.form }
func (f parsedFlag) String() string        { return "" }
func (f parsedFlag) Set(text string) error { return f.parse(text) }

func (f *flags) setDelay(text string) error {
	low, high, ranged := strings.Cut(text, "-")
	if !ranged {
		high = low
	}
	least, err1 := strconv.Atoi(strings.TrimSpace(low))
	most, err2 := strconv.Atoi(strings.TrimSpace(high))
	if err1 != nil || err2 != nil {
		return errors.New("give frames, such as 2 or 0-20")
	}
	f.delay = app.Delay(least, most)
	return lockstep.Options{Delay: f.delay}.Check()
}

func (f *flags) addOption(text string) error {
	key, value, ok := strings.Cut(text, "=")
	key = strings.TrimSpace(key)
	if !ok || key == "" {
		return errors.New("give KEY=VALUE")
	}
	f.options[key] = strings.TrimSpace(value)
	return nil
}

func (f *flags) addDevice(text string) error {
	number, name, ok := strings.Cut(text, "=")
	port, err := strconv.Atoi(strings.TrimSpace(number))
	if !ok || err != nil || port < 1 {
		return errors.New("give PORT=NAME, such as 2=multitap, with ports counted from 1")
	}
	f.devices[port] = strings.TrimSpace(name)
	return nil
}
