package testnet

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Host is one machine. Its methods may end the test, so only the test's own
// goroutine calls them.
type Host struct {
	t          testing.TB
	namespace  *os.File // nil for the real machine
	name, home string
	addr       netip.Addr
}

// Loopback returns a host that is the real machine, and so works on every
// system. Nullmodem started there keeps to 127.0.0.1 and does not use mDNS.
// Each such host has a home folder of its own.
func Loopback(t testing.TB) *Host {
	return &Host{t: t, name: "p0", home: t.TempDir(), addr: netip.AddrFrom4([4]byte{127, 0, 0, 1})}
}

// Offline makes a host whose only interface is loopback.
func Offline(t testing.TB) *Host {
	t.Helper()
	namespace, err := newNamespace()
	if err != nil {
		t.Skipf("the test network needs network namespaces, which take root on Linux: %v", err)
	}
	t.Cleanup(func() { namespace.Close() })
	for _, tool := range []string{"ip", "nsenter"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("the test network needs iproute2 and util-linux: %v", err)
		}
	}
	h := Loopback(t)
	h.namespace = namespace
	h.IP("link set lo up")
	return h
}

// Addr returns the host's address on the LAN, or 127.0.0.1 if it is on none.
func (h *Host) Addr() netip.Addr { return h.addr }

// Home returns the folder that Nullmodem uses here unless told another.
func (h *Host) Home() string { return h.home }

// Namespace returns a path to the host's network namespace, as ip takes it in
// "link add wan type veth peer name lan netns PATH".
func (h *Host) Namespace() string {
	h.t.Helper()
	if h.namespace == nil {
		h.t.Fatal("a Loopback host has no namespace")
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), h.namespace.Fd())
}

// Do calls f on a thread inside the host. Sockets that f makes belong to the
// host for good, but goroutines that it starts run outside: for libp2p, see Inside.
func (h *Host) Do(f func()) {
	h.t.Helper()
	if h.namespace == nil {
		f()
	} else if err := within(h.namespace, f); err != nil {
		h.t.Fatalf("entering host %s: %v", h.name, err)
	}
}

// Command is exec.Command for a process on this host. The process is killed,
// with its children, when the test ends.
func (h *Host) Command(name string, args ...string) *exec.Cmd {
	if h.namespace != nil {
		name, args = "nsenter", append([]string{"--net=" + h.Namespace(), "--", name}, args...)
	}
	cmd := exec.CommandContext(h.t.Context(), name, args...)
	confine(cmd)
	return cmd
}

// Run runs a command to its end with that standard input, and returns what it
// printed. The test fails if the command does.
func (h *Host) Run(input, name string, args ...string) string {
	h.t.Helper()
	cmd := h.Command(name, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("%s %q on host %s: %v\n%s", name, args, h.name, err, out)
	}
	return string(out)
}

// IP runs lines of the ip command on the host, such as "link set eth0 mtu 1280".
func (h *Host) IP(lines ...string) {
	h.t.Helper()
	if h.namespace == nil {
		h.t.Fatal("a test must not change the real machine's network")
	}
	h.Run(strings.Join(lines, "\n"), "ip", "-batch", "-")
}
