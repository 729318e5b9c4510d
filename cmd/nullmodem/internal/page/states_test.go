package page

import (
	"bytes"
	"flag"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
	"github.com/nullmodem-net/nullmodem/internal/home"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testgames"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

var playFor = flag.Duration("play", 0, "how long a match lasts, at least, before it is ended or killed and then continued")

// pressFirst is like press, for the first button whose label begins with a text.
func (w *window) pressFirst(text string) {
	w.t.Helper()
	w.await(`[...(document.querySelector("dialog") ?? document).querySelectorAll("button:enabled")]
		.filter((b) => b.ariaLabel?.startsWith(%s)).some((b) => (b.focus(), true))`, encode(text))
	w.key("Enter", true)
	w.key("Enter", false)
}

func (w *window) seePictures() {
	w.t.Helper()
	w.await(`document.querySelector("img.shot")?.naturalWidth > 0`)
}

// friend is a player's program, as a process of its own, and its page.
type friend struct {
	*window
	*testnet.Process
	home string
}

// savesIn returns the number in each of a home folder's saves of testgames.Saver that match a folder.
func savesIn(home, folder string) (all []int) {
	paths, _ := filepath.Glob(filepath.Join(home, "saves", folder, "*.srm"))
	for _, path := range paths {
		if save, _ := os.ReadFile(path); len(save) > 0 {
			all = append(all, int(save[0]))
		}
	}
	return all
}

// continueAfter has ada and bob play a game that counts its saves, stop, and go on with bob as host.
func continueAfter(t *testing.T, mayLose time.Duration, stop func(ada, bob friend)) {
	testgames.Core(t, "nestopia")
	t.Parallel()
	path, browser, machine := testgames.Saver(t, 1), startChromium(t), testnet.Loopback(t)
	game, err := play.LoadGame(path)
	must(t, err)
	start := func(name, home string, args ...string) friend {
		p := machine.Nullmodem(append(args, "--no-browser", "--name", name, "--home", home, "--games", filepath.Dir(path))...)
		return friend{browser.open(p.Wait("ready").Text("page")), p, home}
	}
	gather := func(host, guest friend, guestName string) {
		guest.press("Join den")
		host.press("Let " + guestName + " in")
		guest.press("Ready")
		host.seeGuestReady()
		guest.await(`document.querySelector(".seats li").textContent.startsWith("P1ada")`)
		host.screenshot("room")
		host.press("Start")
	}
	ada := start("ada", t.TempDir(), "host", path, "--room", "den")
	bob := start("bob", t.TempDir(), "--lobby", "off", "--peer", ada.Wait("ready").Texts("addrs")[0])
	must(t, home.WriteFile(filepath.Join(bob.home, "saves", "saver-"+game.Hash[:12]+".srm"), bytes.Repeat([]byte{200}, 8192)))
	gather(ada, bob, "bob")
	time.Sleep(*playFor)
	eventually(t, "an automatic state on both machines", func() bool {
		return len((&play.Config{Dir: ada.home}).Stops()) > 0 && len((&play.Config{Dir: bob.home}).Stops()) > 0
	})
	eventually(t, "the host's save", func() bool { return len(savesIn(ada.home, "")) > 0 })
	stop(ada, bob)
	reached := savesIn(ada.home, "")[0]

	bob = start("bob", bob.home, "--lobby", "off")
	ada = start("ada", ada.home, "--lobby", "off", "--peer", bob.Wait("ready").Texts("addrs")[0])
	bob.see("With ada")
	bob.seePictures()
	bob.screenshot("continue")
	bob.press("Continue saver where we stopped")
	bob.see("The game will go on from")
	gather(bob, ada, "ada")
	if a, b := ada.Wait("start").Int("seat"), bob.Wait("start").Int("seat"); a != 0 || b != 1 {
		t.Errorf("ada has seat %d, and bob %d", a, b)
	}
	ada.see("The host has loaded a state")
	eventually(t, "the game to save again", func() bool { return len(savesIn(ada.home, "matches/*")) > 0 })
	bob.press("End game")
	bob.press("End game")

	// The second match's recording shows the number at which it began.
	var ram []byte
	recording, dump := bob.Wait("recorded").Text("path"), filepath.Join(t.TempDir(), "ram")
	if machine.Nullmodem("replay", recording, path, "--headless", "--frames", "1", "--dump-ram", dump).ExitStatus() == 0 {
		ram, err = os.ReadFile(dump)
	}
	if err != nil || ram == nil {
		t.Fatalf("the recording does not replay: %v", err)
	}
	lost := time.Duration(reached-int(ram[0])) * testgames.SaveEvery * time.Second / 60
	if t.Logf("it stopped at save %d, and went on from %d: %v lost", reached, ram[0], lost); ram[0] < 2 || lost.Abs() > mayLose {
		t.Error("it did not go on from where it stopped")
	}
	if a, b := savesIn(ada.home, "")[0], savesIn(bob.home, "")[0]; a != reached || b != 200 {
		t.Errorf("the players' own saves have changed, to %d and %d", a, b)
	}
}

func TestAMatchThatEndedIsContinuedWithTheOtherPlayerAsHost(t *testing.T) {
	continueAfter(t, time.Second, func(ada, bob friend) {
		// Past the first automatic state, so that only the last can pass.
		first := savesIn(ada.home, "")[0]
		eventually(t, "more saves", func() bool { return savesIn(ada.home, "")[0] > first+2 })
		ada.press("End game")
		ada.press("End game")
		ada.see("Continue where we stopped")
		for _, f := range []friend{bob, ada} {
			f.press("Quit")
			f.press("Quit")
			if status := f.ExitStatus(); status != 0 {
				t.Errorf("quitting gave status %d", status)
			}
		}
	})
}

func TestAMatchThatWasKilledIsContinuedAndLosesAtMostAMinute(t *testing.T) {
	continueAfter(t, time.Minute, func(ada, bob friend) {
		ada.Kill()
		bob.Kill()
	})
}

// withGames serves a page whose library is a folder.
func withGames(t *testing.T, dir string) *Server {
	testgames.Core(t, "nestopia")
	t.Parallel()
	s := listen(t, "ada")
	must(t, s.app.Home.Update(func(settings *home.Settings) { settings.GameDirs = []string{dir} }))
	s.app.Scan()
	return run(t, s)
}

// pick gives the dialog's file chooser a file.
func (w *window) pick(name string, content []byte) {
	w.t.Helper()
	w.await(`(() => {
		const input = document.querySelector("dialog input"), files = new DataTransfer();
		files.items.add(new File([Uint8Array.from(atob(%s), (c) => c.charCodeAt(0))], %s));
		input.files = files.files;
		return input.dispatchEvent(new Event("change"));
	})()`, encode(content), encode(name))
}

func TestSavesAndStatesAreHandledInThePage(t *testing.T) {
	s, downloads := withGames(t, filepath.Dir(testgames.Saver(t, 1))), t.TempDir()
	dir, w := s.app.Home.Dir(), startChromium(t).open(s.URL())
	must(t, w.try("", "Browser.setDownloadBehavior", object{"behavior": "allow", "downloadPath": downloads}, nil))
	w.press("Library")
	w.press("Saves of saver")
	w.see("The game has saved nothing yet")
	w.pick("old.sav", bytes.Repeat([]byte{10}, 8192))
	w.see("old.sav is imported")
	w.pick("new.sav", bytes.Repeat([]byte{100}, 8192))
	w.see("new.sav is imported")
	w.pick("saver.state", []byte("RASTATE"))
	w.see("saver.state: it is not a nullmodem state")
	w.pressFirst("Export: Your save")
	eventually(t, "the download", func() bool {
		save, _ := os.ReadFile(filepath.Join(downloads, "saver.srm"))
		return bytes.Equal(save, bytes.Repeat([]byte{100}, 8192))
	})

	w.pressFirst("Play: An earlier save")
	eventually(t, "a save that follows the earlier one", func() bool { return len(savesIn(dir, "matches/*")) > 0 })
	w.key("F2", true)
	w.see("The state is saved")
	library, _ := s.app.Library()
	if err := s.app.Import(library.Games[0].Hash, "late.sav", []byte{1}); err == nil {
		t.Error("a save was replaced under a running game")
	}
	w.press("States (F4)")
	w.seePictures()
	w.screenshot("states")
	made, _ := filepath.Glob(filepath.Join(dir, "states", "*.nmstate"))
	whole, err := os.ReadFile(made[0])
	must(t, err)
	must(t, os.WriteFile(made[0], whole[:len(whole)-9], 0o600))
	w.pressFirst("Load: state of")
	w.see(made[0] + ": it is damaged")
	must(t, os.WriteFile(made[0], whole, 0o600))
	w.pressFirst("Load: state of")
	w.see("this game saves apart")
	w.press("Stop")

	w.see("Host a room")
	w.press("Library")
	w.press("Saves of saver")
	w.pressFirst("Make it mine: From a match")
	w.see("That is your save now")
	w.screenshot("saves")
	if mine, earlier := savesIn(dir, ""), savesIn(dir, "earlier/*"); mine[0] <= 10 || mine[0] >= 100 || len(earlier) != 2 || earlier[1] != 100 {
		t.Errorf("the player's save is %v, and the earlier ones %v", mine, earlier)
	}
}

func TestWhatVersionOneSavedIsListedAndNothingElseIsServed(t *testing.T) {
	const samples = "../../../../testdata/v1"
	games, err := filepath.Abs(samples + "/games")
	must(t, err)
	s := withGames(t, games)
	must(t, os.CopyFS(filepath.Join(s.app.Home.Dir(), "saves"), os.DirFS(samples+"/home/saves")))
	eventually(t, "the library", func() bool { library, _ := s.app.Library(); return len(library.Games) == 3 })
	library, _ := s.app.Library()
	get := func(query string) (int, []byte) {
		answer, err := http.Get("http://" + s.addr.String() + "/files/1/" + query)
		must(t, err)
		defer answer.Body.Close()
		body, err := io.ReadAll(answer.Body)
		must(t, err)
		return answer.StatusCode, body
	}
	token, listed := "&token="+s.guard.token, 0
	for _, title := range library.Games {
		view, err := listSaves(s, command{Game: title.Hash})
		must(t, err)
		for _, save := range view.(savesView).Saves {
			listed++
			query := "save?game=" + title.Hash + "&path=" + url.QueryEscape(save.Path)
			stored, _ := os.ReadFile(filepath.Join(samples, "home/saves", filepath.Base(save.Path)))
			if _, got := get(query + token); !bytes.Equal(got, stored) {
				t.Errorf("%s is exported as %.100q", save.Path, got)
			}
			if status, _ := get(query); status != http.StatusForbidden {
				t.Errorf("with no token, it gave status %d", status)
			}
		}
	}
	if listed != 2 {
		t.Errorf("%d saves are listed", listed)
	}
	settings := url.QueryEscape(filepath.Join(s.app.Home.Dir(), "settings.json"))
	for _, query := range []string{"state?file=../settings.json", "save?game=" + library.Games[0].Hash + "&path=" + settings} {
		if status, body := get(query + token); status == http.StatusOK {
			t.Errorf("%s gave %q", query, body)
		}
	}
}
