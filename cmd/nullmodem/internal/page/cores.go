package page

import (
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/buildbot"
	"github.com/nullmodem-net/nullmodem/emu"
)

// coreChoiceView is an [app.CoreChoice], as web/parts/cores.js describes it.
type coreChoiceView struct {
	Installed []buildbot.Core `json:"installed"`
	Missing   []buildbot.Core `json:"missing"`
	Current   string          `json:"current"`
	Options   []optionView    `json:"options"`
	Problem   string          `json:"problem"`
}

func coreChoice(s *Server, c command) (any, error) {
	choice, err := s.app.CoreChoice(c.Game)
	if err != nil {
		return nil, err
	}
	option := func(s emu.Setting) optionView {
		return optionView{Key: s.Key, Title: s.Title, Help: s.Help, Values: s.Values, Value: s.Value}
	}
	return coreChoiceView{
		Installed: append([]buildbot.Core{}, choice.Installed...), Missing: append([]buildbot.Core{}, choice.Missing...),
		Current: choice.Current, Options: viewAll(choice.Options, option), Problem: errorText(choice.Problem),
	}, nil
}

// getCore's result is true once the core is installed, and absent if it was cancelled.
func getCore(s *Server, c command) (any, error) { return true, s.app.GetCore(c.Name) }
