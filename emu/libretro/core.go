package libretro

import (
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"github.com/zeebo/xxh3"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/printable"
)

// core is the loaded library, in the child process.
type core struct {
	// rescuing is held while the core's files are copied after the parent's death, so that a slow disk loses none.
	rescuing sync.Mutex
	// mu guards the rest. The main thread lets go of it while inside the core,
	// so that the environment callback can be answered.
	mu sync.Mutex

	mem     *shared
	scratch string
	path    string
	id      identity
	quirks  quirks
	system  *systemInfo
	api     struct {
		init, deinit, avInfo, loadGame, unloadGame, setDevice, reset, run,
		stateSize, serialize, unserialize, memoryData, memorySize uintptr
		loadSpecial                                                        uintptr // 0 if the core has none
		setEnvironment, setVideo, setSample, setSamples, setPoll, setInput uintptr
	}
	arguments [3]uintptr

	// What the core has said through the environment callback.
	av          avInfo
	format      pixelFormat
	rotation    uint32
	options     options
	controllers [][]controller
	described   int // ports with described buttons
	subsystems  []subsystem
	regions     []region
	stateQuirks uint64
	frameTime   frameTime
	message     string
	quit        bool
	net         netpacket

	systemDir, saveDir, corePath uintptr // C strings

	filesDir, rescueDir string

	alone   bool
	running bool
	stepped bool
	info    emu.Info
	buttons emu.Buttons // those that the core is shown
	// The console's clock, which is part of its state.
	switchedOn int64 // Unix seconds
	frames     uint64
	battery    battery
	drive      drive
	cheats     cheats
	// sides are the consoles of a pair, and separable says that its state can be taken apart.
	sides     []side
	separable bool
	// own is a state that the core gave or took, and the next two are scratch space.
	own, incoming, spare []byte
	buffers              [256]state // as in emu.StateBuffers
	ram                  [][]byte
	digest               xxh3.Hasher
	// fingerprinted says that nothing has happened since the fingerprint in mem was taken.
	fingerprinted bool
}

type systemInfo struct {
	name, version, extensions  *byte
	needFullpath, blockExtract bool
}

type geometry struct {
	width, height uint32
	_, _          uint32 // the largest
	aspect        float32
}

type avInfo struct {
	geometry
	frameRate, sampleRate float64
}

type frameTime struct {
	callback     uintptr
	microseconds int64
}

// call runs one of the core's functions.
func (c *core) call(function uintptr, arguments ...uintptr) uintptr {
	// SyscallN would move a fresh slice to the heap.
	n := copy(c.arguments[:], arguments)
	c.mu.Unlock()
	result, _, _ := purego.SyscallN(function, c.arguments[:n]...)
	c.mu.Lock()
	return result
}

// succeeds runs one that returns a C bool, of which only the low byte counts.
func (c *core) succeeds(function uintptr, arguments ...uintptr) bool {
	return byte(c.call(function, arguments...)) != 0
}

