package libretro

// Check runs the library at path in a process of its own, and fails unless it answers as a core.
func Check(path string) error {
	_, err := probe(path)
	return err
}
