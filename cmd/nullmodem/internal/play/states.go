package play

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/states"
	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/folder"
	"github.com/nullmodem-net/nullmodem/lockstep"
)

// trialFrames is how long a state runs on a spare console. A core that takes a bad state
// mostly crashes in the next frame.
const trialFrames = 3

// State is a game at one moment. Its JSON is the header of a state's file.
type State struct {
	// Name is what messages call it, such as "the state PATH".
	Name string `json:"-"`
	// Data is the console's state.
	Data []byte `json:"-"`
	// Apart keeps the game from saving to the player's own save, even if that is the state's.
	Apart bool `json:"-"`

	Time  time.Time `json:"time"`
	Setup Setup     `json:"setup"`
	// Alone is as in [emu.Config].
	Alone bool `json:"alone,omitempty"`

	// The rest is for a state from a room. Seats has the last holder of each.
	Room     string   `json:"room,omitempty"`
	Seats    []Person `json:"seats,omitempty"`
	Delay    [2]int   `json:"delay,omitzero"`
	Rollback *int     `json:"rollback,omitempty"`

	// Once it has been tried, its save is known.
	tried bool
	save  saves.Content
}

// Person is who had a seat. It is zero if nobody did.
type Person struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// ReadState reads a state's file.
func ReadState(path string) (*State, error) {
	state, _, err := readStateFile(path, states.Read)
	return state, err
}

func readStateFile(path string, read func(io.Reader) (states.File, error)) (*State, states.File, error) {
	r, err := os.Open(path)
	if err != nil {
		return nil, states.File{}, fmt.Errorf("cannot read the state: %w", err)
	}
	defer r.Close()
	return parseState(path, r, read)
}

func parseState(name string, r io.Reader, read func(io.Reader) (states.File, error)) (*State, states.File, error) {
	file, err := read(r)
	s := &State{Name: "the state " + name, Data: file.State}
	if err == nil && (json.Unmarshal(file.Header, s) != nil || !s.isWhole()) {
		err = errors.New("its header is damaged")
	}
	if err != nil {
		return nil, file, fmt.Errorf("cannot read %s: %w", s.Name, err)
	}
	return s, file, nil
}

func (s *State) isWhole() bool {
	return s.Setup.Hash != "" && s.Setup.Core != "" && s.Setup.Seats >= 0 && max(s.Setup.Seats, len(s.Seats)) <= lockstep.MaxSeats
}

// seats is how many the console was switched on for. Paddles takes no state of another number.
func (s *State) seats() int { return cmp.Or(s.Setup.Seats, 2) }

// Rules returns those of a room that goes on from the state.
func (s *State) Rules() Rules {
	rules := Rules{Seats: s.seats(), Rollback: s.Rollback, From: s}
	rules.Delay = lockstep.Delay{Min: s.Delay[0], Max: s.Delay[1]}
	if len(s.Seats) > 0 && s.Delay[0] == s.Delay[1] {
		rules.Delay = lockstep.FixedDelay(s.Delay[0])
	}
	return rules
}

// fit returns a game as it was played when the state was saved, or refuses another game.
func (s *State) fit(game *Game) (*Game, error) {
	if !game.answers(s.Setup.Hash) {
		return nil, game.mismatch(s.Name, s.Setup.Title, s.Setup.Hash)
	}
	game, err := game.as(s.Setup.Hash)
	if err != nil {
		return nil, err
	}
	return game.withHeader(s.Setup.Header), nil
}

// checkCore refuses the state for a game on another core.
func (s *State) checkCore(core string) error {
	if core == s.Setup.Core {
		return nil
	}
	return fmt.Errorf("%s is of the core %.64q, and the game is played on %q: a state loads only on its own core", s.Name, s.Setup.Core, core)
}

// whyNotOpen explains an error in opening a console for a state.
func (c *Config) whyNotOpen(game *Game, s *State, cause error) error {
	if usual, err := c.open(game, Setup{}, power{seats: 2}); err == nil {
		defer usual.Close()
		if err := s.checkCore(usual.Info().Name); err != nil {
			return err
		}
	}
	return fmt.Errorf("cannot load %s: %w", s.Name, cause)
}

// try runs a state on a spare console, so that one which the core refuses or crashes on
// ends no game. It returns the state with the save that it holds.
func (c *Config) try(game *Game, s *State, setup Setup, on power) (*State, error) {
	tried := *s
	tried.tried = true
	var filesErr error
	on.keepFiles = func(files fs.FS) error {
		tried.save.Files, filesErr = folder.List(files)
		return nil
	}
	console, err := c.open(game, setup, on)
	if err != nil {
		return nil, c.whyNotOpen(game, s, err)
	}
	version := console.Info().Version
	if err = console.Restore(s.Data); err == nil {
		tried.save.Battery, err = console.Battery()
	}
	for frame := 0; frame < trialFrames && err == nil; frame++ {
		_, err = console.Step(nil, emu.Picture)
	}
	_ = console.Close() // that hands over its files
	switch err = errors.Join(err, filesErr); {
	case err == nil:
		return &tried, nil
	case s.Setup.Version != "" && s.Setup.Version != version:
		return nil, fmt.Errorf("cannot load %s, which is of %.64s %.64q, on version %q: %w", s.Name, s.Setup.Core, s.Setup.Version, version, err)
	}
	return nil, fmt.Errorf("cannot load %s: %w", s.Name, err)
}

