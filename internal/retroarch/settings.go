package retroarch

import (
	"os"
	"strings"
)

// maxText is the size of the largest settings file that is read. RetroArch's own has about 100 kB.
const maxText = 4 << 20

// readText returns "" for a file that is missing, unreadable or too large.
func readText(path string) string {
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 || info.Size() > maxText {
		return ""
	}
	text, _ := os.ReadFile(path)
	return string(text)
}

// ParseSettings reads retroarch.cfg or a core's info file. Both have lines of the form
// key = "value", where the quotes are optional and # begins a comment. Of two lines with
// one key, the first counts.
func ParseSettings(text string) map[string]string {
	settings := map[string]string{}
	for line := range strings.Lines(strings.TrimPrefix(text, "\uFEFF")) {
		key, value, isSetting := strings.Cut(line, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if _, repeated := settings[key]; !isSetting || repeated || strings.Contains(key, "#") {
			continue
		}
		end := "#"
		if strings.HasPrefix(value, `"`) {
			value, end = value[1:], `"`
		}
		value, _, _ = strings.Cut(value, end)
		settings[key] = strings.TrimSpace(value)
	}
	return settings
}
