// Package lockstep keeps one game in step on several machines. Every machine runs the
// same steps on the same inputs, so only inputs travel.
//
// Describe your game with a [Game] and choose the run's [Options]. Then hand the game to
// a room of package node, or to [Offline] to run it with no network. Those, with [Step],
// [Progress] and [Event], are all that a game needs.
//
// A seat is one pad's stream of inputs. Each input is read some steps before it runs,
// which is the [Delay]. Where that does not cover the trip, a game that can save its state
// guesses, and is put back when a guess proves wrong, which is rollback.
//
// The lane is datagrams straight between players, which carry inputs ahead of the
// room's log. A step is known once all its inputs have come by either way, and
// confirmed once they are all in the log. Without the lane the two are the same.
//
// # Invariants
//
//  1. Members that play on together confirm the same inputs for every step.
//  2. A player that keeps its seat never has a known step taken back.
//  3. A seat that nobody holds is played by the game, from the same step on every
//     machine, and it is taken again from a step that nobody can have run as known.
//  4. A latecomer, a restarted node and a game that has gone out of sync all load
//     another member's state, catch up and take a seat. A repair that takes less
//     than a second keeps the seat. After three that do not hold, the next desync is
//     [ErrDesync].
//  5. Where the lane is used and no state may be loaded, a drop is final.
//  6. A game is done only when its last fingerprint has been compared with those of
//     the seats that took one at that step.
//
// # Under a room
//
// A room is built on two values that have no goroutine, clock or socket. [Streams] holds
// each seat's inputs as the log and the lane bring them, and decides who sits where. A
// [Loop] runs a game on those streams, and waits or guesses where an input is missing.
// A program with a clock of its own, such as an N64 core, uses the streams alone.
//
// Invariant 2 holds because a seat is taken from a player only in a view change, which
// first gathers into the log every input that the remaining players hold.
//
// For invariant 3, a member asks for a seat with an entry called a claim. Each input names
// how many claims its sender had heard, and nobody accepts it before hearing as many. A
// claim starts a fixed number of steps after the first step that names it. While no seat
// plays or is due to, no step runs, and the oldest claim starts at once.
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
