package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testcarts"
	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

// pageSocket is a program's page, without the browser.
type pageSocket struct {
	t    *testing.T
	ctx  context.Context
	conn *websocket.Conn

	State struct {
		Me    struct{ Name string }
		Rooms []struct{ Name string }
		Room  *struct {
			Name    string
			Members []struct{ Loaded bool }
		}
		Game *struct {
			Mode, Title string
			Position    struct{ Ended bool }
		}
		Library struct{ Folders, Given []string }
	}
	Result string
}

func openPage(t *testing.T, page string) *pageSocket {
	t.Helper()
	return openPageOn(t, testnet.Loopback(t), page)
}

func openPageOn(t *testing.T, machine *testnet.Host, page string) *pageSocket {
	t.Helper()
	dial := func(_ context.Context, network, address string) (conn net.Conn, err error) {
		machine.Do(func() { conn, err = net.Dial(network, address) })
		return conn, err
	}
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: &http.Transport{DialContext: dial}}}
	link, err := url.Parse(page)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	conn, _, err := websocket.Dial(ctx, "ws://"+link.Host+"/socket/1?token="+link.Fragment, options) //nolint:bodyclose // Dial closes the body itself
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	return &pageSocket{t: t, ctx: ctx, conn: conn}
}

func (p *pageSocket) send(command fields) {
	p.t.Helper()
	if err := wsjson.Write(p.ctx, p.conn, command); err != nil {
		p.t.Fatal(err)
	}
}

func (p *pageSocket) until(holds func() bool) {
	p.t.Helper()
	for !holds() {
		kind, message, err := p.conn.Read(p.ctx)
		if err == nil && kind == websocket.MessageText {
			err = json.Unmarshal(message, p)
		}
		if err != nil {
			p.t.Fatalf("%v, with the state %+v", err, p.State)
		}
	}
}

func TestHostOpensItsRoomOnThePageAndASecondPlayerSeesIt(t *testing.T) {
	program := testnet.Loopback(t).Nullmodem("host", "--room", "den", "--no-browser", "--name", "ada")
	first := openPage(t, program.Wait("ready").Text("page"))
	first.until(func() bool { return first.State.Room != nil && first.State.Room.Name == "den" })
	first.send(fields{"id": 1, "do": "second"})
	first.until(func() bool { return first.Result != "" })

	second := openPage(t, first.Result)
	second.until(func() bool { return len(second.State.Rooms) == 1 && second.State.Rooms[0].Name == "den" })
	if name := second.State.Me.Name; name != "ada 2" {
		t.Errorf("the second player is called %q", name)
	}
	first.send(fields{"id": 2, "do": "quit"})
	if status := program.ExitStatus(); status != 0 {
		t.Errorf("quitting from the page gave status %d", status)
	}
}

func TestRunAndReplayShowTheirGameOnThePage(t *testing.T) {
	machine := testnet.Loopback(t)
	recording := filepath.Join(t.TempDir(), "short.nmrec")
	played := machine.Nullmodem("run", "--no-browser", "--frames", "20", "--bot", "1", "--record", recording)
	if page := played.Wait("ready").Text("page"); !strings.HasPrefix(page, "http://127.0.0.1:") || played.ExitStatus() != 0 {
		t.Fatalf("run had the page %q, and status %d", page, played.ExitStatus())
	}

	replayed := machine.Nullmodem("replay", recording, "--no-browser")
	page := openPage(t, replayed.Wait("ready").Text("page"))
	page.send(fields{"do": "attend", "watching": true})
	page.until(func() bool {
		return page.State.Game != nil && page.State.Game.Mode == "replay" && page.State.Game.Position.Ended
	})
	page.send(fields{"id": 1, "do": "leave"})
	if got, want := replayed.Wait("done").Text("fingerprint"), played.Wait("done").Text("fingerprint"); got != want || replayed.ExitStatus() != 0 {
		t.Errorf("the replay ended on %s, want %s, with status %d", got, want, replayed.ExitStatus())
	}
}

func TestRunAndReplayAreTitledByTheGame(t *testing.T) {
	dir, machine := t.TempDir(), testnet.Loopback(t)
	game, recording := filepath.Join(dir, "Swap Meet.ngc"), filepath.Join(dir, "short.nmrec")
	if err := os.WriteFile(game, testcarts.Trader(0), 0o600); err != nil {
		t.Fatal(err)
	}
	machine.Nullmodem("run", game, "--frames", "5", "--record", recording).ExitStatus()
	for _, args := range [][]string{{"run", game}, {"replay", recording, game}} {
		page := openPage(t, machine.Nullmodem(append(args, "--no-browser")...).Wait("ready").Text("page"))
		if page.until(func() bool { return page.State.Game != nil }); page.State.Game.Title != "Swap Meet" {
			t.Errorf("the page of %s is titled %q", args[0], page.State.Game.Title)
		}
	}
}

func TestFoldersOfTheCommandLineAreListedAndNotStored(t *testing.T) {
	given, added := t.TempDir(), t.TempDir()
	page := openPage(t, testnet.Loopback(t).Nullmodem("--no-browser", "--lobby", "off", "--games", given).Wait("ready").Text("page"))
	page.send(fields{"id": 1, "do": "folder", "path": added, "on": true})
	library := &page.State.Library
	page.until(func() bool { return len(library.Folders) > 0 })
	if !slices.Equal(library.Given, []string{given}) || !slices.Equal(library.Folders, []string{added}) {
		t.Errorf("got %+v", *library)
	}
}

func TestBrowserIsGivenALinkWithoutTheToken(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a system whose browser is opened by xdg-open")
	}
	dir := t.TempDir()
	// It fails, so that the program says when it has run.
	opener := "#!/bin/sh\necho \"$1\" > \"$0.link\"\nexit 1\n"
	if err := os.WriteFile(filepath.Join(dir, "xdg-open"), []byte(opener), 0o700); err != nil {
		t.Fatal(err)
	}
	cmd := testnet.Loopback(t).NullmodemCommand("--no-browser=false", "--lobby", "off")
	cmd.Env = append(cmd.Environ(), "PATH="+dir)
	program := testnet.Start(t, cmd)
	program.WaitFor("warning", func(e testnet.Event) bool { return strings.Contains(e.Text("text"), "cannot open a browser") })
	opened, err := os.ReadFile(filepath.Join(dir, "xdg-open.link"))
	base, token, _ := strings.Cut(program.Wait("ready").Text("page"), "#")
	if err != nil || !strings.HasPrefix(string(opened), base+"#") || strings.Contains(string(opened), token) {
		t.Errorf("the browser was given %q (%v) for the page %s#%s", opened, err, base, token)
	}
}

func TestPageAddressInUseIsNamed(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	program := testnet.Loopback(t).Nullmodem("run", "--no-browser", "--page", taken.Addr().String())
	if status, said := program.ExitStatus(), program.Stderr(); status != 1 || !strings.Contains(said, taken.Addr().String()) || !strings.Contains(said, "--page") {
		t.Errorf("status %d: %s", status, said)
	}
}
