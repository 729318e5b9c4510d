//go:build !linux

package testnet

import (
	"errors"
	"os"
	"os/exec"
)

func newNamespace() (*os.File, error) { return nil, errors.ErrUnsupported }

func within(*os.File, func()) error { return errors.ErrUnsupported }

func openTap(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func forgetFlows() error { return errors.ErrUnsupported }

// confine leaves the command as it is: cancelling it kills the one process.
func confine(*exec.Cmd) {}
