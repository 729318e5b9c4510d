package page

import (
	"github.com/nullmodem-net/nullmodem/node"
)

// knocking is what the page says while this node waits to be let into a room.
const knocking = "You have knocked. Waiting for somebody in the room to let you in…"

func knocks(room *node.Room) []personView {
	views := []personView{}
	for _, k := range room.Knocks() {
		views = append(views, personView{ID: k.Person, Name: k.Name})
	}
	return views
}

func (s *Server) alwaysLetIn() []personView {
	views := []personView{}
	for _, p := range s.config.Home.Settings().AlwaysLetIn {
		views = append(views, personView(p))
	}
	return views
}
