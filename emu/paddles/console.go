// Package paddles is the built-in game: one to four players each guard a side
// of a court, and the last with a life left wins the round.
//
// The first two ports are the left and right paddles, which move with up and
// down. The others are the bottom and top ones, which move with left and right.
// The left stick works too. Where the ball meets a paddle sets its angle, and a
// moving paddle curves it. A smashes a ball that is about to land, and B dashes.
// A player who is out becomes a wall, and can still smash. The game plays
// every vacant seat, and gives a lone player an opponent. It plays better
// for each round that it is behind.
//
// The rules use integers alone, and picture and sound are drawn from the state,
// so every machine agrees on all three. The state holds a digest of all pads so
// far: a press that the game ignores still changes the fingerprint.
package paddles

import (
	"image"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/nullmodem-net/nullmodem/emu"
)

// MaxPlayers is the number of sides that the court has.
const MaxPlayers = 4

// rulesVersion names the rules and the layout of a state. Recordings hold only
// pads, so rules that were once released must stay playable under their number.
const rulesVersion = 1

const name, frameRate = "paddles", 60

// Console is one game of paddles. Stepping it allocates nothing.
type Console struct {
	game    game
	picture *image.RGBA
	sound   [2 * samplesPerFrame]int16
	scratch []byte
}

var _ emu.Console = (*Console)(nil)

// New starts a game with that many ports, but at least one and at most
// MaxPlayers. The seed decides the serves, the prizes and the computer's play.
func New(players int, seed uint64) *Console {
	return &Console{
		game:    newGame(clamp(players, 1, MaxPlayers), seed),
		picture: image.NewRGBA(image.Rect(0, 0, screenWidth, screenHeight)),
	}
}

// Info describes the console. Its version is that of the rules.
func (c *Console) Info() emu.Info {
	return emu.Info{
		Name:       name,
		Version:    strconv.Itoa(rulesVersion),
		Ports:      c.game.ports,
		FrameRate:  frameRate,
		SampleRate: sampleRate,
		CanSave:    true,
	}
}

// Step runs one frame. It never fails.
func (c *Console) Step(pads []emu.Pad, want emu.Output) (emu.Frame, error) {
	c.game.step(pads)
	var frame emu.Frame
	if want&emu.Picture != 0 {
		c.game.draw(canvas{pix: c.picture.Pix})
		frame.Picture, frame.Aspect = c.picture, float64(screenWidth)/screenHeight
	}
	if want&emu.Sound != 0 {
		c.game.mix(&c.sound)
		frame.Sound = c.sound[:]
	}
	return frame, nil
}

// Save appends the state, a few hundred bytes, to buf.
func (c *Console) Save(buf []byte) ([]byte, error) { return c.game.save(buf), nil }

// Restore loads the state of a game with as many ports as this one. After an
// error the game is as it was.
func (c *Console) Restore(state []byte) error {
	restored, err := load(state, c.game.ports)
	if err == nil {
		c.game = restored
	}
	return err
}

// Fingerprint digests the whole state.
func (c *Console) Fingerprint() (uint64, error) {
	c.scratch = c.game.save(c.scratch[:0])
	return xxh3.Hash(c.scratch), nil
}

// Reset goes back to the start of the first round.
func (c *Console) Reset() error {
	c.game = newGame(c.game.ports, c.game.seed)
	return nil
}

// RAM returns the state, which is all the memory that the game has.
func (c *Console) RAM() ([]byte, error) { return c.Save(nil) }

// Battery returns nothing: the game keeps no records.
func (c *Console) Battery() ([]byte, error) { return nil, nil }

// Close does nothing: the console holds only memory.
func (c *Console) Close() error { return nil }
