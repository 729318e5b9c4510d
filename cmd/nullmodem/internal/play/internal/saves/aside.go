package saves

import "github.com/nullmodem-net/nullmodem/internal/home"

// SetAside writes a battery that does not become the player's own among the earlier saves,
// and returns its path.
func (s *Slot) SetAside(battery []byte) (string, error) {
	shelf, err := s.store.makeEarlierShelf()
	if err != nil {
		return "", err
	}
	path := s.game.on(shelf).battery
	return path, home.WriteFile(path, battery)
}
