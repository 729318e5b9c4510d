package home

import (
	"fmt"
	"slices"
)

// MaxAlwaysLetIn is how many people [Home.AlwaysLetIn] remembers.
const MaxAlwaysLetIn = 256

// Person is a node's ID, with the name that it had when it was stored.
type Person struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// LetsIn reports whether the user has chosen always to let a node in.
func (h *Home) LetsIn(id string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.ContainsFunc(h.settings.AlwaysLetIn, func(p Person) bool { return p.ID == id })
}

// AlwaysLetIn stores the choice that a node need not knock.
func (h *Home) AlwaysLetIn(id, name string) error {
	full := false
	err := h.Update(func(s *Settings) {
		s.AlwaysLetIn = slices.DeleteFunc(s.AlwaysLetIn, func(p Person) bool { return p.ID == id })
		full = len(s.AlwaysLetIn) >= MaxAlwaysLetIn
		if !full {
			s.AlwaysLetIn = append(s.AlwaysLetIn, Person{ID: id, Name: name})
		}
	})
	if err == nil && full {
		return fmt.Errorf("%d people are always let in, which is the most; remove one first", MaxAlwaysLetIn)
	}
	return err
}

// StopLettingIn undoes [Home.AlwaysLetIn].
func (h *Home) StopLettingIn(id string) error {
	return h.Update(func(s *Settings) {
		s.AlwaysLetIn = slices.DeleteFunc(s.AlwaysLetIn, func(p Person) bool { return p.ID == id })
	})
}
