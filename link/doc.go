// Package link is the Neo Geo Pocket's serial port, the crossover cable that
// joins two of them, and the messages that carry such a cable over a network.
// It models the hardware and knows nothing of any game.
//
// A [Port] is one end. Bytes wait in its transmit FIFO, cross the line one at a
// time at the programmed baud rate, and wait in the other end's receive FIFO
// until they are read. Each end's RTS is the other's CTS. [Connect] joins two
// ports in one machine, and a [Remote] joins one to a peer elsewhere.
//
// The invariants:
//
//   - An enabled receiver gets every byte once, in order. A slow one holds the
//     sender back, so nothing is ever overrun.
//   - CTS holds back the start of a byte, never one under way.
//   - Memory is fixed, whatever the peer does.
//   - There is no clock: time is the cycles given to [Port.Advance]. A port and
//     whatever it is plugged into belong to one goroutine at a time.
//
// # Wire format
//
// A remote cable needs a reliable, ordered channel of messages. The first byte
// of each is a tag:
//
//	0x00 BYTES...   serial bytes, at most MaxData
//	0x01 0x01       the sender's RTS is now ready
//	0x01 0x00       the sender's RTS is now not ready
//
// An end is not ready until it says so.
package link
