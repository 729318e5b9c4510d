package lockstep

// Dropped reports whether this member has lost a seat that it cannot get back.
func (s *Streams) Dropped() bool { return s.dropped }
