package play

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/linked"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play/internal/saves"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
)

// RecordingsDir is where a node's matches are recorded.
func RecordingsDir(dir string) string { return filepath.Join(dir, "recordings") }

func header(setup Setup, on power) recording.Header {
	return recording.Header{
		Title: setup.Title, Hash: setup.Hash, GameHeader: setup.Header, Core: setup.Core, Options: setup.Options, Devices: setup.Devices,
		Cheats: setup.Cheats, Alone: on.alone, Seed: on.seed, Clock: on.clock, Players: make([]string, on.seats),
	}
}

func pairHeader(p *linked.Pair) recording.Header {
	first, second := p.Handhelds[0], p.Handhelds[1]
	h := header(describeConsole(&Game{Title: first.Title, Hash: first.Hash}, p, nil), power{seats: 2, clock: first.Clock})
	h.Second, h.SecondTitle = second.Hash, second.Title
	return h
}

// record has the match recorded: where the config says, or else under Dir.
func (m *match) record(header recording.Header) error {
	info := m.console.Info()
	header.Began, header.Version, header.FrameRate = time.Now(), info.Version, info.FrameRate
	path, flags := m.config.Record, os.O_TRUNC
	m.config.recorded++
	if path != "" && m.config.recorded > 1 {
		ext := filepath.Ext(path)
		path = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, ext), m.config.recorded, ext)
	}
	if err := recording.CheckReplaceable(path); err != nil {
		return err
	}
	if path == "" {
		dir := RecordingsDir(m.config.Dir)
		if err := errors.Join(os.MkdirAll(dir, 0o700), recording.Prune(dir, recording.MaxFolder)); err != nil {
			return fmt.Errorf("cannot record: %w", err)
		}
		name := header.Began.Format("2006-01-02_150405.000_") + saves.FileName(header.Title) + recording.Ext
		path, flags = filepath.Join(dir, name), os.O_EXCL
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flags, 0o644)
	if err != nil {
		return fmt.Errorf("cannot record: %w", err)
	}
	m.recorder, m.recordPath = recording.NewWriter(file, header), path
	return nil
}
