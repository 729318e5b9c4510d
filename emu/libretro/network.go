package libretro

import (
	"bytes"

	"github.com/nullmodem-net/nullmodem/emu"
	"github.com/nullmodem-net/nullmodem/wire"
)

// This file is the parent's side of a core's link. See netpacket.go.

var _ emu.Networked = (*Console)(nil)

// Protocol is the version that the core gives its netpacket interface, or else its own.
func (c *Console) Protocol() string { return c.loaded.Protocol }

// Plug is as in [emu.Networked].
func (c *Console) Plug(network emu.Network) {
	p := c.child
	if p.dead != nil || c.Protocol() == "" {
		return
	}
	p.network = network
	p.watchdog.Go(func() { // the shared memory outlasts this group
		for {
			select {
			case <-network.Ready():
				p.mem.netNews.Store(1)
			case <-p.stop:
				return
			}
		}
	})
}

// awaitOutcome reads the outcome of a call, and answers what the child asks before that.
func (p *process) awaitOutcome() error {
	for {
		if _, err := p.fromChild.Read(p.signal[:]); err != nil || p.signal[0] != asks {
			return err
		}
		p.mem.bulkSize = uint32(len(p.exchange(p.mem.bulk[:min(p.mem.bulkSize, emu.MaxState)])))
		if _, err := p.toChild.Write(p.signal[:]); err != nil {
			return err
		}
	}
}

// exchange sends the events in the bulk, and puts those that have arrived in their place.
func (p *process) exchange(bulk []byte) []byte {
	if p.network == nil {
		return nil
	}
	if events := parseEvents(bulk); len(events) > 0 {
		p.network.Send(events)
	}
	var news []byte
	if p.mem.wantsNews {
		p.mem.netNews.Store(0)
		for _, e := range p.network.Receive() {
			news = appendEvent(news, e)
		}
	}
	return p.mem.bulk[:copy(p.mem.bulk[:], news)]
}

func appendEvent(buf []byte, e emu.NetEvent) []byte {
	w := wire.Writer(buf)
	w.Count(int(e.Kind))
	w.Count(int(e.Client))
	w.Bytes(e.Data)
	return w
}

// parseEvents returns copies of the events up to the first that is malformed, as a core may
// have made one by scribbling.
func parseEvents(data []byte) (events []emu.NetEvent) {
	for r := wire.NewReader(bytes.Clone(data)); r.More(); {
		e := emu.NetEvent{Kind: emu.NetKind(r.Count(int(emu.NetNotice))), Client: uint16(r.Count(emu.Broadcast)), Data: r.Bytes(emu.MaxPacket)}
		if r.Err() != nil {
			break
		}
		events = append(events, e)
	}
	return events
}
