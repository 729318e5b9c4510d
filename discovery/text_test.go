package discovery

import (
	"strings"
	"testing"
)

func TestParseText(t *testing.T) {
	code := InviteCode(nil).String()
	for want, texts := range map[Form][]string{
		FormName: {"", "den", "Ann's room", "NMI 2", "v1.2", "round 2: fight", "1942", "/b/", "an unmistakably long name for a room"},
		FormAddress: {
			"192.168.1.20", " '192.168.1.20:44900'\n", "192.168.1.300", "[::1]:44900", "fd00::1", "localhost",
			"ann-pc:44900", "Ann-PC.local", "/ip4/10.0.0.1/tcp/1",
		},
		FormContact:      {testContact.String(), testContact.String()[:30], "I am " + testContact.String()},
		FormInvite:       {testInvite.String(), testInvite.String()[:30], "nullmodem join " + testInvite.String()},
		FormInviteCode:   {code, strings.ReplaceAll(code, "-", " "), "nullmodem join " + code},
		FormContactCode:  {ContactCode(nil).String()},
		FormMistypedCode: {code[:strings.LastIndex(code, "-")], code + "x"},
	} {
		for _, text := range texts {
			if got := ParseText(text).Form; got != want {
				t.Errorf("%q has form %d, want %d", text, got, want)
			}
		}
	}
}

func FuzzParseText(f *testing.F) {
	for _, seed := range []string{"den", "pc.local:1", testContact.String(), testInvite.String()[:30], ContactCode(nil).String(), InviteCode(nil).String() + "x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		typed := ParseText(text)
		whole := typed.Form == FormInviteCode || typed.Form == FormContactCode
		if whole != (typed.Code.String() != "") || whole && typed.Err != nil || typed.Form == FormMistypedCode && typed.Err == nil {
			t.Fatalf("%q was read as %+v", text, typed)
		}
		if again := ParseText(typed.Code.String()); whole && (again.Form != typed.Form || again.Code.ID() != typed.Code.ID()) {
			t.Errorf("%q was read as %+v, which gives %+v", text, typed, again)
		}
	})
}
