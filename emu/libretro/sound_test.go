package libretro

import (
	"slices"
	"testing"
)

func TestAVeryHighRateIsAveragedAcrossFrames(t *testing.T) {
	thinner := thinnerFor(192_000)
	got := slices.Concat(thinner.thin([]int16{10, -4, 20, -4, 30, -4}), thinner.thin([]int16{40, -4, 1, 1}))
	if !slices.Equal(got, []int16{25, -4}) || thinnerFor(96_000).by != 1 {
		t.Errorf("got %v", got)
	}
}
