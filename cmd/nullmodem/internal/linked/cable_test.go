package linked

import (
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/cableport"
	"github.com/nullmodem-net/nullmodem/emu/ngpc"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
	"github.com/nullmodem-net/nullmodem/link"
)

func TestACableTellsOfABadPeerAndPlaysOn(t *testing.T) {
	for want, message := range map[string][]byte{
		"ignores flow control": make([]byte, 1+link.MaxData),
		"unknown tag 0x07":     {7, 1},
		"the limit is":         make([]byte, 2+link.MaxData),
		"has not raised RTS":   {byte(link.TagRTS), 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			console, err := ngpc.New(ngpc.Config{Cartridge: testcarts.Exchange(testcarts.BIOS, 1)})
			if err != nil {
				t.Fatal(err)
			}
			near, far := net.Pipe()
			go func() { _, _ = io.Copy(io.Discard, far) }()
			go func() {
				stream := cableport.NewStream(far)
				for err := error(nil); err == nil; {
					err = stream.Send(message)
				}
			}()
			var told []string
			c := newCabled(console, near, func(text string) { told = append(told, text) }, func(err error) { told = append(told, err.Error()) })
			defer c.close()
			const frames = 400
			for range frames {
				synctest.Wait()
				if _, err := c.Step(nil, 0); err != nil {
					t.Fatal(err)
				}
			}
			ram, _ := c.RAM()
			o := testcarts.ReadExchange(ram)
			if len(told) != 1 || !strings.Contains(told[0], want) || o.Frames < frames-1 || o.Plugged != c.stall.warned {
				t.Errorf("told %q, want %q; the game got to %+v", told, want, o)
			}
		})
	}
}
