// Package sound is the Neo Geo Pocket's whole sound system: the Z80 with its
// RAM, the T6W28 tone generator, the two DACs, and the registers through which
// the main CPU drives them.
//
// It runs lazily. Each call says when it happens, as at: cycles of the 6.144 MHz
// clock since the last [System.EndFrame], whatever the main CPU's clock gear.
// The system first catches up to then. A console wires it in thus.
//
//   - At power-on and reset it calls [System.Reset].
//   - Before each frame it calls [System.Listen], and after it EndFrame.
//   - It sends 0x7000 to 0x7FFF, 0xA0 to 0xA3 and 0xB8 to 0xBC to [System.Read]
//     and [System.Write], a byte at a time, the low address first.
//   - It calls [System.Tick] on each rising edge of timer 3's flip-flop, TO3,
//     which is every second match of that timer. It may do so late, so long as
//     calls come in order of time.
//   - It raises INT5 (user vector 0x6FD0, micro DMA start vector 0x0C) whenever
//     [System.Interrupted] says so. Asking once a scanline is prompt enough, and
//     while INT5 is disabled once a frame is.
//
// The oscillators' phases and the output filter are no part of the state, since
// no program can see them. So a frame that nobody hears synthesises nothing, and
// a rollback leaves no click.
package sound

import "github.com/nullmodem-net/nullmodem/emu/ngpc/internal/z80"

// The main CPU's addresses.
const (
	RAMStart = 0x7000
	RAMSize  = 0x1000

	regToneRight = 0xA0
	regToneLeft  = 0xA1
	regDACLeft   = 0xA2
	regDACRight  = 0xA3
	regToneRun   = 0xB8
	regZ80Run    = 0xB9
	regNMI       = 0xBA
	regLatch     = 0xBC

	// What is written to regToneRun and regZ80Run.
	run, hold = 0x55, 0xAA
)

// The Z80's addresses beyond its RAM.
const (
	z80ToneRight = 0x4000
	z80ToneLeft  = 0x4001
	z80Latch     = 0x8000
	z80Interrupt = 0xC000
)

const (
	// SampleRate is in stereo samples a second.
	SampleRate = 6_144_000 / cyclesPerSample
	// MaxFrame is the length of the longest frame, in cycles. Later times are
	// taken as this, and times already passed as now.
	MaxFrame = 1 << 18

	cyclesPerSample = 128
	cyclesPerTState = 2
	// maxLead is how far the Z80's last instruction can overshoot, in cycles.
	maxLead = 32 * cyclesPerTState
)

// The sides, in the order of samples.
const left, right = 0, 1

// System is the sound system. Call Reset or Restore before use.
type System struct {
	ram [RAMSize]byte
	chips

	listening bool
	synth     synthesiser
}

// chips is the state, except for RAM.
type chips struct {
	cpu   z80.CPU
	tones t6w28
	dac   [2]byte
	latch byte

	z80Running, tonesRunning bool
	interrupted              bool // INT5 has been requested and not yet reported

	now   int
	z80At int // from now to now+maxLead
}

// Reset leaves the system as the BIOS hands it to a cartridge: silent, with the
// Z80 and the T6W28 held in reset.
func (s *System) Reset() {
	*s = System{listening: s.listening}
	s.tones.reset()
	s.dac = [2]byte{dacCentre, dacCentre}
}

// Listen says whether the coming frame's sound is wanted. It never changes the
// state.
func (s *System) Listen(wanted bool) { s.listening = wanted }

// EndFrame ends the frame at the given time, which becomes time 0. If the sound
// was wanted it returns the samples, left and right in turn, which are valid
// until the next EndFrame.
func (s *System) EndFrame(at int) []int16 {
	s.catchUp(at)
	length := s.now
	s.now, s.z80At = 0, s.z80At-length
	if !s.listening {
		return nil
	}
	s.synth.play(length, &s.tones, s.dac)
	return s.synth.endFrame(length)
}

// Tick asserts the Z80's INT. It stays asserted until the Z80 writes to any port.
func (s *System) Tick(at int) {
	s.catchUp(at)
	s.cpu.INT = s.z80Running
}

// Interrupted reports whether the Z80 has requested INT5 since the last call.
func (s *System) Interrupted(at int) bool {
	s.catchUp(at)
	requested := s.interrupted
	s.interrupted = false
	return requested
}

// Read reads RAM or a register for the main CPU. Write-only registers give 0.
func (s *System) Read(addr uint32, at int) byte {
	s.catchUp(at)
	switch {
	case addr-RAMStart < RAMSize:
		return s.ram[addr-RAMStart]
	case addr == regLatch:
		return s.latch
	case addr == regToneRun && s.tonesRunning, addr == regZ80Run && s.z80Running:
		return run
	case addr == regToneRun, addr == regZ80Run:
		return hold
	}
	return 0
}

// Write writes RAM or a register for the main CPU.
func (s *System) Write(addr uint32, v byte, at int) {
	s.catchUp(at)
	if addr-RAMStart < RAMSize {
		s.ram[addr-RAMStart] = v
		return
	}
	switch addr {
	case regToneRight, regToneLeft:
		if !s.z80Running {
			s.writeTones(right-int(addr&1), v, s.now)
		}
	case regDACLeft, regDACRight:
		s.playUntil(s.now)
		s.dac[addr&1] = v
	case regToneRun:
		if v == hold {
			s.playUntil(s.now)
			s.tones.reset()
		}
		s.tonesRunning = v == run || s.tonesRunning && v != hold
	case regZ80Run:
		if v == hold {
			s.cpu = z80.CPU{}
		}
		s.z80Running = v == run || s.z80Running && v != hold
	case regNMI:
		s.cpu.NMI = s.z80Running
	case regLatch:
		s.latch = v
	}
}

func (s *System) catchUp(at int) {
	s.now = min(max(at, s.now), MaxFrame)
	switch behind := s.now - s.z80At; {
	case behind <= 0:
	case s.z80Running:
		tstates := (behind + cyclesPerTState - 1) / cyclesPerTState
		s.z80At += cyclesPerTState * s.cpu.Run(s.ram[:], (*z80Bus)(s), tstates)
	default:
		s.z80At = s.now
	}
}

// playUntil is called before anything audible changes.
func (s *System) playUntil(at int) {
	if s.listening {
		s.synth.play(at, &s.tones, s.dac)
	}
}

func (s *System) writeTones(side int, v byte, at int) {
	if !s.tonesRunning {
		return
	}
	s.playUntil(at)
	if s.tones.write(side, v) && s.listening {
		s.synth.restartNoise()
	}
}

// z80Bus is the system as the Z80 sees it.
type z80Bus System

func (b *z80Bus) Read(addr uint16) byte {
	if addr == z80Latch {
		return b.latch
	}
	return 0
}

func (b *z80Bus) Write(addr uint16, v byte) {
	switch addr {
	case z80ToneRight, z80ToneLeft:
		(*System)(b).writeTones(right-int(addr&1), v, b.z80At+cyclesPerTState*b.cpu.Elapsed())
	case z80Latch:
		b.latch = v
	case z80Interrupt:
		b.interrupted = true
	}
}

func (b *z80Bus) In(uint16) byte { return 0 }

func (b *z80Bus) Out(uint16, byte) { b.cpu.INT = false }