func (c *core) identify(path string) (identity, error) {
	library, err := openLibrary(path)
	if err != nil {
		return c.id, fmt.Errorf("cannot load the core %s (%s); it must be a libretro core for %s",
			path, strings.TrimPrefix(err.Error(), path+": "), platform)
	}
	var version, describe uintptr
	a := &c.api
	for _, f := range []struct {
		name    string
		address *uintptr
	}{
		{"api_version", &version}, {"get_system_info", &describe}, {"init", &a.init}, {"deinit", &a.deinit},
		{"get_system_av_info", &a.avInfo}, {"load_game", &a.loadGame}, {"unload_game", &a.unloadGame},
		{"set_controller_port_device", &a.setDevice}, {"reset", &a.reset}, {"run", &a.run},
		{"serialize_size", &a.stateSize}, {"serialize", &a.serialize}, {"unserialize", &a.unserialize},
		{"get_memory_data", &a.memoryData}, {"get_memory_size", &a.memorySize},
		{"set_environment", &a.setEnvironment}, {"set_video_refresh", &a.setVideo},
		{"set_audio_sample", &a.setSample}, {"set_audio_sample_batch", &a.setSamples},
		{"set_input_poll", &a.setPoll}, {"set_input_state", &a.setInput},
	} {
		if *f.address = symbol(library, "retro_"+f.name); *f.address == 0 {
			return c.id, fmt.Errorf("%s is not a libretro core: it has no retro_%s", path, f.name)
		}
	}
	c.cheats.reset, c.cheats.set = symbol(library, "retro_cheat_reset"), symbol(library, "retro_cheat_set")
	a.loadSpecial = symbol(library, "retro_load_game_special")
	if v := uint32(c.call(version)); v != 1 {
		return c.id, fmt.Errorf("the core %s is for version %d of libretro, and only version 1 is known; use another core", path, v)
	}
	c.path, c.system = path, cNew[systemInfo]()
	c.call(describe, addressOf(c.system))
	name := strings.TrimSpace(printable.Text(goString(c.system.name)))
	c.id = identity{
		Version:      strings.TrimSpace(printable.Text(goString(c.system.version))),
		Extensions:   splitExtensions(goString(c.system.extensions)),
		BlockExtract: c.system.blockExtract,
	}
	c.quirks = quirksOf(name)
	c.id.Name = c.quirks.fullName(name, c.id.Version)
	return c.id, nil
}

func (c *core) step() error {
	for port, pad := range c.mem.pads {
		if pad.Vacant {
			pad = emu.Pad{}
		}
		bridge.pads[port] = padData{
			buttons: uint16(pad.Buttons & c.buttons),
			axes:    [4]int16{pad.Left.X, pad.Left.Y, pad.Right.X, pad.Right.Y},
		}
	}
	c.tickDrive()
	if err := c.run(c.mem.want); err != nil {
		return err
	}
	c.poke()
	c.stepped = true
	c.setClock(c.switchedOn, c.frames+1)
	return c.settle()
}

func (c *core) run(want emu.Output) error {
	// A picture that nobody wants now is the one to show if the core repeats it.
	bridge.frame, bridge.pixels = 0, addressOf(&c.mem.pixels)
	samples := addressOf(&c.mem.samples)
	bridge.sound, bridge.soundEnd = samples, samples
	if want&emu.Sound != 0 {
		bridge.soundEnd += unsafe.Sizeof(c.mem.samples)
	}

	c.seedRandom()
	if c.frameTime.callback != 0 {
		c.call(c.frameTime.callback, uintptr(c.frameTime.microseconds))
	}
	c.call(c.api.run)
	for tries := 0; c.quirks.idles && bridge.frame == 0 && tries < maxIdle; tries++ {
		c.call(c.api.run)
	}

	c.mem.sampleCount = uint32(bridge.sound-samples) / 4
	c.mem.stretch = (c.info.SampleRate / c.info.FrameRate) / (c.av.sampleRate / c.av.frameRate)
	const onGPU = ^uintptr(0)
	switch {
	case c.quit:
		return refusal{fmt.Errorf("the core %s ended the game%s", c.id.Name, c.said())}
	case bridge.frame == onGPU:
		return refusal{needsGPU(c.id.Name)}
	}
	c.publishPicture()
	// Saving a state may run the core a little, which must not disturb this frame.
	bridge.pixels, bridge.soundEnd = 0, 0
	return nil
}

func (c *core) publishPicture() {
	v := &c.mem.view
	v.rotation, v.aspect = c.rotation, c.av.aspect
	if bridge.frame != 0 {
		v.width, v.height, v.pitch, v.format = bridge.width, bridge.height, uint64(bridge.pitch), c.format
	}
}

func (c *core) reset() error {
	c.seedRandom()
	c.call(c.api.reset)
	return c.settle()
}

// said is the core's last message to the player, as the end of a sentence.
func (c *core) said() string {
	if c.message == "" {
		return ""
	}
	return fmt.Sprintf(" (it says %q)", c.message)
}
