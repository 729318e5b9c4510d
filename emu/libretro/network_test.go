package libretro

import (
	"bytes"
	"slices"
	"testing"

	"github.com/nullmodem-net/nullmodem/emu"
)

func FuzzParseEvents(f *testing.F) {
	f.Add(appendEvent(appendEvent(nil, emu.NetEvent{Kind: emu.NetStart, Client: 1}), emu.NetEvent{Client: emu.Broadcast, Data: []byte("hello")}))
	f.Fuzz(func(t *testing.T, data []byte) {
		bulk := bytes.Clone(data)
		events := parseEvents(bulk)
		clear(bulk) // as the next exchange overwrites it
		var written []byte
		for _, e := range events {
			if e.Kind > emu.NetNotice || len(e.Data) > emu.MaxPacket {
				t.Fatalf("an event has the kind %d and %d bytes", e.Kind, len(e.Data))
			}
			written = appendEvent(written, e)
		}
		same := func(a, b emu.NetEvent) bool {
			return a.Kind == b.Kind && a.Client == b.Client && bytes.Equal(a.Data, b.Data)
		}
		if !slices.EqualFunc(parseEvents(written), parseEvents(data), same) {
			t.Errorf("%x is written again as %x", data, written)
		}
	})
}
