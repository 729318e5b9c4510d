package saves

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/retroarch"
	_ "github.com/nullmodem-net/nullmodem/internal/testkit/testuser"
)

func compressed(text string) string {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	w.Close()
	header := binary.LittleEndian.AppendUint64([]byte("#RZIPv\x01#\x00\x00\x02\x00"), uint64(len(text)))
	return string(binary.LittleEndian.AppendUint32(header, uint32(packed.Len()))) + packed.String()
}

func TestRetroArchsSaveIsReadWithItsClockAndNeverWritten(t *testing.T) {
	memory := strings.Repeat("m", 512)
	for _, c := range []struct{ battery, clock, want string }{
		{memory, "clock", memory + "clock"},
		{compressed(memory), compressed("clock"), memory + "clock"},
		{memory + "its own", "clock", memory + "its own"},
	} {
		p := newPlayer(t)
		t.Setenv(retroarch.Variable, p.path("ra"))
		p.write("ra/info/mesen_libretro.info", "corename = Mesen\nsupported_extensions = nes")
		p.write("Pong.sav", "older")
		p.write("ra/saves/Mesen/Pong.srm", c.battery)
		p.write("ra/saves/Mesen/Pong.rtc", c.clock)
		p.write("ra/saves/Pong.srm", "")
		slot := p.Own(p.game)
		if save, err := slot.Load(); string(save.Battery) != c.want || err != nil {
			t.Errorf("read %q, %v", save.Battery, err)
		}
		slot.Put([]byte("played on"))
		_, err := slot.End()
		p.check(err)
		p.want("saves/*.srm", "played on")
		p.want("ra/saves/Mesen/*", c.clock, c.battery)

		p.check(p.Adopt(p.game, p.path("ra/saves/Mesen/Pong.srm")))
		p.want("saves/*.srm", c.want)
	}
}

func TestADamagedCompressedSaveIsRefusedByItsName(t *testing.T) {
	p := newPlayer(t)
	p.write("Pong.srm", compressed("save")[:25])
	_, err := p.Own(p.game).Load()
	for _, err := range []error{err, p.Adopt(p.game, p.path("Pong.srm"))} {
		if err == nil || !strings.Contains(err.Error(), "Pong.srm: RetroArch compressed it, and it is damaged") {
			t.Errorf("got %v", err)
		}
	}
}
