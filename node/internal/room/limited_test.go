package room

import (
	"reflect"
	"testing"
)

func FuzzParsePathReport(f *testing.F) {
	f.Add([]byte(pathReport{limited: []string{"ann"}, good: []string{"bob", "cat"}}.encode()))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p := parsePathReport(data); len(p.limited) > 0 && !reflect.DeepEqual(parsePathReport(p.encode()), p) {
			t.Errorf("%+v does not survive encoding", p)
		}
	})
}
