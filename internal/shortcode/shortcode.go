// Package shortcode makes and reads the invites and contacts that can be read aloud.
//
// A code is five words for an invite and six for a contact, from a list of 1,626
// that are hard to mishear. The first two are its place: they are looked up in
// the open, and anybody can work out which two a lookup was for. The rest are
// secret, and are only ever proved as a password is, one guess at a time.
//
// One sequence of words in sixteen is a code, which catches most slips before the
// network is asked. That leaves an invite 28 secret bits, and a contact, which
// lasts longer, 38.
package shortcode

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/schollz/croc/v10/src/mnemonicode"
)

// Kind is what a code stands for. Its value is the code's number of words.
type Kind int

// The kinds of code.
const (
	Invite  Kind = 5
	Contact Kind = 6
)

const (
	domain     = "nullmodem short code 1\x00"
	placeWords = 2
	oneIn      = 16
	// maxText is the most bytes in which a code is looked for.
	maxText = 1 << 10
)

// The reasons for which Parse refuses a text.
var (
	ErrNoCode   = errors.New("not a short code")
	ErrMistyped = errors.New("the code is mistyped")
)

// words leaves out the seven with which the list ends, which are there for padding.
var words = mnemonicode.WordList[:1626]

// command is what comes before an invite as it is printed. Its last word is on the list.
var command = regexp.MustCompile(`nullmodem(\.exe)?\s+join`)

// Code is a short invite or contact.
type Code struct{ words []string }

// Derive returns the code of a secret, which is the same wherever that is held.
func Derive(kind Kind, secret []byte) Code {
	for try := uint32(0); ; try++ {
		sum := sha256.Sum256(slices.Concat([]byte(domain), []byte{byte(kind)}, binary.BigEndian.AppendUint32(nil, try), secret))
		var c Code
		for i := range int(kind) {
			c.words = append(c.words, words[binary.BigEndian.Uint32(sum[4*i:])%uint32(len(words))])
		}
		if c.checks() {
			return c
		}
	}
}

func (c Code) checks() bool { return sha256.Sum256([]byte(domain + c.String()))[0]%oneIn == 0 }

// Parse reads a code, in any letter case and with anything but letters around and
// between its words. Other words may stand around it, if they leave no doubt. Text
// that is a word away from a code gives ErrMistyped, though it may be meant as
// something else.
func Parse(text string) (Code, error) {
	if len(text) > maxText {
		return Code{}, ErrNoCode
	}
	text = command.ReplaceAllString(strings.ToLower(text), "nullmodem")
	code, failure := exactly(text)
	if failure == nil {
		return code, nil
	}
	var found []Code
	try := func(pieces []string) (slip error) {
		for _, piece := range pieces {
			if code, err := exactly(piece); err == nil {
				found = append(found, code)
			} else if errors.Is(err, ErrMistyped) {
				slip = err
			}
		}
		return slip
	}
	// One sequence of words in sixteen passes for a code. So what hyphens join is
	// taken whole, and marks around some words count for more than the words beside.
	slip := try(strings.Fields(text))
	if len(found) == 0 && slip != nil {
		return Code{}, slip
	}
	if slip = try(strings.FieldsFunc(text, setsOff)); len(found) == 0 {
		failure = cmp.Or(slip, try(runs(split(text))), failure)
	}
	if len(found) == 0 {
		return Code{}, failure
	}
	if slices.ContainsFunc(found, func(c Code) bool { return !slices.Equal(c.words, found[0].words) }) {
		return Code{}, fmt.Errorf("%w: the text holds more than one; paste one alone", ErrMistyped)
	}
	return found[0], nil
}

func setsOff(r rune) bool {
	return unicode.Is(unicode.Quotation_Mark, r) || strings.ContainsRune("`*:;!?()[]", r)
}

func split(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// runs returns the stretches of a text that have only the list's words.
func runs(text []string) []string {
	runs := []string{""}
	for _, word := range text {
		if slices.Contains(words, word) {
			runs[len(runs)-1] += " " + word
		} else {
			runs = append(runs, "")
		}
	}
	return runs
}

// exactly reads a text in lower case that has no words but a code's.
func exactly(text string) (Code, error) {
	c := Code{split(text)}
	unknown := slices.DeleteFunc(slices.Clone(c.words), func(word string) bool { return slices.Contains(words, word) })
	switch n := c.Kind(); {
	case n < Invite-1 || n > Contact+1 || len(unknown) > 1:
		return Code{}, ErrNoCode
	case len(unknown) == 1:
		return Code{}, fmt.Errorf("%w: no code has the word %.40q; ask for it again", ErrMistyped, unknown[0])
	case n != Invite && n != Contact:
		return Code{}, fmt.Errorf("%w: it has %d words, where an invite has %d and a contact %d", ErrMistyped, n, Invite, Contact)
	case !c.checks():
		return Code{}, fmt.Errorf("%w: a word is wrong, missing or out of order; ask for it again", ErrMistyped)
	}
	return c, nil
}

// Kind tells an invite from a contact.
func (c Code) Kind() Kind { return Kind(len(c.words)) }

// String returns the words with hyphens between, which a shell takes as one argument.
func (c Code) String() string { return strings.Join(c.words, "-") }

// Place is the number under which the code's holder is looked up and asked for.
// It says nothing of the secret words.
func (c Code) Place() uint64 {
	sum := sha256.Sum256(fmt.Append(nil, domain, "place", len(c.words), c.words[:placeWords]))
	return binary.BigEndian.Uint64(sum[:])
}
