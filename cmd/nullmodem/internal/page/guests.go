package page

import (
	"embed"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strings"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/guests"
	"github.com/nullmodem-net/nullmodem/node/lobby"
)

//go:embed web/guest web/icon.svg web/base.css web/screens.css
//go:embed web/view.js web/store.js web/socket.js web/picture.js web/bindings.js web/pad.js
//go:embed web/parts/widgets.js web/parts/dialogs.js web/parts/notices.js web/parts/chat.js
var guestWeb embed.FS

// GuestFiles returns the guests' page, with the modules and styles that it shares with this one.
func GuestFiles() fs.FS {
	files, _ := fs.Sub(guestWeb, "web") // it fails only on a malformed name
	return files
}

type (
	invitationView struct {
		URL      string        `json:"url"`
		QR       string        `json:"qr"`
		Size     int           `json:"size"`
		Address  netip.Addr    `json:"address"`
		Networks []networkView `json:"networks"`
	}
	networkView struct {
		Name    string     `json:"name"`
		Address netip.Addr `json:"address"`
		VPN     bool       `json:"vpn"`
	}
	guestView struct {
		ID   int    `json:"id"`
		Name string `json:"name"`
		Seat int    `json:"seat"`
		Away bool   `json:"away"`
	}
)

func withGuests(do func(*guests.Party, command) error) handler {
	return plain(func(a *app.App, c command) error {
		if party := a.Status().Guests; party != nil {
			return do(party, c)
		}
		return app.ErrNoRoom
	})
}

func inviteGuests(party *guests.Party, c command) error {
	addr, _ := netip.ParseAddr(c.Text) // none leaves the choice to the party
	return party.Invite(addr)
}

func viewInvitation(invitation guests.Invitation) *invitationView {
	if invitation.URL == "" {
		return nil
	}
	return &invitationView{
		URL: invitation.URL, QR: svgPath(invitation.QR), Size: len(invitation.QR), Address: invitation.Addr,
		Networks: viewAll(invitation.Networks, func(n guests.Network) networkView { return networkView{n.Name, n.Addr, n.VPN} }),
	}
}

// svgPath draws a unit square for each true.
func svgPath(rows [][]bool) string {
	var path strings.Builder
	for y, row := range rows {
		for x, dark := range row {
			if dark {
				fmt.Fprintf(&path, "M%d %dh1v1h-1z", x, y)
			}
		}
	}
	return path.String()
}

// viewGuests lists a member's guests, of whom those with the given IDs are away.
func viewGuests(m lobby.Member, away []int) []guestView {
	return viewAll(m.Guests, func(g lobby.Guest) guestView { return guestView{g.ID, g.Name, g.Seat, slices.Contains(away, g.ID)} })
}
