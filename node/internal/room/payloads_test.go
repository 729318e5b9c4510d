package room

import (
	"testing"

	"github.com/nullmodem-net/nullmodem/ordering"
	"github.com/nullmodem-net/nullmodem/wire"
)

func TestALaneNamesItsViewWhoeverLeadsIt(t *testing.T) {
	const from, to, third = 11, 22, 33
	for leader, size := range map[ordering.ID]int{from: 1, to: 1, third: 9} {
		view := ordering.View{Number: 7, Leader: leader}
		var w wire.Writer
		writeLaneView(&w, view, from, to)
		r := wire.NewReader(w)
		if got := readLaneView(r, from, to); got != view || r.End() != nil || len(w) != size {
			t.Errorf("%+v was read as %+v, from %d bytes", view, got, len(w))
		}
	}
}
