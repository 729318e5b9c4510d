package lan

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"syscall"
	"testing"
)

func TestOnlyMacOSsRefusalOnALANIsADenial(t *testing.T) {
	const wifi, vpn = net.FlagBroadcast | net.FlagMulticast, net.FlagPointToPoint | net.FlagMulticast
	noRoute := &net.OpError{Op: "write", Err: os.NewSyscallError("sendto", syscall.EHOSTUNREACH)}
	for _, c := range []struct {
		system, network string
		flags           net.Flags
		err             error
		want            bool
	}{
		{"darwin", "udp4", wifi, noRoute, true},
		{"darwin", "udp4", wifi, nil, false},
		{"darwin", "udp4", wifi, syscall.ENOBUFS, false},
		{"darwin", "udp4", vpn, noRoute, false},
		{"darwin", "udp6", wifi, noRoute, false},
		{"linux", "udp4", wifi, noRoute, false},
	} {
		if isDenial(c.system, c.network, c.flags, c.err) != c.want {
			t.Errorf("wrong for %+v", c)
		}
	}
	if !errors.Is(errDenied, fs.ErrPermission) {
		t.Error("callers cannot tell a denial from other failures")
	}
}
