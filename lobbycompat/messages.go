package lobbycompat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/nullmodem-net/nullmodem/internal/printable"
)

// apiVersion is the netplay_version of all three frontends.
const apiVersion = 17

// The values of accept, after 0 for success.
const (
	wrongPassword = iota + 1
	mismatch
	roomFull
	nameTaken
	roomGone
	badName
	badEmulator
	badAuth
	notPlayerOne
	wrongRoom
	alreadyRunning
	otherFailure
)

// request is a message from a frontend. Any field may be missing or null.
type request struct {
	Type     string    `json:"type"`
	Player   string    `json:"player_name"`
	Build    string    `json:"client_sha"`
	Version  int       `json:"netplay_version"`
	Emulator string    `json:"emulator"`
	AuthTime string    `json:"authTime"`
	Auth     string    `json:"auth"`
	Message  string    `json:"message"`
	Room     *roomSent `json:"room"`
}

type roomSent struct {
	roomShown
	Password     string `json:"password"`
	BufferTarget int    `json:"buffer_target"`
	// OtherName is how the protocol's documentation spells room_name in an edit.
	OtherName string `json:"name"`
}

// roomShown leaves no field out, and has no null: gopher64 would crash.
type roomShown struct {
	Name      string            `json:"room_name"`
	Game      string            `json:"game_name"`
	MD5       string            `json:"MD5"`
	Port      int               `json:"port"`
	Protected bool              `json:"protected"`
	Features  map[string]string `json:"features"`
}

// reply is a message to a frontend. Nothing that it points to changes afterwards.
type reply struct {
	Type    string      `json:"type"`
	Accept  int         `json:"accept"`
	Message string      `json:"message,omitempty"`
	Player  string      `json:"player_name,omitempty"`
	Players []string    `json:"player_names,omitempty"`
	Room    *roomShown  `json:"room,omitempty"`
	Rooms   []roomShown `json:"rooms,omitzero"`
}

// refusal is an error with its value of accept.
type refusal struct {
	accept int
	reason string
}

func (r refusal) Error() string { return r.reason }

func refuse(accept int, format string, args ...any) error {
	return refusal{accept, fmt.Sprintf(format, args...)}
}

var (
	errNoRoomSent = refusal{wrongRoom, "The request names no room."}
	errRoomGone   = refusal{roomGone, "The room has closed."}
	errRunning    = refusal{alreadyRunning, "The game has begun already."}
	errFull       = refusal{roomFull, "The room is full."}
	errPassword   = refusal{wrongPassword, "The password is wrong."}
	errSlow       = refusal{otherFailure, "The room is slow to answer. Check the password, and join again in a moment."}
	errAttempts   = refusal{wrongPassword, "There were too many wrong passwords. Try again in half a minute."}
)

func refusalOf(kind string, err error) reply {
	r := refusal{otherFailure, err.Error()}
	errors.As(err, &r)
	return reply{Type: kind, Accept: r.accept, Message: plain(r.reason)}
}

// Qt takes any text with a tag, or with "&lt;", for HTML. Escaping would show as such
// wherever it does not, so these are replaced with what looks like them.
var unmarked = strings.NewReplacer("<", "‹", ">", "›", "&lt;", "＆lt;")

// plain makes text one line that no frontend takes for markup. A second time changes nothing.
func plain(text string) string {
	text = strings.Map(func(r rune) rune {
		if printable.Steers(r) && !unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
	return unmarked.Replace(strings.Join(strings.Fields(text), " "))
}

// plainFeatures leaves no markup in a room's features, and changes nothing else: they are
// compared between frontends. Cheats are JSON, and are looked up by names that may hold
// "<", so they are escaped to what decodes the same. Frontends show those names as text.
func plainFeatures(features map[string]string) map[string]string {
	safe := make(map[string]string, len(features))
	for _, key := range slices.Sorted(maps.Keys(features)) {
		value := unmarked.Replace(features[key])
		if given := []byte(features[key]); value != features[key] && json.Valid(given) {
			var escaped bytes.Buffer
			json.HTMLEscape(&escaped, given)
			value = escaped.String()
		}
		safe[unmarked.Replace(key)] = value
	}
	return safe
}

// clip cuts text, between characters, to a number of bytes.
func clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
