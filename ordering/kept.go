package ordering

import (
	"fmt"
	"maps"
	"slices"
)

// What one person may keep for latecomers: so many bytes, under so many keys.
const (
	maxKept = 320 << 10
	MaxKeys = 16
)

// Kept returns the latest message under each key of each member's person, in
// the order of the log. The slice is valid until the next entry.
func (l *Log) Kept() []Entry { return l.kept }

// keep updates what is kept for an entry that was just heard.
func (l *Log) keep(entry Entry) {
	person := entry.Member.Person
	switch {
	case entry.Kind == Left:
		l.kept = slices.DeleteFunc(l.kept, func(e Entry) bool { return e.Member.Person == person })
	case entry.Kind == Message && entry.Key != "":
		sizes := l.keptSizes(person)
		sizes[entry.Key] = len(entry.Data)
		if checkKept(sizes, maxKept, MaxKeys) != nil {
			return
		}
		l.kept = slices.DeleteFunc(l.kept, func(e Entry) bool { return e.Member.Person == person && e.Key == entry.Key })
		if len(entry.Data) > 0 {
			l.kept = append(l.kept, entry)
		}
	}
}

// CheckKeep returns an error if keeping data under key would leave this person with more
// than so many bytes or keys, among the keys that count. It lets a caller set lower
// limits than those of [Log.Keep].
func (l *Log) CheckKeep(key string, data []byte, maxBytes, maxKeys int, counts func(key string) bool) error {
	sizes := l.keptSizes(l.config.Self.Person)
	for _, item := range l.pending.items {
		rec, _ := parseRecord(item.raw)
		sizes[rec.key] = len(rec.data)
	}
	sizes[key] = len(data)
	maps.DeleteFunc(sizes, func(key string, _ int) bool { return key == "" || !counts(key) })
	return checkKept(sizes, maxBytes, maxKeys)
}

func (l *Log) keptSizes(person string) map[string]int {
	sizes := map[string]int{}
	for _, e := range l.kept {
		if e.Member.Person == person {
			sizes[e.Key] = len(e.Data)
		}
	}
	return sizes
}

// checkKept refuses sizes, by key, that come to more than so many bytes or keys.
func checkKept(sizes map[string]int, maxBytes, maxKeys int) error {
	keys, total := 0, 0
	for _, size := range sizes {
		keys += min(size, 1)
		total += size
	}
	if keys > maxKeys || total > maxBytes {
		return fmt.Errorf("one member may keep %d bytes under %d keys, and no more", maxBytes, maxKeys)
	}
	return nil
}
