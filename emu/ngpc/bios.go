package ngpc

import (
	"encoding/binary"
	"fmt"

	"github.com/nullmodem-net/nullmodem/emu"

	"github.com/nullmodem-net/nullmodem/emu/ngpc/internal/tlcs900"
)

// The BIOS is a ROM of tables and stubs. Each of its routines is one undefined
// opcode, at which the processor stops and Go does the work.
const (
	biosAddress  = 0xFF0000
	serviceTable = 0xFFFE00
	// stubTable has a stub for each vector that goes on to the game's handler.
	stubTable = 0xFFFB00
	stubSize  = 16

	opcodeTrap = 0x1F
	opcodeRET  = 0x0E
	opcodeRETI = 0x07
)

// Addresses of routines. Those that games can see are the real BIOS's.
const (
	routineBoot     = 0xFF204A
	routineVBlank   = 0xFF2163
	routineOverflow = 0xFF2226
	routineIgnore   = 0xFF23DF // a bare RETI
	routineCall     = 0xFF2772
	routineReceive  = 0xFF2CE0
	routineSent     = 0xFF2D00
	routineADC      = 0xFF2DCE
	routineNothing  = 0xFF1032 // a bare RET
)

// The BIOS's variables in work RAM.
const (
	varEntry         = 0x6C00
	varID            = 0x6C04
	varTitle         = 0x6C08
	varChipTypes     = 0x6C58
	varIDCopy        = 0x6E82
	varBattery       = 0x6F80
	varPad           = 0x6F82
	varLanguage      = 0x6F87
	varGameSystem    = 0x6F90
	varSystem        = 0x6F91
	varChipTypesCopy = 0x6F92
	varDisplayMode   = 0x6F95
	varHandlers      = 0x6FB8
	stackTop         = 0x6C00
)

// handlerVectors lists the vectors of the game's handlers at varHandlers. The one
// after the serial port's is reserved.
var handlerVectors = [18]int{
	vectorSWI3, vectorSWI3 + 1, vectorSWI3 + 2, vectorSWI3 + 3, vectorAlarm, vectorVBlank, vectorZ80,
	vectorTimer0, vectorTimer0 + 1, vectorTimer0 + 2, vectorTimer0 + 3, vectorReceive, vectorSent, -1,
	vectorDMA0, vectorDMA0 + 1, vectorDMA0 + 2, vectorDMA0 + 3,
}

func stubAddress(vector int) uint32 { return stubTable + uint32(vector)*stubSize }

var biosROM = func() []byte {
	rom := make([]byte, 0x10000)
	for i := range rom {
		rom[i] = opcodeTrap
	}
	at := func(address uint32) []byte { return rom[address-biosAddress:] }
	setVector := func(vector int, routine uint32) {
		binary.LittleEndian.PutUint32(at(tlcs900.VectorTable+uint32(vector)*4), routine)
	}
	at(routineIgnore)[0], at(routineNothing)[0] = opcodeRETI, opcodeRET
	for vector := range vectorCount {
		setVector(vector, routineIgnore)
	}
	for slot, vector := range handlerVectors {
		if vector >= 0 {
			// PUSHW (handler+2); PUSHW (handler); RET jumps there and changes no register.
			low, high := byte((varHandlers+slot*4)&0xFF), byte(varHandlers>>8)
			copy(at(stubAddress(vector)), []byte{0xD1, low + 2, high, 0x04, 0xD1, low, high, 0x04, opcodeRET})
			setVector(vector, stubAddress(vector))
		}
	}
	setVector(vectorReset, routineBoot)
	setVector(vectorRestart, routineBoot)
	setVector(vectorCall, routineCall)
	setVector(vectorSWI7, routineOverflow)
	setVector(vectorVBlank, routineVBlank)
	setVector(vectorADC, routineADC)
	for n := range serviceSlots {
		address := uint32(routineNothing)
		if n < len(services) && services[n].run != nil {
			address = services[n].address
		}
		binary.LittleEndian.PutUint32(at(serviceTable+uint32(n)*4), address)
	}
	return rom
}()

// trap runs the routine at which the processor has stopped, if it is the BIOS's.
func (c *Console) trap() {
	cpu := &c.cpu
	// Cycles for a routine, about what the real ones take.
	const routineCycles = 60
	cpu.Spend(routineCycles)
	switch cpu.PC {
	case routineBoot: // the watchdog does it, between frames
		c.watching, c.hunger = true, maxHunger
		cpu.Halted, cpu.Mask = true, 7
	case routineCall:
		cpu.Mask = 7
		cpu.SelectBank(3)
		cpu.Push(tlcs900.Long, routineIgnore)
		cpu.PC = cpu.Read(serviceTable+c.argument(rw3)%serviceSlots*4, tlcs900.Long)
	case routineVBlank:
		*c.variable(varPad) = c.pad
		c.hunger = 0
		cpu.PC = stubAddress(vectorVBlank)
	case routineADC:
		cpu.Write(varBattery, tlcs900.Word, cpu.Read(regADCResult, tlcs900.Word)>>6)
		cpu.ReturnFromInterrupt()
	case routineReceive:
		c.comReceived()
		cpu.ReturnFromInterrupt()
	case routineSent:
		c.comSendStart()
		cpu.ReturnFromInterrupt()
	case routineOverflow:
		// Erased flash reads as SWI 7. The caller's address follows the saved SR.
		c.stop(stoppedErased, cpu.Read(cpu.R[tlcs900.XSP]+2, tlcs900.Long)-1)
	default:
		for _, s := range services {
			if s.run != nil && s.address == cpu.PC {
				s.run(c)
				cpu.Return()
				return
			}
		}
		c.stop(stoppedUndefined, cpu.PC)
	}
}

// stopCause is why a console has stopped for good.
type stopCause uint8

const (
	running stopCause = iota
	stoppedUndefined
	stoppedErased
	stoppedOff
)

// ErrStopped is wrapped by Step's error once a game has crashed or switched its
// console off. The save is intact, and Reset or Restore starts the console again.
var ErrStopped = emu.ErrStopped

func (c *Console) stop(cause stopCause, address uint32) {
	c.stopped, c.stoppedAt = cause, address&0xFFFFFF
	c.cpu.Halted, c.cpu.Mask = true, 7
}

// Stopped returns the error that wraps [ErrStopped], or nil while the game runs.
func (c *Console) Stopped() error {
	offset, inCartridge := flashOffset(c.stoppedAt)
	switch {
	case c.stopped == running:
		return nil
	case c.stopped == stoppedOff:
		return fmt.Errorf("%w: the game switched it off", ErrStopped)
	case inCartridge && offset >= len(c.flash.file):
		return fmt.Errorf("%w: the game ran to 0x%06X, past the end of its %d bytes; the cartridge is probably truncated, so copy the file again",
			ErrStopped, c.stoppedAt, len(c.flash.file))
	case c.stopped == stoppedErased:
		return fmt.Errorf("%w: the game ran into erased memory at 0x%06X; the cartridge may be damaged", ErrStopped, c.stoppedAt)
	case c.stoppedAt >= biosAddress:
		return fmt.Errorf("%w: the game jumped to 0x%06X, which is no documented routine of the BIOS", ErrStopped, c.stoppedAt)
	}
	return fmt.Errorf("%w: undefined opcode at 0x%06X; the cartridge may be damaged", ErrStopped, c.stoppedAt)
}

// variable returns a byte of work RAM.
func (c *Console) variable(address uint32) *byte { return &c.ram[address-ramAddress] }
