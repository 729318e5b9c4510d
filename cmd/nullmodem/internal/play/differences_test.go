package play

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestWhichBIOSFilesConflict(t *testing.T) {
	type sums = map[string]string
	uses := func(bios sums) traits { return traits{BIOS: bios, InUse: slices.Sorted(maps.Keys(bios)), name: "bob"} }
	for _, c := range []struct {
		mine, theirs traits
		want         string
	}{
		{uses(sums{"us": "1"}), uses(sums{"us": "1", "japan": "2"}), ""},
		{uses(sums{"japan": "2", "us": "1"}), uses(sums{"us": "1"}), ""},
		{traits{BIOS: sums{"unused": "1"}}, traits{BIOS: sums{"unused": "2"}}, ""},
		{uses(sums{"japan": "2", "us": "1"}), uses(sums{"japan": "2", "us": "3"}), "bob's BIOS file us is not the same"},
		{uses(sums{"boot": "1"}), uses(nil), "boot, and bob does not"},
		{uses(nil), uses(sums{"boot": "1"}), `"boot", and you do not`},
	} {
		if got := c.mine.biosConflict(c.theirs); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
