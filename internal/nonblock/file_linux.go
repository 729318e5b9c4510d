package nonblock

import (
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

type reader struct{ *call }

// Reader reads a file that Go's poller serves, such as an end of [os.Pipe]. Reads must not overlap.
func Reader(f *os.File) io.Reader {
	raw, _ := f.SyscallConn() // it fails only for a nil file
	return reader{newCall("read", unix.SYS_READ, raw.Read)}
}

func (r reader) Read(b []byte) (int, error) {
	n, err := r.do(unsafe.Pointer(unsafe.SliceData(b)), len(b))
	if n == 0 && err == nil && len(b) > 0 {
		err = io.EOF
	}
	return n, err
}

type writer struct{ *call }

// Writer writes to an end of [os.Pipe]. Writes must not overlap, and each may have at most
// 4,096 bytes, which a pipe takes whole or not at all.
func Writer(f *os.File) io.Writer {
	raw, _ := f.SyscallConn() // it fails only for a nil file
	return writer{newCall("write", unix.SYS_WRITE, raw.Write)}
}

func (w writer) Write(b []byte) (int, error) {
	return w.do(unsafe.Pointer(unsafe.SliceData(b)), len(b))
}
