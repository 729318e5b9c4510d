//go:build !windows

package main

import (
	"errors"
	"os"
	"syscall"
)

func sameOutput(a, b *os.File) bool {
	aInfo, _ := a.Stat() // nil is the same as no file
	bInfo, _ := b.Stat()
	return os.SameFile(aInfo, bInfo)
}

func isReaderGone(err error) bool { return errors.Is(err, syscall.EPIPE) }
