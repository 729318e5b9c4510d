package netpacket

import (
	"time"

	"github.com/nullmodem-net/nullmodem/emu"
)

// callIfDue has a client call the host, unless the last call goes on or rules that out.
func (l *Link) callIfDue(now time.Duration) {
	if l.host == "" || l.hosts() || now < l.callAt || len(l.calls) > 0 && l.calls[0].cause != Left && l.calls[0].cause != Silent {
		return
	}
	// A later call has a greater number, also after a restart.
	c := newCall(now, header{game: l.config.Game, call: uint64(time.Now().UnixMicro())}, l.host)
	c.out.add(now, emu.NetEvent{Kind: emu.NetConnected, Data: []byte(l.config.Protocol)}, 0)
	l.calls = []*call{c}
}

// hearHost takes in a message, and reports whether the host may send it.
func (l *Link) hearHost(c *call, e emu.NetEvent) bool {
	switch {
	case !c.linked && e.Kind == emu.NetUnsequenced: // it has overtaken the start
	case e.Client == c.client || e.Client > maxClient:
		return false
	case !c.linked && e.Kind == emu.NetStart:
		c.linked, c.client = true, e.Client
		l.start(c.client)
		l.tell(c)
	case c.linked && e.Kind.IsPacket():
		l.deliverPacket(c, e)
	default:
		return false
	}
	return true
}
