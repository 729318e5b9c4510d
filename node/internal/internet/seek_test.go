package internet

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
)

func TestAbsentFriendsShareAnAllowanceInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var missed []peer.ID
		for i := range 50 {
			missed = append(missed, peer.ID(fmt.Sprint(i)))
		}
		absent, sought, total := newAbsentees(), map[peer.ID]int{}, 0
		run := func(d time.Duration, least int) {
			for range d / time.Second {
				if id, ok := absent.next(missed); ok {
					sought[id]++
					total++
				}
				time.Sleep(time.Second)
			}
			for _, id := range missed {
				if sought[id] < least {
					t.Fatalf("one friend was sought %d times, want %d", sought[id], least)
				}
			}
		}
		if run(30*time.Minute, 1); total > len(missed)+39 {
			t.Errorf("%d lookups in half an hour", total)
		}
		run(30*time.Minute, 2)
	})
}
