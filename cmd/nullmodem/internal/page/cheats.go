package page

import (
	"slices"

	"github.com/nullmodem-net/nullmodem/emu"
)

type (
	cheatFileView struct {
		Path    string      `json:"path"`
		Problem string      `json:"problem"`
		Cheats  []cheatView `json:"cheats"`
	}
	cheatView struct {
		Cheat   emu.Cheat `json:"cheat"`
		On      bool      `json:"on"`
		Problem string    `json:"problem"`
	}
)

// listCheats lists a game's cheats by file. Any that are on and in none of the files, as a
// former host's may be, come first with no path.
func listCheats(s *Server, c command) (any, error) {
	on := s.app.CheatsOn(c.Game)
	files, err := s.app.CheatFiles(c.Game)
	views, others := []cheatFileView{}, slices.Clone(on)
	for _, file := range files {
		view := cheatFileView{file.Path, errorText(file.Err), []cheatView{}}
		for _, cheat := range file.Cheats {
			view.Cheats = append(view.Cheats, cheatView{cheat.Cheat, slices.Contains(on, cheat.Cheat), errorText(cheat.Problem)})
			others = slices.DeleteFunc(others, func(c emu.Cheat) bool { return c == cheat.Cheat })
		}
		views = append(views, view)
	}
	if len(others) > 0 {
		foreign := cheatFileView{Cheats: viewAll(others, func(c emu.Cheat) cheatView { return cheatView{Cheat: c, On: true} })}
		return slices.Insert(views, 0, foreign), nil
	}
	return views, err
}
