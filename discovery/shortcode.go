package discovery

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

// A code is an invite or contact that can be read aloud: five words or six, from a list
// of 1,626 that are hard to mishear. The first two are public: they are looked up in
// the open, and anybody can work out which two a lookup was for. The rest are
// secret, and are only ever proved as a password is, one guess at a time.
//
// One sequence of words in sixteen is a code, which catches most typing mistakes before
// the network is asked. That leaves an invite 28 secret bits, and a contact, which
// lasts longer, 38.
const (
	inviteWords, contactWords = 5, 6
	publicWords               = 2
	oneIn                     = 16

	codeDomain = "nullmodem short code 1\x00"
	// maxCodeText is the most bytes in which a code is looked for.
	maxCodeText = 1 << 10
)

// ErrMistypedCode is the error of words that are nearly a code.
var ErrMistypedCode = errors.New("the code is mistyped")

// wordList leaves out the seven with which the list ends, which are there for padding.
var wordList = mnemonicode.WordList[:1626]

// joinCommand is what comes before an invite as it is printed. Its last word is on the list.
var joinCommand = regexp.MustCompile(`nullmodem(\.exe)?\s+join`)

// Code is a short invite or contact.
type Code struct{ words []string }

// InviteCode returns the five words for a room's secret.
func InviteCode(secret []byte) Code { return deriveCode(inviteWords, secret) }

// ContactCode returns the six words for a node's secret.
func ContactCode(secret []byte) Code { return deriveCode(contactWords, secret) }

func deriveCode(length int, secret []byte) Code {
	for try := uint32(0); ; try++ {
		sum := sha256.Sum256(slices.Concat([]byte(codeDomain), []byte{byte(length)}, binary.BigEndian.AppendUint32(nil, try), secret))
		var c Code
		for i := range length {
			c.words = append(c.words, wordList[binary.BigEndian.Uint32(sum[4*i:])%uint32(len(wordList))])
		}
		if c.valid() {
			return c
		}
	}
}

func (c Code) valid() bool { return sha256.Sum256([]byte(codeDomain + c.String()))[0]%oneIn == 0 }

// parseCode reads a code, in any letter case and with anything but letters around and
// between its words. Other words may stand around it, if they leave no doubt. Text
// that is a word away from a code gives ErrMistypedCode, though it may be meant as
// something else.
func parseCode(text string) (Code, error) {
	if len(text) > maxCodeText {
		return Code{}, errNoCode
	}
	text = joinCommand.ReplaceAllString(strings.ToLower(text), "nullmodem")
	code, failure := parseWords(text)
	if failure == nil {
		return code, nil
	}
	var found []Code
	try := func(pieces []string) (typo error) {
		for _, piece := range pieces {
			if code, err := parseWords(piece); err == nil {
				found = append(found, code)
			} else if errors.Is(err, ErrMistypedCode) {
				typo = err
			}
		}
		return typo
	}
	// One sequence of words in sixteen passes for a code, so the surest reading comes first:
	// words joined by hyphens, then words between punctuation, then any run of the list's words.
	typo := try(strings.Fields(text))
	if len(found) == 0 && typo != nil {
		return Code{}, typo
	}
	typo = try(strings.FieldsFunc(text, isDelimiter))
	if len(found) == 0 {
		failure = cmp.Or(typo, try(wordRuns(splitWords(text))), failure)
	}
	if len(found) == 0 {
		return Code{}, failure
	}
	if slices.ContainsFunc(found, func(c Code) bool { return !slices.Equal(c.words, found[0].words) }) {
		return Code{}, fmt.Errorf("%w: the text holds more than one; paste one alone", ErrMistypedCode)
	}
	return found[0], nil
}

func isDelimiter(r rune) bool {
	return unicode.Is(unicode.Quotation_Mark, r) || strings.ContainsRune("`*:;!?()[]", r)
}

func splitWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// wordRuns returns the stretches of a text that have only the list's words.
func wordRuns(text []string) []string {
	runs := []string{""}
	for _, word := range text {
		if slices.Contains(wordList, word) {
			runs[len(runs)-1] += " " + word
		} else {
			runs = append(runs, "")
		}
	}
	return runs
}

// parseWords reads a text in lower case that has no words but a code's.
func parseWords(text string) (Code, error) {
	c := Code{splitWords(text)}
	unknown := slices.DeleteFunc(slices.Clone(c.words), func(word string) bool { return slices.Contains(wordList, word) })
	switch n := len(c.words); {
	case n < inviteWords-1 || n > contactWords+1 || len(unknown) > 1:
		return Code{}, errNoCode
	case len(unknown) == 1:
		return Code{}, fmt.Errorf("%w: no code has the word %.40q; ask for it again", ErrMistypedCode, unknown[0])
	case n != inviteWords && n != contactWords:
		return Code{}, fmt.Errorf("%w: it has %d words, where an invite has %d and a contact %d", ErrMistypedCode, n, inviteWords, contactWords)
	case !c.valid():
		return Code{}, fmt.Errorf("%w: a word is wrong, missing or out of order; ask for it again", ErrMistypedCode)
	}
	return c, nil
}

// String returns the words with hyphens between, which a shell takes as one argument.
func (c Code) String() string { return strings.Join(c.words, "-") }

// ID is the number under which the code's holder is looked up and asked for.
// It says nothing of the secret words.
func (c Code) ID() uint64 {
	sum := sha256.Sum256(fmt.Append(nil, codeDomain, "place", len(c.words), c.words[:publicWords]))
	return binary.BigEndian.Uint64(sum[:])
}
