package libretro

import (
	"errors"
	"os"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Cores call back from their own threads and coroutine stacks, where Go code
// cannot run. So every callback is a few lines of assembly with the C calling
// convention, which work on the variable bridge and never enter Go. The
// environment callback, which has real work to do, posts its question in
// bridge, and sleeps on a pipe until a goroutine has answered.

// stubs holds the callbacks' addresses. The assembly files fill it in, in this order.
var stubs struct {
	environment, video, sample, samples, poll, input, log, time, date, rand, srand uintptr
}

var bridge bridgeData

//nolint:unused // the assembly uses what Go does not
type bridgeData struct {
	// Functions of the C library, and the stream for the core's log.
	read, write, memcpy, fprintf, log uintptr

	// The environment callback.
	questions, answers uintptr // pipes
	data               uintptr
	command            uint32
	lock               uint32
	answer             uint32
	transferred        uint32 // Windows wants somewhere to count
	outputs            uint32 // the answer to GET_AUDIO_VIDEO_ENABLE

	// The video callback notes each frame, and copies it to pixels unless that is 0.
	// It cannot be left for later: the core's buffer lasts only for the call.
	pixelShift    uint32 // log2 of the bytes in a pixel
	pixels        uintptr
	frame         uintptr
	pitch         uintptr
	width, height uint32

	// The sound callbacks append at sound, up to soundEnd.
	sound, soundEnd uintptr

	// What the core gets in place of the machine's clock and random numbers.
	now    int64 // Unix seconds
	date   systemTime
	random generator

	pads [maxPorts]padData
}

// padData is a controller as the input callback reads it. Its size is 1<<padShift.
type padData struct {
	buttons uint16
	axes    [4]int16 // left X and Y, right X and Y
	_       [3]uint16
}

// Numbers from libretro.h that the assembly needs.
const (
	padShift = 4 //nolint:unused // by the assembly

	deviceJoypad = 1
	deviceAnalog = 5
	analogButton = 2   // the index that reads a button as an axis
	allButtons   = 256 // the id that reads them as a mask
	logWarning   = 2
)

var calloc uintptr

// bindC finds what the callbacks need from the C library.
func bindC(library uintptr, fdopen string) {
	calloc = symbol(library, "calloc")
	bridge.memcpy, bridge.fprintf = symbol(library, "memcpy"), symbol(library, "fprintf")
	const stderr, unbuffered = 2, 0
	bridge.log, _, _ = purego.SyscallN(symbol(library, fdopen), stderr, cString("w"))
	if bridge.log != 0 {
		purego.SyscallN(symbol(library, "setbuf"), bridge.log, unbuffered)
	}
}

// serveEnvironment has answer called for each of the core's questions, for as
// long as the process lives.
func serveEnvironment(answer func(command uint32, data uintptr) bool) error {
	if stubs.environment == 0 {
		return errors.New("libretro cores run on amd64 and arm64, and this is " + runtime.GOARCH)
	}
	questions, ask, err := os.Pipe()
	if err != nil {
		return err
	}
	await, answers, err := os.Pipe()
	if err != nil {
		return err
	}
	// Fd also puts these ends in blocking mode.
	bridge.questions, bridge.answers = ask.Fd(), await.Fd()
	go func() {
		defer ask.Close()
		defer await.Close()
		signal := make([]byte, 1)
		for {
			if _, err := questions.Read(signal); err != nil {
				return
			}
			signal[0] = 0
			if bridge.command == commandSeed {
				bridge.random.seed(uint32(bridge.data))
			} else if answer(bridge.command, bridge.data) {
				signal[0] = 1
			}
			if _, err := answers.Write(signal); err != nil {
				return
			}
		}
	}()
	return nil
}

// at is a pointer to memory that Go does not manage.
func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

func addressOf[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// cBytes copies b, and a zero after it, to memory that a core may keep for good.
func cBytes(b []byte) uintptr {
	address, _, _ := purego.SyscallN(calloc, uintptr(len(b)+1), 1)
	copy(unsafe.Slice(at[byte](address), len(b)), b)
	return address
}

func cString(s string) uintptr { return cBytes([]byte(s)) }

// cPath is followed by zeros up to the longest path, since FBNeo copies that much.
func cPath(path string) uintptr {
	const longest = 4096
	return cBytes(append([]byte(path), make([]byte, longest)...))
}

func cNew[T any]() *T { return at[T](cBytes(make([]byte, unsafe.Sizeof(*new(T))))) }

func goString(s *byte) string {
	n := 0
	for s != nil && *(*byte)(unsafe.Add(unsafe.Pointer(s), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(s, n))
}

// terminated visits the items of a C array that ends with one whose first
// field is a null pointer.
func terminated[T any](first *T, visit func(*T)) {
	for p := unsafe.Pointer(first); p != nil && *(*uintptr)(p) != 0; p = unsafe.Add(p, unsafe.Sizeof(*first)) {
		visit((*T)(p))
	}
}
