package paddles

// Sparks and sounds are in the state as a kind and an age, from which each
// frame of them is worked out. So a rollback takes back what never happened.
const (
	maxBursts  = 8
	maxVoices  = 6
	maxShake   = 16
	freezeTime = 5
	// effectTime is when every burst and sound is over.
	effectTime = 100
)

type burstKind int

const (
	noBurst burstKind = iota
	wallBurst
	hitBurst
	smashBurst
	goalBurst
	firework
)

type burst struct {
	kind  burstKind
	age   int
	at    point // in pixels
	owner side
}

type soundKind int

const (
	noSound soundKind = iota
	tickSound
	serveSound
	hitSound
	wallSound
	swingSound
	dashSound
	smashSound
	prizeSound
	shieldSound
	goalSound
	outSound
	winSound
)

type voice struct {
	kind  soundKind
	age   int
	pitch int // in semitones above the sound's own
	x     int // in pixels from the middle
}

const maxPitch = 24

// rallyPitch climbs a pentatonic scale as a rally goes on.
func rallyPitch(rally int) int {
	note := rally / 2
	return min(note/5*12+[...]int{0, 2, 4, 7, 9}[note%5], maxPitch)
}

func (g *game) ageEffects() {
	g.shake = max(g.shake-1, 0)
	for i := range g.bursts {
		if b := &g.bursts[i]; b.kind != noBurst && b.age < effectTime {
			b.age++
		} else {
			*b = burst{}
		}
	}
	for i := range g.voices {
		if v := &g.voices[i]; v.kind != noSound && v.age < effectTime {
			v.age++
		} else {
			*v = voice{}
		}
	}
}

// burst starts a shower of sparks in place of the oldest.
func (g *game) burst(kind burstKind, at point, owner side) {
	copy(g.bursts[1:], g.bursts[:])
	g.bursts[0] = burst{kind: kind, at: at.pixel(), owner: owner}
}

// sound starts a sound in place of the oldest.
func (g *game) sound(kind soundKind, pitch, x int) {
	copy(g.voices[1:], g.voices[:])
	g.voices[0] = voice{kind: kind, pitch: pitch, x: x / px}
}
