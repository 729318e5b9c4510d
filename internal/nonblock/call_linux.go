package nonblock

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A call is a system call that takes a descriptor, a pointer and a number. It belongs to
// one goroutine at a time, and allocates nothing.
type call struct {
	name string
	trap uintptr
	wait func(try func(fd uintptr) bool) error // a RawConn's Read or Write
	try  func(fd uintptr) bool

	pointer unsafe.Pointer
	number  uintptr
	result  uintptr
	errno   unix.Errno
}

func newCall(name string, trap uintptr, wait func(func(uintptr) bool) error) *call {
	c := &call{name: name, trap: trap, wait: wait}
	c.try = func(fd uintptr) bool {
		c.result, _, c.errno = unix.RawSyscall(c.trap, fd, uintptr(c.pointer), c.number)
		return c.errno != unix.EAGAIN
	}
	return c
}

// do makes the call, once the descriptor is ready for it.
func (c *call) do(pointer unsafe.Pointer, number int) (int, error) {
	c.pointer, c.number = pointer, uintptr(number)
	if err := c.wait(c.try); err != nil {
		return 0, err
	}
	if c.errno != 0 {
		return 0, os.NewSyscallError(c.name, c.errno)
	}
	return int(c.result), nil
}
