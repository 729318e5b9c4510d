package page

import (
	"fmt"
	"testing"
)

func socketRow(from, to, uid, inode int) string {
	return fmt.Sprintf("   0: 0100007F:%04X 0100007F:%04X 01 00000000:00000000 00:00000000 00000000  %d        0 %d 1\n", from, to, uid, inode)
}

func TestOnlyTheUsersOwnSocketMaySpendATicket(t *testing.T) {
	server := socketRow(8000, 50000, 1000, 5)
	for name, c := range map[string]struct {
		table string
		want  bool
	}{
		"its own":                {server + socketRow(50000, 8000, 1000, 6), true},
		"another user's":         {server + socketRow(50000, 8000, 1001, 6), false},
		"another machine's":      {server, false},
		"one that has been shut": {server + socketRow(50000, 8000, 0, 0), false},
		"beside its own":         {socketRow(50000, 8000, 1000, 6) + socketRow(50000, 8000, 1001, 7), false},
	} {
		if got := ownsSocket(c.table, 50000, 8000, 1000); got != c.want {
			t.Errorf("%s socket: got %v", name, got)
		}
	}
}

func FuzzSocketTable(f *testing.F) {
	f.Add(socketRow(50000, 8000, 1000, 6))
	f.Fuzz(func(t *testing.T, table string) {
		if ownsSocket(socketRow(50000, 8000, 1001, 7)+table, 50000, 8000, 1000) {
			t.Error("another user's socket passed")
		}
	})
}
