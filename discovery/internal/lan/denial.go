package lan

import (
	"errors"
	"io/fs"
	"net"
	"syscall"
)

var errDenied error = deniedError{}

type deniedError struct{}

func (deniedError) Error() string {
	return "macOS keeps this program off your network: in System Settings, open Privacy & Security › Local Network " +
		"and allow it, or the terminal that runs it"
}

func (deniedError) Is(target error) bool { return target == fs.ErrPermission }

// isDenial recognises the only sign that macOS gives of a missing Local Network permission: "no
// route to host", on an interface that can broadcast. IPv6 gives the same error for other reasons.
func isDenial(system, network string, flags net.Flags, sendErr error) bool {
	return system == "darwin" && network == "udp4" && flags&net.FlagBroadcast != 0 && errors.Is(sendErr, syscall.EHOSTUNREACH)
}
