package testnet

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

// Departures notes from now on what a router of an Internet is given to forward
// from its LAN, except to or from the spared addresses. The result returns each destination
// so far with its count, as "11.77.1.2 counter packets 3".
func (h *Host) Departures(spared ...netip.Addr) func() []string {
	h.t.Helper()
	var rules strings.Builder
	for _, addr := range spared {
		family := "ip"
		if addr.Is6() {
			family = "ip6"
		}
		fmt.Fprintf(&rules, "%[1]s daddr %[2]s accept\n%[1]s saddr %[2]s accept\n", family, addr)
	}
	h.Run(fmt.Sprintf(departureRules, rules.String()), "nft", "-f", "-")
	return func() []string {
		h.t.Helper()
		return counted.FindAllString(h.Run("", "nft", "list", "table", "inet", "departures"), -1)
	}
}

var counted = regexp.MustCompile(`[0-9a-f.:]+ counter packets \d+`)

// Adding a table first lets it be deleted whether or not it was there.
const departureRules = `
add table inet departures
delete table inet departures
table inet departures {
	set to4 { type ipv4_addr; flags dynamic; }
	set to6 { type ipv6_addr; flags dynamic; }
	chain forward {
		type filter hook forward priority -20
		iifname != lan accept
		%s
		add @to4 { ip daddr counter }
		add @to6 { ip6 daddr counter }
	}
}`
