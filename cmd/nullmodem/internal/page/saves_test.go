package page

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

func TestASaveIsOfferedAloneAndInARoom(t *testing.T) {
	testgames.Core(t, "nestopia")
	path := testgames.Saver(t, 1)
	game, err := play.LoadGame(path)
	must(t, err)
	s := listen(t, "ada")
	must(t, s.app.Home.Update(func(settings *home.Settings) { settings.GameDirs = []string{filepath.Dir(path)} }))
	s.app.Scan()
	own := filepath.Join(s.app.Home.Dir(), "saves", "saver-"+game.Hash[:12]+".srm")
	put := func(name string, number byte) {
		path := filepath.Join(filepath.Dir(own), name)
		must(t, home.WriteFile(path, bytes.Repeat([]byte{number}, 8192)))
		must(t, os.Chtimes(path, time.Time{}, time.Now())) // the kernel's clock may not have ticked since the last save
	}
	goesOnFrom := func(number byte) {
		eventually(t, "the game to go on from the save", func() bool {
			save, _ := os.ReadFile(own)
			return len(save) > 0 && save[0] > number && save[0] < number+50
		})
	}

	put("saver-0123456789ab.srm", 100)
	w := startChromium(t).open(run(t, s).URL())
	w.press("Library")
	w.press("Play saver")
	w.see("a save of an earlier version")
	w.press("Play from it")
	goesOnFrom(100)
	w.press("Stop")
	w.see("The save is in " + own)

	put("matches/2026-01-01_120000/"+filepath.Base(own), 200)
	w.press("Library")
	w.press("Host saver")
	w.press("Open the room")
	w.see("a newer save of this game, from a match")
	w.press("Play from it")
	w.see("the earlier save is kept")
	w.press("Start")
	goesOnFrom(200)
}
