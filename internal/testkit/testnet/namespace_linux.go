package testnet

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const threadNamespace = "/proc/thread-self/ns/net"

// excursion calls f, which may move its thread to another network namespace,
// and then brings the thread back.
func excursion(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	home, err := os.Open(threadNamespace)
	if err != nil {
		return err
	}
	defer home.Close()
	// Without the right to come back, the thread must not leave.
	if err := enter(home); err != nil {
		return err
	}
	defer func() {
		if err := enter(home); err != nil {
			panic(fmt.Sprintf("a thread is stranded in a test's namespace: %v", err))
		}
	}()
	return f()
}

func enter(namespace *os.File) error {
	return os.NewSyscallError("setns", unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET))
}

// newNamespace makes a namespace that has no name, so that it cannot outlast
// the file and the processes in it.
func newNamespace() (namespace *os.File, err error) {
	err = excursion(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return os.NewSyscallError("unshare", err)
		}
		namespace, err = os.Open(threadNamespace)
		return err
	})
	return namespace, err
}

func within(namespace *os.File, f func()) error {
	return excursion(func() error {
		err := enter(namespace)
		if err == nil {
			f()
		}
		return err
	})
}

// openTap makes a tap device in the thread's namespace.
func openTap(name string) (*os.File, error) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return nil, err
	}
	request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
	// Go's poller must not see the file until it has a device, so no os.Open.
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open /dev/net/tun: %w", err)
	}
	if err := unix.IoctlIfreq(fd, unix.TUNSETIFF, request); err != nil {
		_ = unix.Close(fd)
		return nil, os.NewSyscallError("TUNSETIFF", err)
	}
	return os.NewFile(uintptr(fd), name), nil
}

// confine makes cancelling a command kill its children too, and makes it die
// with a test process that panics or times out.
func confine(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
}

// forgetFlows empties the connection tracker of the thread's network namespace.
func forgetFlows() error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_NETFILTER)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	const deleteFlows = unix.NFNL_SUBSYS_CTNETLINK<<8 | 2
	header := unix.NlMsghdr{Len: unix.SizeofNlMsghdr + 4, Type: deleteFlows, Flags: unix.NLM_F_REQUEST | unix.NLM_F_ACK}
	request, _ := binary.Append(nil, binary.NativeEndian, header) // it has a fixed size
	if _, err := unix.Write(fd, append(request, unix.AF_INET, 0, 0, 0)); err != nil {
		return err
	}
	answer := make([]byte, 256)
	if _, err := unix.Read(fd, answer); err != nil {
		return err
	}
	if code := int32(binary.NativeEndian.Uint32(answer[unix.SizeofNlMsghdr:])); code != 0 {
		return unix.Errno(-code)
	}
	return nil
}
