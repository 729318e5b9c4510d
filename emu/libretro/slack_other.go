//go:build !linux

package libretro

import "os/exec"

// Only Linux has timer slack.

func startChild(cmd *exec.Cmd) error { return cmd.Start() }

func beExact() {}
