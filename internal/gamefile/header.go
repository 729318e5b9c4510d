package gamefile

import (
	"bytes"
	"slices"
)

const (
	// maxConverted is the size of the largest cartridge that has a header or a byte order: a Nintendo 64's.
	maxConverted = 64 << 20
	// copierHeader is the size of what a copier put before a dump. No emulator needs it.
	copierHeader = 512
)

// headers are those that tell an emulator what is in a cartridge.
var headers = []struct {
	console string
	at      int
	magic   string
	size    int
}{
	{NES, 0, "NES\x1a", 16},
	{NES, 0, "FDS\x1a", 16},
	{Lynx, 0, "LYNX\x00", 64},
	{Atari7800, 1, "ATARI7800", 128},
}

func hasAt(data []byte, at int, magic string) bool {
	return at <= len(data) && bytes.HasPrefix(data[at:], []byte(magic))
}

// headerSize returns the size of the header that data begins with, or 0.
func headerSize(data []byte) int {
	for _, h := range headers {
		if hasAt(data, h.at, h.magic) && len(data) >= h.size {
			return h.size
		}
	}
	return 0
}

// splitDump returns a dump's header, if emulators read it, and the cartridge's own bytes
// in their usual order. It does not change data.
func splitDump(ext string, data []byte) (header, body []byte) {
	if size := headerSize(data); size > 0 {
		return data[:size], data[size:]
	}
	fromCopier := len(data) > copierHeader && len(data)%0x2000 == copierHeader
	switch console := cartridgeConsoles[ext]; {
	case console == N64:
		return nil, bigEndian(data)
	case !fromCopier:
	case console == SNES, console == PCEngine, console == SuperGrafx, console == MasterSystem, console == GameGear:
		return nil, data[copierHeader:]
	case (console == MegaDrive || console == Sega32X || ambiguous[ext]) && !isMegaDrive(data):
		if body = data[copierHeader:]; !isMegaDrive(body) {
			body = deinterleave(body)
		}
		if isMegaDrive(body) || ext == "smd" {
			return nil, body
		}
	}
	return nil, data
}

func isMegaDrive(data []byte) bool { return hasAt(data, 0x100, "SEGA") || hasAt(data, 0x100, " SEGA") }

// deinterleave undoes the Super Magic Drive's format: each 16 KiB has its odd bytes, and then its even ones.
func deinterleave(data []byte) []byte {
	const block, half = 0x4000, 0x2000
	plain := bytes.Clone(data)
	for start := 0; start+block <= len(data); start += block {
		for i := range half {
			plain[start+2*i], plain[start+2*i+1] = data[start+half+i], data[start+i]
		}
	}
	return plain
}

// bigEndian puts a Nintendo 64 dump in the order of a .z64, which begins 80 37 12 40.
func bigEndian(data []byte) []byte {
	for word, magic := range map[int]string{2: "\x37\x80\x40\x12", 4: "\x40\x12\x37\x80"} {
		if hasAt(data, 0, magic) {
			data = bytes.Clone(data)
			for chunk := range slices.Chunk(data, word) {
				slices.Reverse(chunk)
			}
			break
		}
	}
	return data
}

// cartridgeConsole tells the console of a game whose extension does not, or returns "".
func cartridgeConsole(data []byte) string {
	for _, h := range headers {
		if hasAt(data, h.at, h.magic) {
			return h.console
		}
	}
	// A Mega CD's disc has a Mega Drive's header after its own.
	if console := consoleOfSectors(data[:min(len(data), 0x100)]); console != "" {
		return console
	}
	switch {
	case hasAt(data, 0x100, "SEGA 32X"):
		return Sega32X
	case isMegaDrive(data):
		return MegaDrive
	}
	return ""
}
