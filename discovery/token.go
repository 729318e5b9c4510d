package discovery

import (
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"unicode"
)

// A token is the text of a contact or an invite:
//
//	nmc or nmi, the version's digit, three letters of length, the payload and its CRC-32
//
// All after the digit is in Crockford's base 32, which has no letter that is
// easily taken for another. The length finds the end among other words; its
// third letter checks the first two, which tells a slip there from a cut.
const (
	tokenVersion  = '1'
	tokenAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	prefixSize    = 4
	lengthSize    = 3

	maxTokenText = 64 << 10 // bytes of text that are searched for a token
	// minToken letters must follow a prefix before text is taken for a token, so
	// that a room may be called "NMI 2".
	minToken = 16
)

// ErrWrongKind is the error of an invite where a contact is wanted, or the reverse.
var ErrWrongKind = errors.New("the wrong kind of code")

// The other reasons for which [ParseContact] and [ParseInvite] refuse a text. They
// are wrapped in errors that say what to do.
var (
	errNoCode   = errors.New("not a contact or an invite")
	errCutShort = errors.New("cut short")
	errMistyped = errors.New("mistyped or incomplete")
	errNewer    = errors.New("made by a newer version")
)

type tokenKind struct{ prefix, noun string }

var (
	contactToken = tokenKind{"nmc", "contact"}
	inviteToken  = tokenKind{"nmi", "invite"}

	tokenEncoding = base32.NewEncoding(tokenAlphabet).WithPadding(base32.NoPadding)
	lookalikes    = strings.NewReplacer("o", "0", "i", "1", "l", "1")
)

func lengthLetters(n int) string {
	high, low := n>>5&31, n&31
	return string([]byte{tokenAlphabet[high], tokenAlphabet[low], tokenAlphabet[(high+3*low+7)&31]})
}

func (k tokenKind) checksum(payload []byte) uint32 {
	return crc32.ChecksumIEEE(append([]byte(k.prefix), payload...))
}

func (k tokenKind) encode(payload []byte) string {
	body := binary.BigEndian.AppendUint32(slices.Clip(payload), k.checksum(payload))
	return k.prefix + string(tokenVersion) + lengthLetters(len(payload)) + tokenEncoding.EncodeToString(body)
}

// decode returns the payload of the first whole token of this kind in text.
func (k tokenKind) decode(text string) ([]byte, error) {
	if len(text) > maxTokenText {
		return nil, fmt.Errorf("%w: the text is over %d KiB; paste the %s alone", errNoCode, maxTokenText>>10, k.noun)
	}
	payload, err := k.search(text)
	if err == nil {
		return payload, nil
	}
	other, use := inviteToken, "this is an invite to a room, not a contact; join with it instead"
	if k == inviteToken {
		other, use = contactToken, "this is a contact, not an invite; add it as a friend, and their rooms will be listed"
	}
	if _, otherErr := other.search(text); otherErr == nil || errors.Is(err, errNoCode) && !errors.Is(otherErr, errNoCode) {
		return nil, fmt.Errorf("%w: %s", ErrWrongKind, use)
	}
	return nil, err
}

func (k tokenKind) search(text string) ([]byte, error) {
	letters := strings.Map(func(r rune) rune {
		if r = unicode.ToLower(r); 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, text)
	var failure error
	for {
		at := strings.Index(letters, k.prefix)
		if at < 0 || len(letters) < at+prefixSize+minToken {
			break
		}
		letters = letters[at+len(k.prefix):]
		version := lookalikes.Replace(letters[:1])[0]
		// "Unmistakable" has the prefix and a lookalike of 1, so only a true digit is blamed.
		blame := '1' <= letters[0] && letters[0] <= '9' && failure == nil
		if version == tokenVersion {
			payload, err := k.open(letters[1:])
			if err == nil {
				return payload, nil
			}
			if blame {
				failure = err
			}
		} else if blame {
			failure = fmt.Errorf("this %s was %w (format %c; this program reads %c): update the program", k.noun, errNewer, version, tokenVersion)
		}
	}
	if failure == nil {
		failure = fmt.Errorf("%w: the %s should be one long word that begins with %s%c", errNoCode, k.noun, k.prefix, tokenVersion)
	}
	return nil, failure
}

// open reads what follows the version.
func (k tokenKind) open(letters string) ([]byte, error) {
	length, letters := lookalikes.Replace(letters[:lengthSize]), letters[lengthSize:]
	size := strings.IndexByte(tokenAlphabet, length[0])<<5 | strings.IndexByte(tokenAlphabet, length[1])
	if lengthLetters(size) != length {
		return nil, k.mistyped()
	}
	want := tokenEncoding.EncodedLen(size + crc32.Size)
	if len(letters) < want {
		return nil, fmt.Errorf("this %s is %w, by %d of its letters: copy all of it", k.noun, errCutShort, want-len(letters))
	}
	body, err := tokenEncoding.DecodeString(lookalikes.Replace(letters[:want]))
	if err != nil || binary.BigEndian.Uint32(body[size:]) != k.checksum(body[:size]) {
		return nil, k.mistyped()
	}
	return body[:size], nil
}

func (k tokenKind) mistyped() error {
	return fmt.Errorf("this %s is %w: copy and paste it again", k.noun, errMistyped)
}
