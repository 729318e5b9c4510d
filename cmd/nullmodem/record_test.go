package main

import (
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/recording"
)

func TestARecordingKnowsItsConsolesFrameRate(t *testing.T) {
	enterFolderOfInputs(t)
	got, err := recording.Summarize("a.nmrec")
	if err != nil || got.FrameRate < 59.9 || got.FrameRate >= 60 || got.Length.Milliseconds() != 83 {
		t.Errorf("five frames of a Neo Geo Pocket at %v Hz take %v (%v)", got.FrameRate, got.Length, err)
	}
}
