package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

func TestAGameWhoseReaderHasGoneEndsInGoodOrder(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGPIPE")
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	cmd := exec.CommandContext(t.Context(), testnet.Binary(t), "run", "--headless", "--frames", "1000000000", "--home", t.TempDir())
	if cmd.Stdout = writer; cmd.Run() != nil {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
}

func TestAGameWhoseOutputNobodyReadsPlaysToItsEndAndExits(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer writer.Close()
	if err := writer.SetWriteDeadline(time.Now().Add(time.Second)); err != nil {
		t.Skip("this system's pipes have no deadlines:", err)
	}
	if _, err := writer.Write(make([]byte, 4<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the pipe did not fill:", err)
	}
	program, ram := testnet.Binary(t), filepath.Join(t.TempDir(), "ram")
	ctx, cancel := context.WithTimeout(t.Context(), readerTimeout+time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "run", "--headless", "--json", "--frames", "600", "--dump-ram", ram, "--home", t.TempDir())
	cmd.Stdout, cmd.Stderr = writer, writer
	if err := cmd.Run(); err != nil {
		t.Errorf("it ended with %v", err)
	}
	if _, err := os.Stat(ram); err != nil {
		t.Errorf("the game did not reach its end: %v", err)
	}
}
