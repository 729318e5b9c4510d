package gameplay

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/lockstep"
	"github.com/nullmodem-net/nullmodem/wire"
)

// spelled is a stream whose inputs are letters: the buttons, and a ! for a change of pak.
type spelled struct {
	strings.Builder
	full bool
}

func (s *spelled) Put(_ int, data []byte) (bool, error) {
	if !s.full {
		s.WriteByte(max(data[3], '.'))
		s.WriteString(strings.Repeat("!", int(data[4])))
	}
	return !s.full, nil
}

func TestPad(t *testing.T) {
	// Each key has a delay. A key of _ is lost, and a capital one changes the pak.
	for _, test := range []struct{ name, keys, delays, want string }{
		{"a steady delay", "abc", "222", "..abc"},
		{"a growing delay holds the last key", "abc", "113", ".abbbc"},
		{"a shrinking delay leaves out no press", "abccd", "32222", "...abcd"},
		{"a lost key is held", "a_c", "111", ".aac"},
		{"a change of pak is neither repeated nor left out", "aA_aAa", "222211", "..aa!aaa!a"},
	} {
		var s spelled
		var p pad
		for count, key := range []byte(test.keys) {
			in := input{0: byte(count), 3: key | 0x20} // the stick never rests
			if key < 'a' {
				in[4] = 1
			}
			if key != '_' {
				p.key(&s, count, in, int(test.delays[count]-'0'))
			}
		}
		if s.String() != test.want {
			t.Errorf("%s: the stream is %s, want %s", test.name, s.String(), test.want)
		}
	}
}

func TestPadKeepsItsKeyWhileTheStreamIsFull(t *testing.T) {
	s, p := spelled{full: true}, pad{}
	p.key(&s, 0, input{3: 'a'}, 1)
	s.full = false
	if p.fill(&s, 2); s.String() != "aa" {
		t.Errorf("the stream is %s, want aa", s.String())
	}
}

func TestDelayFollowsThePollRate(t *testing.T) {
	for polls, want := range map[int]int{0: 6, 200: 2, 300: 3, 599: 6, 600: 6, 601: 6, 1200: 12, 60000: 24} {
		var p pace
		p.sync(600, 100)
		if p.sync(1200, 100+polls); p.polls(6) != want {
			t.Errorf("at %d polls in 600 frames, 6 frames are %d polls, want %d", polls, p.polls(6), want)
		}
	}
}

func TestDelayGrowsAsSoonAsAGamePollsFaster(t *testing.T) {
	p, now, count := pace{perFrame: 1.0 / 3}, time.Unix(0, 0), 0
	for _, stage := range []struct{ framesApart, want int }{{3, 2}, {2, 6}} {
		for range 2 * pollsTimed {
			now, count = now.Add(time.Duration(stage.framesApart)*frame), count+1
			p.poll(now, count)
		}
		if p.polls(6) != stage.want {
			t.Errorf("with polls %d frames apart, 6 frames are %d polls, want %d", stage.framesApart, p.polls(6), stage.want)
		}
	}
}

func TestTheGraceForAFirstPollCountsFromTheOthers(t *testing.T) {
	registered := time.Now()
	m := &Match{began: registered, seats: []lockstep.Seat{{Next: stepOf(0)}, {Next: stepOf(0)}}}
	c := &core{seat: 1, id: 1}
	keeps := func(after time.Duration) bool {
		c.fedAt = registered.Add(after) // no idle input is due, so no streams are needed
		return m.watchCore(nil, c, c.fedAt)
	}
	if !keeps(2 * StartGrace) {
		t.Error("a core that nobody waits for lost its seat")
	}
	m.seats[0].Next++
	if !keeps(2*StartGrace) || !keeps(3*StartGrace) {
		t.Error("a core lost its seat within the grace after another's first poll")
	}
	if keeps(3*StartGrace + time.Second) {
		t.Error("a core kept the others waiting for longer than the grace")
	}
}

func TestFilesComeWholeAndWithinLimits(t *testing.T) {
	f, data := files{}, bytes.Repeat([]byte("save"), pieceSize/2+1)
	hear := func(name string, offset int) { f.hear(wire.NewReader(piece(name, data, offset)[1:])) }
	for _, offset := range []int{pieceSize, 0, 2 * pieceSize, pieceSize, pieceSize} {
		hear("a", offset)
		if _, whole := f.whole("a"); whole {
			t.Fatalf("the file is whole after the piece at %d", offset)
		}
	}
	hear("a", 2*pieceSize)
	if got, _ := f.whole("a"); !bytes.Equal(got, data) {
		t.Error("the file came out different")
	}
	if !f.fits("a", MaxShared) || f.fits("b", MaxShared) {
		t.Error("the limit on all files must count each but the one that is replaced")
	}
	data = nil
	for i := range maxFiles + 1 {
		hear(fmt.Sprint(i), 0)
	}
	if len(f) != maxFiles {
		t.Errorf("%d files are held, want %d", len(f), maxFiles)
	}
}

