// Package netcode keeps what package lockstep promises: one game in step on
// several machines, each running the same steps on the same inputs.
//
// It has two halves, both plain values with no goroutine, clock or socket.
// [Streams] holds each seat's inputs as the room's log and the lane bring them,
// and decides who sits where. A [Loop] runs a game on those streams, waiting or
// guessing where an input is missing. A program with a clock of its own, such as
// an N64 core, uses the streams alone.
//
// The lane is datagrams straight between players, which carry inputs ahead of
// the log. A step is known once all its inputs have come by either way, and
// confirmed once they are all in the log. Without the lane the two are the same.
//
// # Invariants
//
//  1. Members of one branch confirm the same inputs for every step.
//  2. A player that keeps its seat never has a known step taken back. A seat is
//     taken from another only in a view change, which first gathers into the log
//     every input that the remaining players hold.
//  3. A seat is taken from a step that nobody can have run as known. Each input
//     names how many claims its sender had heard, nobody accepts it before
//     hearing as many, and a claim starts a fixed number of steps after the first
//     step that names it. While no seat plays or is due to, no step runs, and the
//     oldest claim starts at once.
//  4. Whoever has no game that follows from the log fetches a state, catches up
//     and claims a seat. The loser of a desync keeps its seat if the state comes soon.
//  5. Where the lane is used and no state may be loaded, a drop is final.
//  6. A game is done only when its last fingerprint has been compared with those of
//     the seats that took one at that step.
//
// # Messages
//
// Inputs travel in batches: a seat, the claim by which its owner holds it, the
// start for which the owner read, the index of the first input, and runs of equal
// inputs. Indices count from the claim's start, which the log may decide later. A
// lane packet is the run's number, the sender's status, acknowledgements and batches.
// A log entry is the run's number and one of: status, fingerprints and batches; a
// claim; a release; a pause; a repair; a failed repair; an end to the wait for fingerprints.
package netcode
