package measure

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/bits"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// A player presses or releases a button every so many frames, evenly spread.
const (
	shortestHold = 5
	longestHold  = 15
	meanHold     = (shortestHold + longestHold) / 2 * frameTime
)

// fingers are flipped in turn. A pad then repeats only after twelve presses, so a
// stale guess at it is never right by luck, which would pass for an arrival.
var fingers = []struct {
	name   string
	button emu.Buttons
}{{"b", emu.B}, {"y", emu.Y}, {"a", emu.A}, {"x", emu.X}, {"l", emu.L}, {"r", emu.R}}

// holds gives a player's pads without end, and for how many frames each is held.
func holds(player int) iter.Seq2[emu.Buttons, int] {
	return func(yield func(emu.Buttons, int) bool) {
		random := rand.New(rand.NewPCG(uint64(player), 0))
		var pad emu.Buttons
		for i := 0; yield(pad, shortestHold+random.IntN(longestHold-shortestHold+1)); i++ {
			pad ^= fingers[i%len(fingers)].button
		}
	}
}

// script returns the start of a player's holds, as --inputs takes them.
func script(player int, length time.Duration) string {
	var text strings.Builder
	frame := 0
	for pad, frames := range holds(player) {
		for _, finger := range fingers {
			if pad&finger.button != 0 {
				fmt.Fprintln(&text, frame, frame+frames-1, finger.name)
			}
		}
		if frame += frames; frame > int(length/frameTime) {
			break
		}
	}
	return text.String()
}

// remotePad is where RetroArch listens for its first network gamepad.
var remotePad = &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 55400}

// remoteMessage is RetroArch's struct remote_message, which sets one button.
type remoteMessage struct {
	Port, Device, Index, ID int32
	State, _                uint16
}

// hand works a host's network gamepad.
type hand struct{ conn *net.UDPConn }

func newHand(b testing.TB, host *testnet.Host) *hand {
	h := &hand{}
	var err error
	host.Do(func() { h.conn, err = net.ListenUDP("udp4", &net.UDPAddr{IP: remotePad.IP}) })
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { h.conn.Close() })
	return h
}

// startHand plays a player's holds in real time.
func startHand(b testing.TB, host *testnet.Host, player int) {
	h := newHand(b, host)
	var group sync.WaitGroup
	b.Cleanup(group.Wait)
	ctx := b.Context()
	group.Go(func() {
		due, last := time.Now(), emu.Buttons(0)
		for pad, frames := range holds(player) {
			if flipped := pad ^ last; flipped != 0 {
				h.flip(pad, flipped)
			}
			// A finger does not keep in step with the frames.
			due, last = due.Add(time.Duration(frames)*frameTime), pad
			select {
			case <-time.After(time.Until(due) + rand.N(frameTime)):
			case <-ctx.Done():
				return
			}
		}
	})
}

func (h *hand) flip(pad, button emu.Buttons) {
	const joypad = 1
	message, _ := binary.Append(nil, binary.NativeEndian, remoteMessage{ // its size is fixed
		Device: joypad, ID: int32(bits.TrailingZeros16(uint16(button))), State: uint16(pad & button),
	})
	_, _ = h.conn.WriteToUDP(message, remotePad) // a press that is lost is missed when the match is judged
}
