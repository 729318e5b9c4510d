package sound

const (
	toneChannels = 3
	noiseChannel = 3
	channels     = 4

	maxPeriod = 0x3FF
	silent    = 15 // attenuation
)

// t6w28 is the tone generator's registers. The chip is two SN76489s that share
// their oscillators: each side has its own port and volumes, the left sets the
// tones, and the right sets the noise.
type t6w28 struct {
	selected    [2]byte // each port's last byte with bit 7 set
	attenuation [2][channels]byte
	// period counts 32 cycles for each half of a wave. The noise's is the
	// right port's third tone register.
	period [channels]uint16
	noise  byte // bit 2 for white noise, and the rate in bits 0 and 1
}

func (t *t6w28) reset() {
	quiet := [channels]byte{silent, silent, silent, silent}
	*t = t6w28{attenuation: [2][channels]byte{quiet, quiet}}
}

// write reports whether v restarts the noise.
func (t *t6w28) write(side int, v byte) bool {
	if v&0x80 != 0 {
		t.selected[side] = v
	}
	switch channel := t.selected[side] >> 5 & 3; {
	case t.selected[side]&0x10 != 0:
		t.attenuation[side][channel] = v & 15
	case side == left && channel < toneChannels:
		t.setPeriod(channel, v)
	case side == right && channel == toneChannels-1:
		t.setPeriod(noiseChannel, v)
	case side == right && channel == noiseChannel:
		t.noise = v & 7
		return true
	}
	return false
}

func (t *t6w28) setPeriod(channel, v byte) {
	if p := &t.period[channel]; v&0x80 != 0 {
		*p = *p&^15 | uint16(v&15)
	} else {
		*p = *p&15 | uint16(v&0x3F)<<4
	}
}

const cyclesPerCount = 32

// stepCycles is the time between a tone's edges, or the noise's shifts.
func (t *t6w28) stepCycles(channel int) int {
	counts := max(int(t.period[channel]), 1)
	if channel == noiseChannel {
		if rate := t.noise & 3; rate < 3 {
			counts = 16 << rate
		}
		counts *= 2
	}
	return counts * cyclesPerCount
}
