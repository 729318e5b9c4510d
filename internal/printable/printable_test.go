package printable

import "testing"

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"ゲーム 🎮 café":          "ゲーム 🎮 café",
		"a\x1b[2Jb\u009b\r\n": "a [2Jb   ",
		"a\u202eb\u2028c":     "a b c",
		"caf\xe9":             "caf\ufffd",
	} {
		if got := Text(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
