package testnet

import (
	"fmt"
	"os"
	"time"
)

// Distant is like Behind, for a router that is a round trip away from the internet's middle.
// So the round trip between two such hosts is the sum of theirs. It has only IPv4.
func (in *Internet) Distant(kind NAT, roundTrip time.Duration) *Host {
	in.t.Helper()
	host, router := in.Behind(kind)
	router.IP("link delete eth0")
	ends := []struct {
		*Host
		device, addr string
	}{{in.core, fmt.Sprint("site", in.sites), router.addr.Prev().String()}, {router, "eth0", router.addr.String()}}
	var taps []*os.File
	for i, end := range ends {
		var tap *os.File
		var err error
		end.Do(func() { tap, err = openTap(end.device) })
		if err != nil {
			in.t.Skipf("a distant router needs tap devices: %v", err)
		}
		in.t.Cleanup(func() { tap.Close() })
		end.IP(fmt.Sprintf("link set %s address %s up", end.device, macOf(i)), fmt.Sprintf("address add %s/24 dev %s", end.addr, end.device))
		taps = append(taps, tap)
	}
	router.IP("route add default via " + ends[0].addr)
	line := startSwitch(taps)
	in.t.Cleanup(line.stop)
	line.change(func(c *conditions) { c.roundTrip = roundTrip })
	return host
}
