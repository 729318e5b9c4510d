package page

import (
	"strings"
	"testing"
)

func TestOnlyTheKeyBuysATicket(t *testing.T) {
	s := run(t, listen(t, "ada"))
	for _, wrong := range []string{s.url(""), s.url("guess"), s.OneTimeURL()} {
		if link, err := OneTimeURL(t.Context(), wrong); err == nil {
			t.Errorf("%s bought %s", wrong, link)
		}
	}
	link, err := OneTimeURL(t.Context(), s.KeyURL())
	must(t, err)
	if !s.guard.spend(strings.TrimPrefix(link, s.url(""))) {
		t.Errorf("%s holds no ticket", link)
	}
}
