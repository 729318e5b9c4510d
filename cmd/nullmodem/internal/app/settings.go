package app

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/nullmodem-net/nullmodem/node"
)

// controlsVersion is the one that the page's bindings.js reads and writes.
const controlsVersion = 1

// checkControls refuses stored controls that a later release wrote.
func checkControls(stored json.RawMessage) error {
	var controls struct{ Version int }
	if json.Unmarshal(stored, &controls) == nil && controls.Version > controlsVersion {
		return fmt.Errorf("the change is not saved, since the controls in settings.json are version %d, from a newer nullmodem: update this one", controls.Version)
	}
	return nil
}

// Controls returns the stored key and gamepad bindings, or nil for the usual ones.
func (a *App) Controls() json.RawMessage {
	if controls := a.Home.Settings().Controls; checkControls(controls) == nil {
		return controls
	}
	return nil
}

// SaveControls stores the fields of a JSON object, and keeps what the file has of the others.
func (a *App) SaveControls(changed json.RawMessage) error {
	var refusal error
	err := a.Home.Update(func(settings *node.Settings) {
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(settings.Controls, &fields) // there may be none yet
		refusal = cmp.Or(checkControls(settings.Controls), json.Unmarshal(changed, &fields))
		if refusal == nil {
			settings.Controls, refusal = json.Marshal(fields)
		}
	})
	return cmp.Or(refusal, err)
}

// SetInternet turns the internet on or off, and remembers that.
func (a *App) SetInternet(on bool) error {
	err := a.Node.SetInternet(on)
	if err != nil && a.Node.Internet() == on {
		// Only storing it failed, so what waits for the switch can go on.
		a.Display.Warn(fmt.Errorf("the switch holds only until you quit: %w", err))
		return nil
	}
	return err
}
