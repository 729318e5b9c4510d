package libretro

import (
	"strings"
	"unsafe"
)

// The environment commands of libretro.h that get an answer.
const (
	envExperimental = 0x10000

	envSetRotation           = 1
	envGetOverscan           = 2
	envGetCanDupe            = 3
	envSetMessage            = 6
	envShutdown              = 7
	envGetSystemDirectory    = 9
	envSetPixelFormat        = 10
	envSetInputDescriptors   = 11
	envSetDiskControl        = 13
	envSetHWRender           = 14
	envGetVariable           = 15
	envSetVariables          = 16
	envGetVariableUpdate     = 17
	envGetLibretroPath       = 19
	envSetFrameTimeCallback  = 21
	envGetInputCapabilities  = 24
	envGetLogInterface       = 27
	envGetSaveDirectory      = 31
	envSetSystemAVInfo       = 32
	envSetSubsystemInfo      = 34
	envSetControllerInfo     = 35
	envSetMemoryMaps         = 36 | envExperimental
	envSetGeometry           = 37
	envGetLanguage           = 39
	envSetStateQuirksOld     = 44
	envGetAudioVideoEnable   = 47 | envExperimental
	envGetInputBitmasks      = 51 | envExperimental
	envGetCoreOptionsVersion = 52
	envSetCoreOptions        = 53
	envSetCoreOptionsIntl    = 54
	envGetDiskControlVersion = 57
	envSetDiskControlExt     = 58
	envSetMessageExt         = 60
	envSetCoreOptionsV2      = 67
	envSetCoreOptionsV2Intl  = 68
	envGetSavestateContext   = 72 | envExperimental
	envSetStateQuirks        = 87 // its number in newer headers
)

// The answer to GET_AUDIO_VIDEO_ENABLE has allOutputs whatever a step wants. A
// core that skips drawing may play differently: Genesis Plus GX finds its
// sprite collisions as it draws.
const (
	allOutputs = 1<<0 | 1<<1
	fastStates = 1 << 2
)

type inputDescriptor struct {
	port        uint32
	_, _, _     uint32 // device, index and id
	description *byte
}

// environment answers the core. No answer may depend on the machine, apart
// from paths, or players' games would differ.
func (c *core) environment(command uint32, data uintptr) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case command == envShutdown:
		c.quit = true
		return true
	case command == envGetInputBitmasks: // its data means nothing
		return true
	case data == 0:
		// This asks only whether a command is known.
		return command == envGetVariable || command == envGetSavestateContext
	}
	switch command {
	case envGetOverscan:
		*at[bool](data) = false
	case envGetCanDupe:
		*at[bool](data) = true
	case envGetSystemDirectory:
		*at[uintptr](data) = c.systemDir
	case envGetSaveDirectory:
		*at[uintptr](data) = c.saveDir
	case envGetLibretroPath:
		*at[uintptr](data) = c.corePath
	case envGetLogInterface:
		*at[uintptr](data) = stubs.log
	case envGetInputCapabilities:
		*at[uint64](data) = 1<<deviceJoypad | 1<<deviceAnalog
	case envGetLanguage:
		const english = 0
		*at[uint32](data) = english
	case envGetSavestateContext:
		const normal, rollbackNetplay = 0, 3
		*at[uint32](data) = rollbackNetplay
		if c.alone {
			*at[uint32](data) = normal
		}

	case envSetMessage, envSetMessageExt: // both begin with the text
		c.message = strings.TrimSpace(goString(*at[*byte](data)))
	case envSetHWRender:
		// A core may carry on in software, so this is not yet a failure.
		c.mem.askedForGPU = true
		return false
	case envSetNetpacketInterface, commandSend, commandPoll:
		return c.netEnvironment(command, data)
	case envSetRotation:
		c.rotation = *at[uint32](data) % 4
	case envSetPixelFormat:
		return c.setFormat(*at[pixelFormat](data))
	case envSetGeometry:
		c.av.geometry = *at[geometry](data)
	case envSetSystemAVInfo:
		if !at[avInfo](data).plausible() {
			return false
		}
		c.av = *at[avInfo](data)
	case envSetFrameTimeCallback:
		c.frameTime = *at[frameTime](data)
	case envSetStateQuirks, envSetStateQuirksOld:
		c.stateQuirks = *at[uint64](data)
		*at[uint64](data) = c.stateQuirks&knownStateQuirks | stateMayGrow
	case envSetMemoryMaps:
		c.setRegions(at[memoryMap](data))
		c.cheats.marked = markedMemory(at[memoryMap](data))
	case envSetSubsystemInfo:
		c.setSubsystems(at[subsystemInfo](data))
	case envSetControllerInfo:
		c.setControllers(at[controllerInfo](data))
	case envSetInputDescriptors:
		c.described = 0
		for ; at[inputDescriptor](data).description != nil; data += unsafe.Sizeof(inputDescriptor{}) {
			c.described = max(c.described, int(at[inputDescriptor](data).port)+1)
		}

	case envGetDiskControlVersion:
		*at[uint32](data) = 1
	case envSetDiskControl:
		c.drive.diskControlExt = diskControlExt{diskControl: *at[diskControl](data)}
	case envSetDiskControlExt:
		c.drive.diskControlExt = *at[diskControlExt](data)

	case envGetCoreOptionsVersion:
		*at[uint32](data) = 2
	case envGetVariable:
		c.options.answer(at[variable](data))
	case envSetVariables:
		c.options.declareV0(at[variable](data))
	case envSetCoreOptions:
		c.options.declareV1(at[optionV1](data))
	case envSetCoreOptionsIntl: // English comes first
		c.options.declareV1(*at[*optionV1](data))
	case envSetCoreOptionsV2:
		c.options.declareV2(at[optionsV2](data))
	case envSetCoreOptionsV2Intl:
		c.options.declareV2(*at[*optionsV2](data))
	default:
		return false
	}
	return true
}

func (c *core) setFormat(format pixelFormat) bool {
	if format > formatRGB565 {
		return false
	}
	c.format, bridge.pixelShift = format, format.shift()
	return true
}