func TestPaksThatACoreUnplugsAreNotRegistered(t *testing.T) {
	for _, test := range []struct{ seat, sent, want byte }{
		{0, 2, 2}, {1, 2, 1}, // memory
		{0, 4, 1}, {1, 4, 1}, // transfer
		{1, 5, 5}, {1, 0, 0}, // raw, and gopher64's
	} {
		c, err := readCommand(bufio.NewReader(bytes.NewReader([]byte{register, test.seat, test.sent, 0, 0, 0, 0, 1})), false)
		if got := c.registration.plugin(); err != nil || got != test.want {
			t.Errorf("%+v gave the plugin %d, %v", test, got, err)
		}
	}
}

func TestHugeStoresAreRefusedUnread(t *testing.T) {
	for _, text := range []string{"\x01eep\x00\xff\xff\xff\xff", "\x40\x01\x00\x00\x01"} {
		if c, err := readCommand(bufio.NewReader(strings.NewReader(text)), true); !errors.Is(err, errTooLarge) || c.data != nil {
			t.Errorf("%q gave %d bytes and %v", text, len(c.data), err)
		}
	}
}

func FuzzReadCommand(f *testing.F) {
	for _, text := range []string{"\x01eep\x00\x00\x00\x00\x01x", "\x05\x01\x02\x00abcd", "\x03" + strings.Repeat("s", 24), "\x08a\x00", "\xbf"} {
		f.Add([]byte(text), true)
		f.Add([]byte(text), false)
	}
	f.Fuzz(func(t *testing.T, data []byte, mayStore bool) {
		c, err := readCommand(bufio.NewReader(bytes.NewReader(data)), mayStore)
		if err == nil && (len(c.data) >= len(data) || c.kind == storeSave && !mayStore || c.seat > 0 && c.registration.plugin() == memoryPak) {
			t.Errorf("%q was read as %+v", data, c)
		}
	})
}

func FuzzParsePacket(f *testing.F) {
	for _, kind := range []byte{keyPacket, requestPacket, syncPacket} {
		f.Add(append([]byte{kind}, make([]byte, syncSize)...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, ok := parsePacket(data); ok && (p.seat >= Seats || p.count < 0 || p.count >= maxCount) {
			t.Errorf("%x was read as %+v", data, p)
		}
	})
}

func FuzzPieces(f *testing.F) {
	data := make([]byte, pieceSize+1)
	f.Add(piece("a", data, 0)[1:], piece("a", data, pieceSize)[1:])
	f.Fuzz(func(t *testing.T, first, second []byte) {
		heard := files{}
		heard.hear(wire.NewReader(first))
		heard.hear(wire.NewReader(second))
		for name, file := range heard {
			if len(file.data) > min(file.size, 2*pieceSize) || file.size > MaxFile {
				t.Errorf("%q has %d of %d bytes", name, len(file.data), file.size)
			}
		}
	})
}

func TestPlayerOneCannotHoldBackItsSavesForEver(t *testing.T) {
	var m Match
	registered := time.Now()
	for name, c := range map[string]*core{"silent": {}, "mupen64plus": {stored: true}, "gopher64": {asked: true}} {
		c.id, c.fedAt = 1, registered
		if !m.watchCore(nil, c, registered.Add(StartGrace)) || m.watchCore(nil, c, registered.Add(StartGrace+time.Second)) {
			t.Errorf("%s: its seat was not lost at the end of the grace", name)
		}
	}
	if !m.watchCore(nil, &core{id: 1, fedAt: registered, asked: true, stored: true}, registered.Add(time.Hour)) {
		t.Error("a game that has started, and does not poll, lost its seat")
	}
}

func TestPlayerOneLosesItsSeatOnlyForAFileThatIsStillAwaited(t *testing.T) {
	registered := time.Now()
	m := Match{files: files{"sent": {}}, wanted: map[string]time.Time{"sent": registered}}
	keeps := func(after time.Duration) bool {
		return m.watchCore(nil, &core{id: 1, fedAt: registered, asked: true, stored: true}, registered.Add(after))
	}
	if !keeps(time.Hour) {
		t.Error("it lost its seat though every file had come")
	}
	m.wanted["unsent"] = registered
	if !keeps(StartGrace) || keeps(StartGrace+time.Second) {
		t.Error("its seat was not lost at the end of the grace")
	}
}

func TestCoresAreSentOnlyPluginsThatTheyKnow(t *testing.T) {
	for given, want := range map[byte]byte{0: 0, rawPak: rawPak, 6: noPak, 255: noPak} {
		m := Match{registered: Seats, registrations: [Seats]registration{{4: given}}}
		seats, _ := m.fetch(command{kind: getRegistrations}, new(core))
		packet := appendInput(beginInputs(nil, 0, 0), 0, input{4: given})
		if seats[4] != want || packet[len(packet)-1] != want {
			t.Errorf("the plugin %d was sent in %x and %x", given, seats, packet)
		}
	}
}
