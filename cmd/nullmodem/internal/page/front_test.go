package page

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
)

func TestTwoPagesChooseCheatsTurnADiskAndReset(t *testing.T) {
	testgames.Core(t, "nestopia")
	const name = "<b>Lives</b>"
	disk, system := testgames.FamicomSides(t, 2)
	dir := filepath.Dir(disk)
	must(t, os.Rename(filepath.Join(system, "disksys.rom"), filepath.Join(dir, "disksys.rom")))
	write := func(text string) {
		must(t, os.WriteFile(strings.TrimSuffix(disk, ".fds")+".cht", []byte(text), 0o600))
	}
	adaPage := listen(t, "ada")
	bobPage := listen(t, "bob", adaPage.app.Node.Addrs()...)
	for _, s := range []*Server{adaPage, bobPage} {
		must(t, s.app.Home.Update(func(settings *home.Settings) { settings.GameDirs = []string{dir} }))
		s.app.Scan()
		run(t, s)
	}
	browser := startChromium(t)
	ada, bob := browser.open(adaPage.OneTimeURL()), browser.open(bobPage.OneTimeURL())
	tick := func(cheat string) {
		ada.await(`(box => box && (box.click(), true))(document.querySelector("input[aria-label='%s']"))`, cheat)
	}

	write("\x00\x01")
	ada.press("Library")
	ada.press("Cheats of sides")
	ada.see("sides.cht: it is damaged")
	ada.press("Done")
	write("cheat0_desc = " + name + "\ncheat0_code = 0300:42\ncheat1_desc = Gold\ncheat1_code = 0301:42\ncheat2_desc = Odd\ncheat2_code = %%")
	ada.press("Cheats of sides")
	ada.see("characters that no code has")
	tick(name)
	game, err := play.LoadGame(disk)
	must(t, err)
	eventually(t, "the cheat to be on", func() bool { return len(adaPage.app.CheatsOn(game.Hash)) == 1 })
	ada.press("Done")
	ada.press("Host sides")
	ada.press("Open the room")
	bob.press("Join ada’s room")
	ada.press("Let bob in")
	bob.see("Cheats are on: " + name)
	ada.press("Cheats")
	tick("Gold")
	bob.see("Cheats are on: " + name + ", Gold")
	ada.screenshot("cheats")
	bob.screenshot("banner")
	ada.press("Done")
	bob.press("Ready")
	ada.seeGuestReady()
	ada.press("Start")

	bob.see("2 cheats")
	bob.press("Change the disc")
	bob.press("Disk 1, side B")
	ada.see("bob put in “Disk 1, side B”")
	ada.press("Change the disc")
	ada.await(`document.querySelector("dialog .tag")?.parentElement.textContent.includes("side B")`)
	ada.screenshot("discs")
	ada.press("Close")
	ada.press("Reset the console")
	ada.press("Reset")
	bob.see("ada reset the console")
	bob.screenshot("bar")
}
