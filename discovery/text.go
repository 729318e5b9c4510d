package discovery

import (
	"errors"
	"net/netip"
	"regexp"
	"strings"
	"unicode"
)

// Form is what a text that a user typed looks like.
type Form int

// The forms of text.
const (
	FormName         Form = iota // none of the others, so perhaps a room's name
	FormAddress                  // a multiaddr, an IP address, or a host name with a dot or a port
	FormContact                  // whole or damaged
	FormInvite                   // whole or damaged
	FormContactCode              // six words
	FormInviteCode               // five words
	FormMistypedCode             // one word away from either
)

// IsCode reports whether the text is a short code, whole or mistyped.
func (f Form) IsCode() bool { return f >= FormContactCode }

// Text is what a user typed to name a room or a node.
type Text struct {
	Form Form
	// Code is set for FormContactCode and FormInviteCode.
	Code Code
	// Err says what is wrong with a mistyped code, or a damaged contact or invite.
	Err error
}

var hostLike = regexp.MustCompile(`(?i)^(localhost|([\w-]+\.)+[a-z]{2,}\.?|\d+(\.\d+){3}|[\w.-]+:\d{2,}|\[[\da-f:.]+\](:\d*)?|/(ip[46]|dns[46]?|dnsaddr|p2p)/.*)$`)

// ParseText tells what text looks like, without using the network. A room may be called
// "Mr.Do" or "alpha bravo delta echo hotel", so look among the listed rooms first.
func ParseText(text string) Text {
	_, inviteErr := inviteToken.decode(text)
	_, contactErr := contactToken.decode(text)
	_, ipErr := netip.ParseAddr(unquote(text))
	code, codeErr := parseCode(text)
	damaged := func(err error) bool { return !errors.Is(err, errNoCode) && !errors.Is(err, ErrWrongKind) }
	switch {
	case inviteErr == nil:
		return Text{Form: FormInvite}
	case contactErr == nil:
		return Text{Form: FormContact}
	case ipErr == nil || hostLike.MatchString(unquote(text)):
		return Text{Form: FormAddress}
	case damaged(inviteErr):
		return Text{Form: FormInvite, Err: inviteErr}
	case damaged(contactErr):
		return Text{Form: FormContact, Err: contactErr}
	case len(code.words) == inviteWords:
		return Text{Form: FormInviteCode, Code: code}
	case len(code.words) == contactWords:
		return Text{Form: FormContactCode, Code: code}
	case errors.Is(codeErr, ErrMistypedCode):
		return Text{Form: FormMistypedCode, Err: codeErr}
	}
	return Text{Form: FormName}
}

func unquote(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Quotation_Mark, r) || strings.ContainsRune("`<>", r)
	})
}
