package guests

import (
	"encoding/binary"
	"math"
	"slices"
)

const (
	// maxRate bounds a guest's sound at 1.6 Mbit/s. Some cores give several times as much.
	maxRate = 50_000
	// maxSound is the seconds of sound that may wait for a guest. Older sound is dropped.
	maxSound = 0.1
)

// halver halves a rate until it is at most maxRate, by averaging stereo samples.
type halver struct {
	group int // how many samples make one
	count int
	sum   [2]int
	out   []int16
}

func newHalver(rate float64) (halver, float64) {
	group := 1
	for rate > maxRate && group < 1<<10 {
		rate, group = rate/2, group*2
	}
	return halver{group: group}, rate
}

// convert returns samples that are valid until the next call.
func (h *halver) convert(in []int16) []int16 {
	if h.group <= 1 {
		return in
	}
	h.out = h.out[:0]
	for ; len(in) >= 2; in = in[2:] {
		h.sum, h.count = [2]int{h.sum[0] + int(in[0]), h.sum[1] + int(in[1])}, h.count+1
		if h.count == h.group {
			h.out = append(h.out, int16(h.sum[0]/h.group), int16(h.sum[1]/h.group))
			h.sum, h.count = [2]int{}, 0
		}
	}
	return h.out
}

func keepLatest(samples []int16, rate float64) []int16 {
	return slices.Delete(samples, 0, max(len(samples)-2*int(maxSound*rate), 0))
}

// appendSound sends one channel only if the two are the same, as on most older consoles.
func appendSound(message []byte, stereo []int16, rate float64) []byte {
	channels := 1
	for i := 0; i+1 < len(stereo) && channels == 1; i += 2 {
		if stereo[i] != stereo[i+1] {
			channels = 2
		}
	}
	message = binary.LittleEndian.AppendUint32(message, math.Float32bits(float32(rate)))
	message = binary.LittleEndian.AppendUint16(message, uint16(channels))
	message = binary.LittleEndian.AppendUint16(message, uint16(len(stereo)/2))
	for i := 0; i+1 < len(stereo); i += 2 {
		for _, sample := range stereo[i : i+channels] {
			message = binary.LittleEndian.AppendUint16(message, uint16(sample))
		}
	}
	return message
}
