package discovery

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
	code := InviteCode([]byte("key"))
	got := fmt.Sprintf("%v %x %.8x", code, code.ID(), sha256.Sum256([]byte(strings.Join(wordList, " "))))
	if want := "ultra-polygon-yellow-darwin-first c0e63ee951bf7695 b37c37bbfcd4299a"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCodeSurvivesChat(t *testing.T) {
	for _, kind := range []int{inviteWords, contactWords} {
		code := deriveCode(kind, []byte("key"))
		for _, between := range []string{"-", " ", " \r\n> ", ", ", "–", "\u00a0", "_"} {
			text := "“" + strings.ToUpper(strings.Join(code.words, between)) + "”.\n"
			if got, err := parseCode(text); err != nil || got.String() != code.String() || len(got.words) != kind {
				t.Errorf("%q gave %v, %v", text, got, err)
			}
		}
	}
}

func TestTyposAreNamed(t *testing.T) {
	w := InviteCode([]byte("key")).words
	for text, want := range map[string]string{
		strings.Join(w[:4], "-"):            "4 words",
		strings.Join(w[:4], "-") + "-zebar": `"zebar"`,
	} {
		if _, err := parseCode(text); !errors.Is(err, ErrMistypedCode) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want a word of %s", text, err, want)
		}
	}
	missed := 0
	for _, other := range wordList {
		if _, err := parseCode(strings.Join(append(w[:4:4], other), " ")); err == nil {
			missed++
		}
	}
	if missed > len(wordList)/12 {
		t.Errorf("%d of %d wrong last words pass", missed, len(wordList))
	}
	for _, text := range []string{"", "den", "the room of my brother", "192.168.1.20", strings.Repeat("alpha ", 500)} {
		if _, err := parseCode(text); !errors.Is(err, errNoCode) {
			t.Errorf("%.40q gave %v", text, err)
		}
	}
}

func TestACodesIDTellsNothingOfTheSecretWords(t *testing.T) {
	a, b := InviteCode([]byte("a")), InviteCode([]byte("b"))
	mixed := Code{slices.Concat(a.words[:publicWords], b.words[publicWords:])}
	if mixed.ID() != a.ID() || a.ID() == b.ID() {
		t.Errorf("%v, %v and %v are at %x, %x and %x", a, b, mixed, a.ID(), b.ID(), mixed.ID())
	}
}

func TestCodeIsFoundInALineOfChat(t *testing.T) {
	for i := range 200 {
		code := deriveCode(inviteWords+i%2, fmt.Append(nil, i))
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
			if got, err := parseCode(text); err != nil || got.String() != code.String() {
				t.Fatalf("%q gave %v, %v", text, got, err)
			}
		}
	}
}

func TestDoubtfulLinesAreRefused(t *testing.T) {
	a, b := InviteCode([]byte("a")), ContactCode([]byte("b"))
	for text, want := range map[string]string{
		"room " + a.String() + " or me: " + b.String():                  "more than one",
		"nullmodem join " + strings.Join(a.words[:4], "-") + " GAME":    "4 words",
		"nullmodem join " + strings.Join(a.words[:4], "-") + "-zebar x": `"zebar"`,
	} {
		if _, err := parseCode(text); !errors.Is(err, ErrMistypedCode) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want a word of %s", text, err, want)
		}
	}
	// Now and then the first five words of a contact are an invite.
	for i := range 200 {
		text := "add me: " + strings.Join(append(ContactCode(fmt.Append(nil, i)).words[:5], "zebar"), "-")
		if code, err := parseCode(text); !errors.Is(err, ErrMistypedCode) {
			t.Fatalf("%q gave %v, %v", text, code, err)
		}
	}
}
