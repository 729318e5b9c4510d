// Package wake tells other goroutines of a change, without ever waiting for them.
package wake

// A Signal wakes any number of waiters, and costs nothing while there are none. Its
// owner's lock guards it.
type Signal struct{ c chan struct{} }

// Wait returns a channel that the next Fire closes.
func (s *Signal) Wait() <-chan struct{} {
	if s.c == nil {
		s.c = make(chan struct{})
	}
	return s.c
}

// Fire wakes all who wait.
func (s *Signal) Fire() {
	if s.c != nil {
		close(s.c)
		s.c = nil
	}
}

// Offer sends v unless c is full, and reports whether it did.
func Offer[T any](c chan<- T, v T) bool {
	select {
	case c <- v:
		return true
	default:
		return false
	}
}

// Poke wakes the reader of a channel with a buffer of one, now or when it next looks.
func Poke(c chan<- struct{}) { Offer(c, struct{}{}) }
