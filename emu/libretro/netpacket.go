package libretro

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/nullmodem-net/nullmodem/emu"
)

// This file is libretro's netpacket interface, in the child process. The network is the
// parent's. It raises a flag in shared memory when it has news, and the child asks for that
// in the middle of a step: before the frame, and whenever the core polls. Packets go the
// other way at a flush hint, at a poll and after the frame.

const (
	envSetNetpacketInterface = 78

	// The two callbacks reach Go through the environment callback, as commandSeed does.
	commandSend = commandSeed + 1
	commandPoll = commandSeed + 2

	// The flags of a packet.
	sendReliable, sendUnsequenced, sendFlush = 1, 2, 4

	// maxUnsent is how many bytes of packets wait for a flush before they go without one.
	maxUnsent = 256 << 10
	maxNotice = 300
)

// netStubs holds the callbacks' addresses. The assembly files fill it in, in this order.
var netStubs struct{ send, poll uintptr }

// netBridge lets the poll callback return at once if there is nothing to do. gpSP calls it
// hundreds of times in a frame.
var netBridge netBridgeData

type netBridgeData struct {
	news *atomic.Uint32 // the parent's flag
	busy bool           // something waits in this process, to be sent or received
}

// netCallbacks is retro_netpacket_callback. Only the first two are sure to be set.
type netCallbacks struct {
	start, receive, stop, poll, connected, disconnected uintptr
	protocol                                            *byte
}

// sendArguments are those of retro_netpacket_send_t, each in a whole register.
type sendArguments struct{ flags, data, size, client uintptr }

// netCall is a call of one of the core's netCallbacks. The poll callback makes those that
// Go gives it, since they must run on the thread and stack that polled.
type netCall struct{ function, first, second, third uintptr }

// netpacket is the core's side of its link.
type netpacket struct {
	netCallbacks
	version string
	// ask hands the bulk to the parent, and waits for it to come back.
	ask func() error

	started  bool
	noise    uint64 // keeps linked consoles from drawing the same random numbers
	stepping bool   // the parent can be asked
	deciding bool   // the core is asked to admit a client, and its answer must go first
	unsent   []byte
	arrived  []emu.NetEvent
	lent     [][]byte // the packets that the core has been shown in this step
}

// netEnvironment answers the commands that concern the link.
func (c *core) netEnvironment(command uint32, data uintptr) bool {
	switch command {
	case commandSend:
		c.sendPacket(at[sendArguments](data))
		return true
	case commandPoll:
		return c.pollReceive(at[netCall](data))
	}
	callbacks := at[netCallbacks](data)
	if callbacks.start == 0 || callbacks.receive == 0 || c.net.started {
		return false
	}
	c.net.netCallbacks, c.net.version = *callbacks, goString(callbacks.protocol)
	netBridge.news = &c.mem.netNews
	return true
}

// protocol is as [emu.Networked.Protocol].
func (c *core) protocol() string {
	if c.net.start == 0 {
		return ""
	}
	return cmp.Or(c.net.version, c.id.Version, c.id.Name)
}

func (c *core) sendPacket(a *sendArguments) {
	n := &c.net
	if n.started && a.data != 0 && a.size > 0 && a.size <= emu.MaxPacket {
		kind := emu.NetSequenced
		if a.flags&sendReliable != 0 {
			kind = emu.NetReliable
		} else if a.flags&sendUnsequenced != 0 {
			kind = emu.NetUnsequenced
		}
		n.unsent = appendEvent(n.unsent, emu.NetEvent{Kind: kind, Client: uint16(a.client), Data: unsafe.Slice(at[byte](a.data), a.size)})
	}
	if a.flags&sendFlush != 0 || len(n.unsent) > maxUnsent {
		c.exchange(false)
	}
	n.noteBusy()
}

// exchange gives the parent what is unsent, and may take its news.
func (c *core) exchange(wantsNews bool) {
	n := &c.net
	wantsNews = wantsNews && c.mem.netNews.Load() != 0
	if !n.stepping || n.deciding || len(n.unsent) == 0 && !wantsNews {
		return
	}
	c.mem.wantsNews, c.mem.bulkSize = wantsNews, uint32(copy(c.mem.bulk[:], n.unsent))
	n.unsent = n.unsent[:0]
	if n.ask() == nil { // otherwise the parent is gone, which the end of the step shows
		n.arrived = append(n.arrived, parseEvents(c.mem.bulk[:c.mem.bulkSize])...)
	}
}

