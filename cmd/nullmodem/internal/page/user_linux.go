package page

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"strings"
)

// sameUser reports whether a request comes from a program of the user who runs this one.
func sameUser(r *http.Request) bool {
	from, err := netip.ParseAddrPort(r.RemoteAddr)
	to, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	four, _ := os.ReadFile("/proc/net/tcp") // a missing table names nobody
	six, _ := os.ReadFile("/proc/net/tcp6")
	return err == nil && ok && ownsSocket(string(four)+string(six), int(from.Port()), to.Port, os.Getuid())
}

// ownsSocket reports whether the kernel's table has sockets from one port to another,
// and all are a user's own or root's, who can read the token anyway.
func ownsSocket(table string, from, to, user int) bool {
	const local, remote, uid, inode = 1, 2, 7, 9
	found := false
	for line := range strings.Lines(table) {
		f := strings.Fields(line)
		if len(f) <= inode || f[inode] == "0" || // one that no process holds any more is shown as root's
			!strings.HasSuffix(f[local], fmt.Sprintf(":%04X", from)) || !strings.HasSuffix(f[remote], fmt.Sprintf(":%04X", to)) {
			continue
		}
		found = true
		if f[uid] != strconv.Itoa(user) && f[uid] != "0" {
			return false
		}
	}
	return found
}
