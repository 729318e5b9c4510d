// Package lockstep is the contract between a game and the netplay that runs it.
// Every machine runs the same steps on the same inputs, so only inputs travel.
//
// Describe yours with a [Game], choose the run's [Options], and hand the game to a
// room of package node. A seat is one pad's stream of inputs. Each input is read
// some steps before it runs, which is the [Delay]. Where that does not cover the
// trip, a game that can save its state guesses, and is put back when a guess proves
// wrong, which is rollback.
//
// The lane is datagrams straight between players, which carry inputs ahead of the
// room's log. A step is known once all its inputs have come by either way, and
// confirmed once they are all in the log. Without the lane the two are the same.
//
// # Invariants
//
//   - Members that play on together confirm the same inputs for every step.
//   - A player that keeps its seat never has a known step taken back.
//   - A seat that nobody holds is played by the game, from the same step on every
//     machine, and it is taken again from the same step on every machine.
//   - A latecomer, a restarted node and a game that has gone out of step all load
//     another member's state, catch up and take a seat. A repair that takes less
//     than a second keeps the seat. After three that do not hold, the next desync is
//     [ErrDesync].
//   - Where the lane is used and no state may be loaded, a drop is final.
//
// # The netcode
//
// Most games need nothing below. The netcode has two halves, both plain values with no
// goroutine, clock or socket.
// [Streams] holds each seat's inputs as the room's log and the lane bring them,
// and decides who sits where. A [Loop] runs a game on those streams, waiting or
// guessing where an input is missing. A program with a clock of its own, such as
// an N64 core, uses the streams alone.
//
// They keep the invariants so:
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
package lockstep
