package main

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// sameOutput trusts os.SameFile only with files on a disk, since it finds all pipes and devices the same.
func sameOutput(a, b *os.File) bool {
	if isConsole(a) && isConsole(b) {
		return true
	}
	aInfo, _ := a.Stat() // nil is the same as no file
	bInfo, _ := b.Stat()
	return os.SameFile(aInfo, bInfo) && aInfo.Mode()&(os.ModeNamedPipe|os.ModeDevice) == 0
}

func isConsole(f *os.File) bool {
	var mode uint32
	return windows.GetConsoleMode(windows.Handle(f.Fd()), &mode) == nil
}

func isReaderGone(err error) bool {
	return errors.Is(err, windows.ERROR_NO_DATA) || errors.Is(err, windows.ERROR_BROKEN_PIPE)
}
