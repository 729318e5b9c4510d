package page

import (
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
)

// linkView is how a room's handhelds could be linked, and how they are now.
type linkView struct {
	Ways    []play.Link `json:"ways"`
	Console string      `json:"console"`
	Now     play.Link   `json:"now"`
	Peeking bool        `json:"peeking"`
	// ByCore says that the cable is the core's own link.
	ByCore bool `json:"byCore"`
}

func viewLink(setup play.Setup, console *play.Status) linkView {
	return linkView{append([]play.Link{}, setup.Ways...), setup.Console, console.Link, console.Peeking, setup.Protocol != ""}
}
