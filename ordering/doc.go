// Package ordering keeps a room's log: every member's messages in one order,
// numbered by a sequencer that any other player can replace.
//
// It is view-synchronous group communication with a fixed sequencer, rather
// than Raft, because the commonest room has two players and so no majority
// once either is gone. A [Log] is a plain value with no goroutine, clock or
// socket: its owner passes in the time and what arrives, and sends what comes
// out. The network may lose, repeat and reorder anything.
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
//  5. Memory is bounded. A member that needs entries that were let go is lost.
//  6. Watchers are never waited for, counted, or made sequencer while there is
//     a player. A watcher's word puts no present player out.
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
