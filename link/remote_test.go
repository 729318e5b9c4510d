package link

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func messages(r *Remote) (all [][]byte) {
	for m, ok := r.Next(nil); ok; m, ok = r.Next(nil) {
		all = append(all, m)
	}
	return all
}

func said(r *Remote) string { return fmt.Sprintf("%x", messages(r)) }

func remote() (*Port, *Remote) {
	p := open(new(Port))
	return p, NewRemote(p)
}

func TestRTSEdgesAreSignalledToThePeer(t *testing.T) {
	p, r := remote()
	equal(t, "at first", said(r), "[]")
	p.Write(RegRTS, 0)
	equal(t, "ready", said(r), "[0101]")
	p.Write(RegRTS, 1)
	equal(t, "not ready", said(r), "[0100]")
	for range 1000 {
		p.Write(RegRTS, 0)
		p.Write(RegRTS, 1)
	}
	equal(t, "many pulses", said(r), "[0101 0100]")
	p.Write(RegRTS, 0)
	equal(t, "plugged in when already ready", said(NewRemote(p)), "[0101]")
}

func TestWithoutRTSMessagesTheTransmitterNeverDrains(t *testing.T) {
	p, r := remote()
	for range 10 * FIFOSize {
		p.Send('x')
		p.Advance(byteTime)
	}
	equal(t, "messages", said(r), "[]")
	equal(t, "sending", p.Sending(), FIFOSize)
	equal(t, "receive", r.Receive([]byte{1, 1}), nil)
	p.Advance(2 * byteTime)
	equal(t, "messages", said(r), "[007878]")
}

func TestAPulseWhoseEdgesArriveTogetherLetsBytesOut(t *testing.T) {
	p, r := remote()
	send(p, strings.Repeat("x", FIFOSize))
	equal(t, "receive", errors.Join(r.Receive([]byte{1, 1}), r.Receive([]byte{1, 0})), nil)
	p.Advance(1000 * byteTime)
	equal(t, "still held back", p.Sending(), FIFOSize-graceCycles/byteTime)
}

func TestBytesInFlightWaitUntilTheGameIsReady(t *testing.T) {
	p, r := remote()
	equal(t, "receive", r.Receive([]byte("\x00late")), nil)
	equal(t, "interrupts", p.Advance(10*byteTime), 0)
	p.Write(RegRTS, 0)
	p.Advance(2 * byteTime)
	equal(t, "at the baud rate", drain(p), "la")
	r.Close()
	equal(t, "status", p.Read(RegStatus), 0x07)
	p.Advance(2 * byteTime)
	equal(t, "after the peer has gone", drain(p), "te")
}

func TestAFloodUnplugsTheCable(t *testing.T) {
	p, r := remote()
	var err error
	sent := 0
	for ; err == nil && sent <= MaxBacklog; sent += 1024 {
		err = r.Receive(make([]byte, 1+1024))
	}
	equal(t, "bytes offered", sent, MaxBacklog+1024)
	equal(t, "a flood", errors.Is(err, ErrFlood), true)
	equal(t, "plugged", p.Plugged(), false)
	equal(t, "later messages", r.Receive([]byte{1, 1}), nil)
}

func TestAStalledNetworkHoldsTheTransmitterBack(t *testing.T) {
	p, r := remote()
	equal(t, "receive", r.Receive([]byte{1, 1}), nil)
	accepted := 0
	for range 2 * MaxData {
		if p.Send(0) {
			accepted++
		}
		p.Advance(byteTime)
	}
	equal(t, "accepted", accepted, MaxData+FIFOSize)
	equal(t, "message size", len(messages(r)[0]), 1+MaxData)
	p.Advance(FIFOSize * byteTime)
	equal(t, "message size", len(messages(r)[0]), 1+FIFOSize)
}

func TestBadMessagesNameTheirFault(t *testing.T) {
	for message, fault := range map[string]string{
		"":                              "empty",
		"\x7Fhi":                        "unknown tag 0x7F",
		"\x01":                          "one byte",
		"\x01\x02":                      "one byte",
		"\x01\x01\x01":                  "one byte",
		string(make([]byte, MaxData+2)): "limit is 16383",
	} {
		p, r := remote()
		err := r.Receive([]byte(message))
		if !errors.Is(err, ErrMessage) || !strings.Contains(err.Error(), fault) || p.Plugged() {
			t.Errorf("%.8q: got %v, plugged %v; want %q, unplugged", message, err, p.Plugged(), fault)
		}
	}
}

// game is a cartridge with its own handlers: they move bytes through SC0BUF and
// a ring, which the main loop empties once a frame.
type game struct {
	port          *Port
	out, ring, in []byte
	busy          bool
	// open is for how many of a frame's slices RTS is ready; with 0 it pulses.
	open int
}

const slicesPerFrame = 100

func (g *game) slice(t *testing.T, n int) {
	requested := g.port.Advance(1024)
	if requested&Received != 0 {
		g.ring = append(g.ring, g.port.Read(RegData))
		if len(g.ring) > FIFOSize {
			t.Fatal("the game's ring overflowed")
		}
	}
	g.busy = g.busy && requested&Sent == 0
	if !g.busy && len(g.out) > 0 {
		g.port.Write(RegData, g.out[0])
		g.out, g.busy = g.out[1:], true
	}
	if n == 0 {
		g.in, g.ring = append(g.in, g.ring...), g.ring[:0]
		g.port.Write(RegRTS, 0)
	}
	if n == g.open {
		g.port.Write(RegRTS, 1)
	}
}

func TestOwnHandlersPassEveryByteInOrder(t *testing.T) {
	const size, local = 10_000, -1
	var streams [2][size]byte
	for i := range streams {
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(streams[i][:])
	}
	for _, delay := range []int{local, 0, 8} {
		for _, slices := range []int{0, 30, slicesPerFrame} {
			t.Run(fmt.Sprintf("delay %d, ready for %d%%", delay, slices), func(t *testing.T) {
				a, b := pair()
				games := [2]game{{port: a, out: streams[0][:], open: slices}, {port: b, out: streams[1][:], open: 90}}
				var ends []*Remote
				if delay != local {
					ends = []*Remote{NewRemote(a), NewRemote(b)}
				}
				var network [2][][][]byte // by sender and frame
				for frame := 0; frame <= size+100 && len(games[0].in)+len(games[1].in) < 2*size; frame++ {
					for n := range slicesPerFrame {
						games[0].slice(t, n)
						games[1].slice(t, n)
					}
					for i, end := range ends {
						network[i] = append(network[i], messages(end))
						equal(t, "the backlog is small", end.waiting < 4*pauseBacklog, true)
						if frame >= delay {
							for _, m := range network[i][frame-delay] {
								equal(t, "receive", ends[1-i].Receive(m), nil)
							}
						}
					}
				}
				equal(t, "first to second", bytes.Equal(games[1].in, streams[0][:]), true)
				equal(t, "second to first", bytes.Equal(games[0].in, streams[1][:]), true)
			})
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"", "\x00", "\x00abc", "\x01\x01", "\x01\x00", "\x01", "\x02"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		m, err := Parse(b)
		if err == nil {
			equal(t, "written back", string(m.Append(nil)), string(b))
		}
		p, r := remote()
		equal(t, "accepted", r.Receive(b) == nil, err == nil)
		equal(t, "plugged", p.Plugged(), err == nil)
	})
}
