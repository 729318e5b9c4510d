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
package lockstep
