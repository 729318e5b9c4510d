package home

import (
	"fmt"
	"slices"
)

// MaxBlocked is how many people [Home.Block] remembers.
const MaxBlocked = 1024

// Block stores the choice to shut a node out, which is then no longer always let in.
func (h *Home) Block(id, name string) error {
	same, full := func(p Person) bool { return p.ID == id }, false
	err := h.Update(func(s *Settings) {
		s.Blocked = slices.DeleteFunc(s.Blocked, same)
		full = len(s.Blocked) >= MaxBlocked
		if !full {
			s.Blocked, s.AlwaysLetIn = append(s.Blocked, Person{ID: id, Name: name}), slices.DeleteFunc(s.AlwaysLetIn, same)
		}
	})
	if err == nil && full {
		return fmt.Errorf("%d people are blocked, which is the most; unblock one first", MaxBlocked)
	}
	return err
}

// Unblock undoes [Home.Block].
func (h *Home) Unblock(id string) error {
	same := func(p Person) bool { return p.ID == id }
	if !slices.ContainsFunc(h.Settings().Blocked, same) {
		return fmt.Errorf("%.80q is not blocked", id)
	}
	return h.Update(func(s *Settings) { s.Blocked = slices.DeleteFunc(s.Blocked, same) })
}
