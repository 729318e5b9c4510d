package ngpc

import (
	"errors"
	"fmt"
	"image"
	"image/draw"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/emu/ngpc/internal/k2ge"
	"github.com/nullmodem-net/nullmodem/link"
	"github.com/nullmodem-net/nullmodem/wire"
)

// View is which of a pair's consoles are seen and heard.
type View uint8

// The views. First and Second equal their consoles' port numbers.
const (
	First View = iota
	Second
	// Both puts the pictures side by side, the first on the left, and mixes the sound.
	Both
)

// Pair is two consoles and the cable between them. It is an [emu.Console] with
// two ports, one for each. Two pairs made from the same configs in the same order
// are the same machine, whatever their views.
type Pair struct {
	consoles [2]*Console

	view    View
	picture *image.RGBA
	mixed   []int16
	scratch []byte
}

var _ emu.Console = (*Pair)(nil)

// Link joins two different consoles with a cable, unplugging any other, and shows
// both. From now until Unplug, step, restore and reset them only through the pair.
func Link(first, second *Console) *Pair {
	link.Connect(&first.port, &second.port)
	return &Pair{
		consoles: [2]*Console{first, second},
		view:     Both,
		picture:  image.NewRGBA(image.Rect(0, 0, 2*k2ge.Width, k2ge.Height)),
	}
}

// Console returns the console on port 0 or 1, which has its own RAM and battery.
func (p *Pair) Console(port int) *Console { return p.consoles[port] }

// Show chooses what later steps output. It never changes the state.
func (p *Pair) Show(view View) { p.view = view }

// Unplug pulls the cable out. The games go on: step either console alone, or both
// through the pair. Restoring a state from before plugs the cable back in.
func (p *Pair) Unplug() { p.consoles[0].port.Unplug() }

// Info describes the pair.
func (p *Pair) Info() emu.Info {
	info := p.consoles[0].Info()
	info.Ports = len(p.consoles)
	return info
}

// Step runs one frame of both consoles. They take turns of one scanline, some
// fifty instructions, since games' handshakes fail on long ones. If one console
// has stopped, the error names it, and the other has still run its frame.
func (p *Pair) Step(pads []emu.Pad, want emu.Output) (emu.Frame, error) {
	for port, c := range p.consoles {
		var shown emu.Output
		if p.view >= Both || p.view == View(port) {
			shown = want
		}
		c.beginFrame(pads[min(port, len(pads)):], shown)
	}
	for range k2ge.Lines {
		p.consoles[0].runLine()
		p.consoles[1].runLine()
	}
	var frames [2]emu.Frame
	var err error
	for port, c := range p.consoles {
		frames[port] = c.endFrame()
		err = errors.Join(err, inConsole(port, c.Stopped()))
	}
	if p.view < Both {
		return frames[p.view], err
	}
	return p.sideBySide(frames[0], frames[1]), err
}

func inConsole(port int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("player %d: %w", port+1, err)
}

func (p *Pair) sideBySide(left, right emu.Frame) (both emu.Frame) {
	if left.Picture != nil {
		bounds := left.Picture.Rect
		draw.Draw(p.picture, bounds, left.Picture, image.Point{}, draw.Src)
		draw.Draw(p.picture, bounds.Add(image.Pt(k2ge.Width, 0)), right.Picture, image.Point{}, draw.Src)
		both.Picture, both.Aspect = p.picture, 2*aspect
	}
	if len(left.Sound) > 0 && len(right.Sound) > 0 {
		p.mixed = append(p.mixed[:0], left.Sound...)
		for i, sample := range p.mixed {
			// The two may differ in length by one stereo sample.
			other := right.Sound[min(i, len(right.Sound)-2+i&1)]
			p.mixed[i] = int16((int32(sample) + int32(other)) / 2)
		}
		both.Sound = p.mixed
	}
	return both
}

// Save appends the state of both consoles, and whether the cable is in, to buf.
func (p *Pair) Save(buf []byte) ([]byte, error) { return p.save(buf), nil }

const (
	// pairMark makes a pair's version unlike any stateVersion, so that neither is taken for the other.
	pairMark    = 0x80
	pairVersion = pairMark | stateVersion
)

func (p *Pair) save(buf []byte) []byte {
	w := wire.Writer(append(buf, pairVersion))
	w.Bool(p.consoles[0].port.Plugged())
	return section(section(w, p.consoles[0].save), p.consoles[1].save)
}

// Restore puts the pair back as Save found it. After an error nothing has changed.
func (p *Pair) Restore(state []byte) error {
	p.scratch = p.save(p.scratch[:0])
	if err := p.load(state); err != nil {
		return errors.Join(err, p.load(p.scratch))
	}
	return nil
}

func (p *Pair) load(state []byte) error {
	r := wire.NewReader(state)
	version, plugged := r.Byte(), r.Bool()
	states := [2][]byte{r.Bytes(emu.MaxState), r.Bytes(emu.MaxState)}
	if version > pairVersion {
		return fmt.Errorf("the state of the linked Neo Geo Pockets has version %d, and this release reads version %d", version&^pairMark, stateVersion)
	}
	if r.End() != nil || version != pairVersion {
		return fmt.Errorf("the state is not that of two linked Neo Geo Pockets: %w", wire.ErrMalformed)
	}
	if p.Unplug(); plugged {
		link.Connect(&p.consoles[0].port, &p.consoles[1].port)
	}
	for port, c := range p.consoles {
		if err := c.load(states[port]); err != nil {
			return inConsole(port, err)
		}
	}
	return nil
}

// Fingerprint digests the whole state.
func (p *Pair) Fingerprint() (uint64, error) {
	p.scratch = p.save(p.scratch[:0])
	return xxh3.Hash(p.scratch), nil
}

// Reset switches both consoles off and on.
func (p *Pair) Reset() error { return errors.Join(p.consoles[0].Reset(), p.consoles[1].Reset()) }

// RAM returns the first console's work memory and then the second's.
func (p *Pair) RAM() ([]byte, error) {
	return slices.Concat(p.consoles[0].ram[:], p.consoles[1].ram[:]), nil
}

// Battery returns nothing: a save is one player's, so ask that player's Console.
func (p *Pair) Battery() ([]byte, error) { return nil, nil }

// Close unplugs the cable. Either console can play on.
func (p *Pair) Close() error {
	p.Unplug()
	return nil
}
