package main

import (
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testnet"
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