// pollReceive gives the poll callback its next call, if there is one. call is zero at first.
func (c *core) pollReceive(call *netCall) bool {
	n := &c.net
	defer n.noteBusy()
	if call.function == 0 {
		c.exchange(true)
	}
	i := n.nextPolled()
	if i < 0 {
		return false
	}
	*call = n.callFor(n.take(i))
	return call.function != 0
}

// nextPolled returns the place of the first event that a poll may deliver, or -1. libretro.h
// allows packets and the stop. Clients that come and go wait for the next frame, which puts
// nothing out of order: a client sends nothing until the core has admitted it.
func (n *netpacket) nextPolled() int {
	if !n.started {
		return -1
	}
	return slices.IndexFunc(n.arrived, func(e emu.NetEvent) bool { return e.Kind.IsPacket() || e.Kind == emu.NetStop })
}

func (n *netpacket) noteBusy() { netBridge.busy = len(n.unsent) > 0 || n.nextPolled() >= 0 }

// take removes an event, which is at or near the front.
func (n *netpacket) take(i int) emu.NetEvent {
	e := n.arrived[i]
	copy(n.arrived[1:], n.arrived[:i])
	n.arrived = n.arrived[1:]
	return e
}

// callFor returns the call that tells the core of an event. Its function may be 0.
func (n *netpacket) callFor(e emu.NetEvent) netCall {
	client := uintptr(e.Client)
	switch {
	case e.Kind == emu.NetStart:
		n.started, n.noise, n.unsent = true, rand.Uint64(), appendEvent(n.unsent, e)
		return netCall{n.start, client, netStubs.send, netStubs.poll}
	case !n.started:
		return netCall{}
	case e.Kind == emu.NetStop:
		n.started = false
		return netCall{function: n.stop}
	case e.Kind == emu.NetConnected:
		return netCall{function: n.connected, first: client}
	case e.Kind == emu.NetDisconnected:
		return netCall{function: n.disconnected, first: client}
	}
	// Cores cast a packet to their structures. Go aligns 16 bytes or more for any of them.
	packet := append(make([]byte, 0, (len(e.Data)+16)&^15), e.Data...)
	n.lent = append(n.lent, packet)
	return netCall{n.receive, addressOf(unsafe.SliceData(packet)), uintptr(len(packet)), client}
}

// tell makes the call for an event, between frames.
func (c *core) tell(e emu.NetEvent) {
	n := &c.net
	call, answerAt := n.callFor(e), len(n.unsent)
	n.deciding = e.Kind == emu.NetConnected && n.started
	n.noteBusy()
	agrees := call.function == 0 || c.succeeds(call.function, call.first, call.second, call.third)
	if n.deciding {
		if !agrees {
			e.Kind = emu.NetDisconnected
		}
		n.deciding, n.unsent = false, slices.Insert(n.unsent, answerAt, appendEvent(nil, e)...)
	}
}

// stepLinked is step, with all that the link needs around it.
func (c *core) stepLinked() error {
	n := &c.net
	if n.start == 0 {
		return c.step()
	}
	n.stepping = true
	said := c.message
	c.exchange(true)
	for len(n.arrived) > 0 {
		c.tell(n.take(0))
	}
	if n.started && n.poll != 0 {
		c.call(n.poll)
	}
	c.exchange(false)
	n.noteBusy()
	err := c.step()
	if c.message != said && n.started { // only the core knows why a link fails
		n.unsent = appendEvent(n.unsent, emu.NetEvent{Kind: emu.NetNotice, Data: []byte(c.message[:min(len(c.message), maxNotice)])})
	}
	c.exchange(false)
	n.stepping, n.lent = false, nil
	return err
}

// stopLink ends the link, if there is one, before the game is closed.
func (c *core) stopLink() { c.tell(emu.NetEvent{Kind: emu.NetStop}) }
