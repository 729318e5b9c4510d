package page

import (
	"time"

	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/app"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/buildbot"
	"github.com/nullmodem-net/nullmodem/cmd/nullmodem/internal/play"
)

// These are the sections of the state, which web/store.js also describes.
type (
	meView struct {
		Name      string   `json:"name"`
		Addresses []string `json:"addresses"`
		Port      int      `json:"port"`
		System    string   `json:"system"`
		Offline   bool     `json:"offline"`
		Trouble   string   `json:"trouble"`
		Code      string   `json:"code"`
		Contact   string   `json:"contact"`
		Internet  string   `json:"internet"`
		Published bool     `json:"published"`
		Group     string   `json:"group"`
	}
	friendView struct {
		ID           string `json:"id"`
		Name         string `json:"name"`
		Online       bool   `json:"online"`
		OtherVersion bool   `json:"otherVersion"`
	}
	personView struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	}
	listedView struct {
		ID      uint64 `json:"id,string"`
		Name    string `json:"name"`
		Game    string `json:"game"`
		Players int    `json:"players"`
		Seats   int    `json:"seats"`
		Ping    int    `json:"ping"`
		Locked  bool   `json:"locked"`
		Running bool   `json:"running"`
		Public  bool   `json:"public"`
		Have    bool   `json:"have"`
		Outside string `json:"outside"`
	}
	memberView struct {
		ID     string `json:"id"`
		Name   string `json:"name"`
		Locals int    `json:"locals"`
		Seat   int    `json:"seat"`
		Me     bool   `json:"me"`
		Host   bool   `json:"host"`
		Ready  bool   `json:"ready"`
		Loaded bool   `json:"loaded"`
		Away   bool   `json:"away"`
		Idle   bool   `json:"idle"`
		Silent bool   `json:"silent"`
		Ping   int    `json:"ping"`
		Path   string `json:"path"`

		OwnLocals int         `json:"ownLocals"`
		OwnSeats  []int       `json:"ownSeats"`
		Guests    []guestView `json:"guests"`
	}
	offerView struct {
		Earlier bool      `json:"earlier"`
		Time    time.Time `json:"time"`
	}
	roomView struct {
		Name      string       `json:"name"`
		Code      string       `json:"code"`
		Public    bool         `json:"public"`
		Invite    string       `json:"invite"`
		Locked    bool         `json:"locked"`
		Running   bool         `json:"running"`
		Members   []memberView `json:"members"`
		Game      string       `json:"game"`
		Hash      string       `json:"hash"`
		Cartridge string       `json:"cartridge"`
		Core      string       `json:"core"`
		Problem   string       `json:"problem"`
		Obstacle  string       `json:"obstacle"`
		Punching  bool         `json:"punching"`
		Rules     app.Rules    `json:"rules"`
		Automatic bool         `json:"automatic"`
		Stuck     bool         `json:"stuck"`
		Awaited   []string     `json:"awaited"`

		Link linkView `json:"link"`

		LacksGame bool           `json:"lacksGame"`
		LacksCore *buildbot.Core `json:"lacksCore"`
	}
	lineView struct {
		ID   uint64 `json:"id"`
		Seat int    `json:"seat"`
		Name string `json:"name"`
		Text string `json:"text"`
	}
	optionView struct {
		Key    string   `json:"key"`
		Title  string   `json:"title"`
		Help   string   `json:"help"`
		Values []string `json:"values"`
		Value  string   `json:"value"`
		Port   int      `json:"port"`
	}
	gameView struct {
		Mode      string `json:"mode"`
		Run       string `json:"run"`
		Title     string `json:"title"`
		Locals    int    `json:"locals"`
		Paused    bool   `json:"paused"`
		PausedBy  string `json:"pausedBy"`
		Joining   bool   `json:"joining"`
		StateHave int    `json:"stateHave"`
		StateSize int    `json:"stateSize"`
		Ended     string `json:"ended"`

		Speed     float64        `json:"speed,omitempty"`
		Rewinding bool           `json:"rewinding,omitempty"`
		Position  *play.Position `json:"position,omitempty"`
		SeekTo    int            `json:"seekTo,omitempty"`
	}
	meterView struct {
		Frame    int `json:"frame"`
		Ping     int `json:"ping"`
		Delay    int `json:"delay"`
		Rollback int `json:"rollback"`
	}
)
