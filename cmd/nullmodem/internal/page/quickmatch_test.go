package page

import (
	"testing"

	"github.com/nullmodem-net/nullmodem/internal/testkit/testnet"
)

func TestQuickMatchInThePage(t *testing.T) {
	in := testnet.NewInternet(t)
	relay := in.Server().Nullmodem("relay").Wait("ready").Texts("addrs")[0]
	home, _ := in.Behind(testnet.HomeNAT)
	stranger := func(name string) *testnet.Process {
		machine, _ := in.Behind(testnet.HomeNAT)
		return machine.Nullmodem("match", "--name", name, "--relay", relay)
	}
	w := startChromiumOn(t, home).open(home.Nullmodem("--no-browser", "--lobby", "off", "--relay", relay, "--internet=false").Wait("ready").Text("page"))
	first := stranger("declined")
	w.see("Plug in a friend")
	w.screenshot("quick-home")
	w.press("Quick match")
	w.await(`document.querySelector("dialog form").textContent.startsWith("Opponents learn your IP address.")`)
	w.screenshot("quick-ask")
	w.press("Turn it on and look")
	w.see("Looking for an opponent at paddles")
	w.see("An opponent wants to play paddles")
	w.await(`document.title.includes("opponent") && !document.body.textContent.includes("declined")`)
	w.screenshot("quick-offer")
	first.WaitFor("opponent", func(e testnet.Event) bool { return e.Bool("offered") })
	w.press("Decline")
	first.WaitFor("opponent", func(e testnet.Event) bool { return !e.Bool("offered") })
	first.Kill()
	w.await(`!document.querySelector(".knock")`)

	second := stranger("<b>bob</b>")
	w.press("Accept")
	w.seeGameMove()
	second.Wait("start")
	w.screenshot("quick-game")
	w.press("Block <b>bob</b>")
	w.screenshot("quick-block")
	w.press("Block for good")
	w.see("Plug in a friend")
	w.press("Friends")
	w.see("<b>bob</b>")
	w.screenshot("quick-blocked")
	w.press("Unblock <b>bob</b>")
	w.await(`!document.body.textContent.includes("bob")`)
}
