package emu

// Networked is a console whose emulator may have a link of its own, as libretro's netpacket
// interface gives it. Each machine then runs only its own console, and they exchange packets.
// A game that is linked so depends on when those arrive, and cannot be run a second time.
type Networked interface {
	Console
	// Protocol names the form of the packets, which must be the same on all machines.
	// It is empty if the emulator has no such link.
	Protocol() string
	// Plug joins the console to a network, which its steps then use. It may be called once.
	Plug(Network)
}

// Network carries the packets of a [Networked] console.
type Network interface {
	// Ready gets a value whenever Receive has something new.
	Ready() <-chan struct{}
	// Receive returns what has happened since it was last called, in order.
	Receive() []NetEvent
	// Send takes the console's packets and its answers, in order, and never waits.
	Send([]NetEvent)
}

// NetEvent is a packet, or a change in who is linked.
type NetEvent struct {
	Kind NetKind
	// Client is a console's number, which is 0 for the host's. For a packet it is the
	// sender's on the way in, and on the way out the receiver's or [Broadcast].
	Client uint16
	Data   []byte
}

// NetKind is the kind of a [NetEvent].
type NetKind uint8

// The kinds. A console answers NetStart with the same, and NetConnected with the same or,
// to refuse, NetDisconnected. Packets that it sent before an answer are then known to be
// for whoever had the number earlier.
const (
	NetReliable     NetKind = iota // a packet that arrives, and in order
	NetSequenced                   // one that may be lost, but does not arrive out of order
	NetUnsequenced                 // one that may do either
	NetStart                       // the link begins, and this console is Client
	NetStop                        // the link is over
	NetConnected                   // Client asks to join; only the host is told
	NetDisconnected                // Client has left; likewise
	NetNotice                      // Data is a text from the emulator for its own player, who is linked
)

// IsPacket reports whether the kind is one of the three of a packet.
func (k NetKind) IsPacket() bool { return k <= NetUnsequenced }

const (
	// Broadcast is the [NetEvent.Client] of a packet for all the other consoles.
	Broadcast = 0xFFFF
	// MaxPacket is the size of the largest packet, in bytes.
	MaxPacket = 64 << 10
)
