package saves

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/retroarch"
)

// This file reads the saves of other emulators. They are never written.

const (
	// retroArchExt is RetroArch's extension for a battery's memory, and commonExt that of most other emulators.
	retroArchExt, commonExt = ".srm", ".sav"
	// clockExt is that of the file in which RetroArch keeps a cartridge's clock.
	clockExt = ".rtc"
	// smallestChip divides the size of every battery memory. A file of another size ends with a clock.
	smallestChip = 128
)

// foreign lists the battery files that other emulators have for a game.
func (g Game) foreign() []string {
	exts := []string{g.Ext}
	if g.Ext == retroArchExt {
		exts = append(exts, commonExt)
	}
	return retroarch.Find().SavesOf(retroarch.Game{Path: g.Path, Title: g.Title, Ext: g.Kind}, exts...)
}

// orForeign returns a battery file if it exists, or else the newest of another emulator's.
func (g Game) orForeign(battery string) string {
	if exists(battery) {
		return battery
	}
	var newest time.Time
	for _, path := range g.foreign() {
		info, err := os.Stat(path)
		if err == nil && info.Size() > 0 && info.ModTime().After(newest) {
			battery, newest = path, info.ModTime()
		}
	}
	return battery
}

// readBattery reads a file that RetroArch may have compressed.
func readBattery(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > emu.MaxState {
		return nil, fmt.Errorf("the save %s is over the limit of %d MiB", path, emu.MaxState>>20)
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the save: %w", err)
	}
	battery, err := retroarch.Decompress(file, emu.MaxState)
	if err != nil {
		return nil, fmt.Errorf("cannot read the save %s: %w", path, err)
	}
	return battery, nil
}

// clockFile returns the clock's file beside a battery file, or "".
func clockFile(battery string) string {
	stem := strings.TrimSuffix(battery, filepath.Ext(battery))
	for _, path := range []string{stem + clockExt, stem + strings.ToUpper(clockExt)} {
		if path != battery && exists(path) {
			return path
		}
	}
	return ""
}

// withClock appends the cartridge's clock to the battery memory from a path, as a core takes the two.
func (g Game) withClock(path string, battery []byte) ([]byte, error) {
	file := clockFile(path)
	if file == "" || g.Ext != retroArchExt || len(battery)%smallestChip != 0 {
		return battery, nil
	}
	clock, err := readBattery(file)
	return append(battery, clock...), err
}
