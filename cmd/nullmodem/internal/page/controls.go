package page

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/nullmodem-net/nullmodem/internal/home"
)

// controlsVersion is the one that web/bindings.js reads and writes.
const controlsVersion = 1

// checkControls refuses stored controls that a later release wrote.
func checkControls(stored json.RawMessage) error {
	var controls struct{ Version int }
	if json.Unmarshal(stored, &controls) == nil && controls.Version > controlsVersion {
		return fmt.Errorf("the change is not saved, since the controls in settings.json are version %d, from a newer nullmodem: update this one", controls.Version)
	}
	return nil
}

// saveControls stores the fields that have changed, and keeps what the file has of the others.
func (s *Server) saveControls(c command) error {
	var refusal error
	err := s.config.Home.Update(func(settings *home.Settings) {
		if refusal = checkControls(settings.Controls); refusal == nil {
			var fields map[string]json.RawMessage
			_ = json.Unmarshal(settings.Controls, &fields) // there may be none yet
			if refusal = json.Unmarshal(c.Controls, &fields); refusal == nil {
				settings.Controls, refusal = json.Marshal(fields)
			}
		}
	})
	s.publishControls()
	return cmp.Or(refusal, err)
}

func (s *Server) publishControls() {
	controls := s.config.Home.Settings().Controls
	if checkControls(controls) != nil {
		controls = nil // the usual bindings
	}
	s.tabs.publish(map[string]any{"controls": controls})
}
