package home

import (
	"fmt"
	"path/filepath"
	"testing"
)

func TestStoredChoicesOfAlwaysOpenAndAreBounded(t *testing.T) {
	dir := t.TempDir()
	stored := `{"version": 1, "always_let_in": [{"id": "first", "name": "Zoë"}`
	for i := range MaxAlwaysLetIn - 1 {
		stored += fmt.Sprintf(`, {"id": "%d", "name": "x"}`, i)
	}
	if err := WriteFile(filepath.Join(dir, "settings.json"), []byte(stored+"]}")); err != nil {
		t.Fatal(err)
	}
	h, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer h.Close()
	if got := h.Settings().AlwaysLetIn[0]; got != (Person{"first", "Zoë"}) || !h.LetsIn("first") {
		t.Errorf("the first is %+v", got)
	}
	if h.AlwaysLetIn("new", "Bo") == nil || h.LetsIn("new") {
		t.Error("one past the limit was stored")
	}
	if h.StopLettingIn("first") != nil || h.AlwaysLetIn("new", "Bo") != nil || h.LetsIn("first") || !h.LetsIn("new") {
		t.Error("a removal made no space")
	}
}
