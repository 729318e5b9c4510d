// Package nonblock makes the few system calls of each frame without telling Go's scheduler.
//
// An ordinary call wakes the runtime's monitor thread, in case the call blocks, and that
// thread then polls every 20 µs until the process is idle again. A match is idle between
// some 200 short bursts a second, so the monitor would nearly double its wake-ups. The
// calls here are on descriptors that never block, and waiting is still left to Go's poller.
//
// Only Linux has a stable interface for such calls. Elsewhere these are the ordinary ones.
package nonblock
