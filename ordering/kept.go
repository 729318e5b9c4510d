package ordering

import (
	"fmt"
	"slices"
)

// What one person may keep for latecomers: so many bytes, under so many keys.
const (
	MaxKept = 320 << 10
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
		if CheckKept(sizes, MaxKept, MaxKeys) != nil {
			return
		}
		l.kept = slices.DeleteFunc(l.kept, func(e Entry) bool { return e.Member.Person == person && e.Key == entry.Key })
		if len(entry.Data) > 0 {
			l.kept = append(l.kept, entry)
		}
	}
}

// WouldKeep returns the size under each of this person's keys, once data has been kept
// under key and all of this member's entries have been heard.
func (l *Log) WouldKeep(key string, data []byte) map[string]int {
	sizes := l.keptSizes(l.config.Self.Person)
	for _, item := range l.pending.items {
		if rec, _ := parseRecord(item.raw); rec.key != "" {
			sizes[rec.key] = len(rec.data)
		}
	}
	sizes[key] = len(data)
	return sizes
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

// CheckKept refuses sizes, by key, that come to more than so many bytes or keys.
func CheckKept(sizes map[string]int, maxBytes, maxKeys int) error {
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
