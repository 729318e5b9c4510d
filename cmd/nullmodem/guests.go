package main

import (
	"net/netip"
	"strings"

	"github.com/skip2/go-qrcode"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/guests"
)

// inviteGuests prints the address at which phones and laptops join the room.
func (p *program) inviteGuests(party *guests.Party) {
	if err := party.Invite(netip.Addr{}); err != nil {
		p.out.warn("no guests can come: " + err.Error())
		return
	}
	url := party.Invitation().URL
	lines := []string{"A phone or laptop on your network opens " + url}
	if qr, err := qrcode.New(url, qrcode.Low); err == nil {
		lines = append(lines, strings.Split(strings.TrimSuffix(qr.ToSmallString(false), "\n"), "\n")...)
	}
	p.out.event("guests", fields{"url": url}, lines...)
}
