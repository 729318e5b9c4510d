package lobbycompat

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/nullmodem-net/nullmodem/node"
	"github.com/nullmodem-net/nullmodem/node/lobby"
	"github.com/nullmodem-net/nullmodem/wire"
)

func FuzzPlain(f *testing.F) {
	for _, text := range []string{"<b>", "&l\x00t;", "a \x01 b", "\xff\u2028<"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := plain(text)
		if strings.ContainsAny(got, "<>") || strings.Contains(got, "&lt;") || strings.ContainsFunc(got, unicode.IsControl) || plain(got) != got {
			t.Errorf("%q became %q, and then %q", text, got, plain(got))
		}
	})
}

// Whatever a frontend may put in a room must come out the same on another node.
func FuzzRoomsSurviveTheWire(f *testing.F) {
	f.Add([]byte(`{"game_name":"<Kart>","MD5":"A","features":{"":"","cheats":"[]"}}`))
	f.Add([]byte(`{"game_name":"` + strings.Repeat("x ", maxText) + `"}`))
	f.Fuzz(func(t *testing.T, message []byte) {
		var sent roomSent
		var d details
		if json.Unmarshal(message, &sent) != nil || d.setGame(&sent) != nil {
			return
		}
		if got, err := parseDetails(d.encode()); err != nil || !slices.Equal(got.encode(), d.encode()) {
			t.Errorf("%+v came out as %+v, %v", d, got, err)
		}
	})
}

func FuzzParseDetails(f *testing.F) {
	f.Add((&details{name: "<b>", game: "<i>", md5: "<a>", features: map[string]string{"<a>": "<b>", "cheats": `["<"]`}}).encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if d, err := parseDetails(data); err == nil && (strings.Contains(fmt.Sprint(d.name, d.game, d.md5, d.features), "<") || d.features == nil) {
			t.Errorf("another node's details came through as %+v", d)
		}
	})
}

func TestCheatsKeepTheirMeaning(t *testing.T) {
	const plugin, cheats = " GLideN64  rev.1", `{"Press < & > &lt;":null}`
	got := plainFeatures(map[string]string{"gfx_plugin": plugin, "cheats": cheats})
	var names map[string]any
	if err := json.Unmarshal([]byte(got["cheats"]), &names); err != nil || got["gfx_plugin"] != plugin ||
		!reflect.DeepEqual(names, map[string]any{"Press < & > &lt;": nil}) || !reflect.DeepEqual(plainFeatures(got), got) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzSeating(f *testing.F) {
	f.Add((&seating{{name: "<b>"}}).start().Config)
	f.Fuzz(func(t *testing.T, data []byte) {
		started, _ := seatingOf(&lobby.Start{Seats: make([]string, seats), Settings: new(details).settings(), Config: data})
		claimed, _ := resolveClaims([]node.Message{{Key: seatKey(0), Data: data}}, func(claim) bool { return true })
		if names := slices.Concat(started.names(), claimed.names()); strings.Contains(strings.Join(names, ""), "<") {
			t.Errorf("another node's names came through as %q", names)
		}
	})
}

func TestEarliestClaimWins(t *testing.T) {
	var kept []node.Message
	keep := func(seat int, person, name string) claim {
		c := claim{person, uint64(len(kept)), name}
		var w wire.Writer
		c.write(&w)
		kept = append(kept, node.Message{From: person, Key: seatKey(seat), Data: w})
		return c
	}
	keep(0, "away", "Zed")
	ann, sameSeat, sameName, cy := keep(0, "a", "Ann"), keep(0, "b", "Bob"), keep(1, "b", "Ann"), keep(1, "c", "Cy")
	seated, lost := resolveClaims(kept, func(c claim) bool { return c.person != "away" })
	if seated != (seating{ann, cy}) || !reflect.DeepEqual(lost, []claim{sameSeat, sameName}) {
		t.Errorf("%v are seated, and %v have lost", seated, lost)
	}
}