// TryAlone refuses a state from which [Alone] could not go on. It returns one for [Solo.From].
func (c *Config) TryAlone(game *Game, s *State) (*State, error) {
	game, err := s.fit(game)
	if err != nil {
		return nil, err
	}
	return c.try(game, s, s.Setup, power{seats: s.seats(), alone: s.Alone, clock: c.clock()})
}

// Hash returns that of the game, if it has states.
func (c *Controls) Hash() (string, error) {
	if c.match.keeper == nil {
		return "", errNoStates
	}
	return c.match.keeper.about.Setup.Hash, nil
}

// slotFor returns where a game that goes on from a tried state saves. That is the player's own
// save only if the state holds the very same, so loading a state never costs anybody a save.
func (c *Config) slotFor(game *Game, s *State) *saves.Slot {
	own := c.ownSlot(game, s.Setup.Core)
	if own == nil || !s.Apart && own.Agrees(s.save) {
		return own
	}
	return c.matchSlot(game, s.Setup.Core)
}

// openFrom switches on a console at a tried state, with the saver that follows it.
func (c *Config) openFrom(game *Game, s *State, setup Setup, on power) (console emu.Console, _ *saver, err error) {
	source := NoSave
	if on.slot != nil {
		source = OtherSave
	}
	if on.slot != nil && on.slot.IsOwn() {
		source = OwnSave
		on.save, err = on.slot.Load()
	}
	if err == nil {
		console, err = c.open(game, setup, on)
	}
	if err != nil {
		return nil, nil, err
	}
	saver := newSaver(console, on.slot) // before the state, whose battery it then takes as the first
	if err := console.Restore(s.Data); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("cannot load %s: %w", s.Name, err), console.Close())
	}
	c.report(Event{Kind: StateLoaded, Source: source})
	return console, saver, nil
}

// AfterState tells a player that a state has been loaded, and where the game now saves.
func (source SaveSource) AfterState() string {
	switch source {
	case HostSave:
		return "The host has loaded a state. Your own save stays as it is."
	case OtherSave:
		return "The state is loaded. Your own save stays as it is, and this game saves apart."
	}
	return "The state is loaded."
}

// flushSave refuses to leave a game, for a state, while its save is not on the disk.
func flushSave(slot *saves.Slot) error {
	if slot == nil {
		return nil
	}
	if err := slot.Flush(); err != nil {
		return fmt.Errorf("the state is not loaded, since the game's last save would be lost: %w", err)
	}
	return nil
}

// ListedState describes a state's file. With a Problem it has only its path and time.
type ListedState struct {
	*State
	Path                  string
	Automatic, HasPicture bool
	Problem               error
}

func (c *Config) states() states.Store { return states.Store{Dir: c.Dir} }

func describeState(e states.Entry) ListedState {
	state, file, err := readStateFile(e.Path, states.Peek)
	if err != nil {
		state = &State{Time: e.Modified}
	}
	return ListedState{state, e.Path, e.Kind != states.Made, len(file.Picture) > 0, err}
}

// States lists the states of the game with a hash, the newest first.
func (c *Config) States(hash string) (list []ListedState) {
	for _, e := range c.states().List(states.Made, states.InRoom, states.Alone) {
		if e.Is(hash) {
			list = append(list, describeState(e))
		}
	}
	return list
}

// Stops returns, for each game, the last state that was kept of a room. The newest is first.
func (c *Config) Stops() (list []ListedState) {
	seen := map[string]bool{}
	for _, e := range c.states().List(states.InRoom) {
		if seen[e.Game] {
			continue
		}
		if state := describeState(e); state.Problem == nil {
			list, seen[e.Game] = append(list, state), true
		}
	}
	return list
}

// StatePath returns the path of the listed state whose file has a name.
func (c *Config) StatePath(name string) (string, error) {
	if path := c.states().Find(name); path != "" {
		return path, nil
	}
	return "", fmt.Errorf("the state %.200q is gone", name)
}

// StatePicture returns the PNG in a state's file.
func StatePicture(path string) ([]byte, error) {
	_, file, err := readStateFile(path, states.Peek)
	return file.Picture, err
}

// IsState reports whether a file is meant to be a state. Other emulators' count, by their
// names, so that none is taken for a save.
func IsState(name string, data []byte) bool {
	return states.Is(data) || stateExt.MatchString(name)
}

var stateExt = regexp.MustCompile(`(?i)\.(nmstate|state\d*|state\.auto|ss\d|st\d)$`)

// ImportState adds a file to the states that the player has made of a game.
func (c *Config) ImportState(game *Game, name string, data []byte) error {
	state, file, err := parseState(filepath.Base(name), bytes.NewReader(data), states.Read)
	if err != nil {
		return err
	}
	if _, err := state.fit(game); err != nil {
		return err
	}
	return states.Write(c.states().NewPath(states.Made, game.Title, game.Hash), file)
}
