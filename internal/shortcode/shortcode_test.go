package shortcode

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Members of different releases must agree on a room's code.
func TestCodesNeverChange(t *testing.T) {
	code := Derive(Invite, []byte("key"))
	got := fmt.Sprintf("%v %x %.8x", code, code.Place(), sha256.Sum256([]byte(strings.Join(words, " "))))
	if want := "ultra-polygon-yellow-darwin-first c0e63ee951bf7695 b37c37bbfcd4299a"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCodeSurvivesChat(t *testing.T) {
	for _, kind := range []Kind{Invite, Contact} {
		code := Derive(kind, []byte("key"))
		for _, between := range []string{"-", " ", " \r\n> ", ", ", "–", "\u00a0", "_"} {
			text := "“" + strings.ToUpper(strings.Join(code.words, between)) + "”.\n"
			if got, err := Parse(text); err != nil || got.String() != code.String() || got.Kind() != kind {
				t.Errorf("%q gave %v, %v", text, got, err)
			}
		}
	}
}

func TestSlipsAreNamed(t *testing.T) {
	w := Derive(Invite, []byte("key")).words
	for text, want := range map[string]string{
		strings.Join(w[:4], "-"):            "4 words",
		strings.Join(w[:4], "-") + "-zebar": `"zebar"`,
	} {
		if _, err := Parse(text); !errors.Is(err, ErrMistyped) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want a word of %s", text, err, want)
		}
	}
	missed := 0
	for _, other := range words {
		if _, err := Parse(strings.Join(append(w[:4:4], other), " ")); err == nil {
			missed++
		}
	}
	if missed > len(words)/12 {
		t.Errorf("%d of %d wrong last words pass", missed, len(words))
	}
	for _, text := range []string{"", "den", "the room of my brother", "192.168.1.20", strings.Repeat("alpha ", 500)} {
		if _, err := Parse(text); !errors.Is(err, ErrNoCode) {
			t.Errorf("%.40q gave %v", text, err)
		}
	}
}

func TestPlaceTellsNothingOfTheSecretWords(t *testing.T) {
	a, b := Derive(Invite, []byte("a")), Derive(Invite, []byte("b"))
	mixed := Code{slices.Concat(a.words[:placeWords], b.words[placeWords:])}
	if mixed.Place() != a.Place() || a.Place() == b.Place() {
		t.Errorf("%v, %v and %v are at %x, %x and %x", a, b, mixed, a.Place(), b.Place(), mixed.Place())
	}
}

func FuzzParse(f *testing.F) {
	f.Add(Derive(Contact, nil).String())
	f.Fuzz(func(t *testing.T, text string) {
		if code, err := Parse(text); err == nil {
			if again, err := Parse(code.String()); err != nil || again.Place() != code.Place() {
				t.Errorf("%q was read as %v, which gives %v, %v", text, code, again, err)
			}
		}
	})
}

func TestCodeIsFoundInALineOfChat(t *testing.T) {
	for i := range 200 {
		code := Derive(Invite+Kind(i%2), fmt.Append(nil, i))
		spaced := strings.Join(code.words, " ")
		for _, text := range []string{
			`nullmodem join --internet "` + spaced + `"`,
			"nullmodem join --internet " + code.String() + " GAME",
			"hello " + code.String() + " pizza later?",
			"[12:01] ann: come play: " + spaced + " !",
			"nullmodem join " + spaced,
			spaced + " please",
			"the code is " + spaced + " and I am waiting",
			"hello, “" + spaced + "”, pizza",
			code.String() + " I said, " + spaced,
		} {
			if got, err := Parse(text); err != nil || got.String() != code.String() {
				t.Fatalf("%q gave %v, %v", text, got, err)
			}
		}
	}
}

func TestDoubtfulLinesAreRefused(t *testing.T) {
	a, b := Derive(Invite, []byte("a")), Derive(Contact, []byte("b"))
	for text, want := range map[string]string{
		"room " + a.String() + " or me: " + b.String():                  "more than one",
		"nullmodem join " + strings.Join(a.words[:4], "-") + " GAME":    "4 words",
		"nullmodem join " + strings.Join(a.words[:4], "-") + "-zebar x": `"zebar"`,
	} {
		if _, err := Parse(text); !errors.Is(err, ErrMistyped) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want a word of %s", text, err, want)
		}
	}
	// Now and then the first five words of a contact are an invite.
	for i := range 200 {
		text := "add me: " + strings.Join(append(Derive(Contact, fmt.Append(nil, i)).words[:5], "zebar"), "-")
		if code, err := Parse(text); !errors.Is(err, ErrMistyped) {
			t.Fatalf("%q gave %v, %v", text, code, err)
		}
	}
}
