// Package ordering keeps a room's log: every member's messages in one order,
// numbered by a sequencer that any other player can replace.
//
// A game needs nothing from this package: it sends and reads messages through a room
// of package node, and gets the invariants below. Use a [Log] directly to order messages
// over a network of your own. It has no goroutine, clock or socket: its owner passes in
// the time and what arrives, and sends what comes out. The network may lose, repeat and
// reorder anything.
//
// A member hears an entry when the log delivers it. A view is one sequencer's turn. This
// is view-synchronous group communication with a fixed sequencer, rather than Raft,
// because the commonest room has two players and so no majority once either is gone.
//
// # Invariants
//
//  1. Every member hears every entry once, in one order, its own included.
//  2. An author's entries keep their order, and are neither lost nor doubled
//     when the sequencer changes.
//  3. No single failure loses an entry that anyone heard. The sequencer hears an
//     entry only once another player, if there is one, holds it, and watchers
//     are sent only what the sequencer has heard.
//  4. A latecomer gets the members, and the latest entry kept under each key.
//  5. Memory is bounded. A member that needs discarded entries is told that it is lost.
//  6. Watchers are never waited for, counted, or made sequencer while there is
//     a player. Nothing that a watcher says removes a present player.
//
// Two sides of a partition that are both told to play on become branches, and
// the invariants hold within each.
//
// # Messages
//
// There is one kind of message. Its header says where the sender stands, so
// that any one message repairs the loss of all before it:
//
//	flags, view, [promised view], stamp, echo, hold, seq and sum heard, dismissed IDs
//
// One body may follow: the sequencer's entries, a member's offered entries, a
// leader's invitation, or a player's answer. A sum chains the hashes of all
// entries up to a seq, so equal positions mean equal logs.
package ordering
