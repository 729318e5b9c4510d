package testnet

import "time"

// Event is one line of the program's JSON output. A field that is missing or
// of another type fails the test that reads it.
type Event struct {
	// Name is the line's "event" field.
	Name string
	// At is when the line was read.
	At time.Time
	// Fields holds the whole line, as encoding/json decodes it.
	Fields map[string]any

	process *Process
}

// Text returns a field that is a string.
func (e Event) Text(key string) string { return field[string](e, key, e.Fields[key]) }

// Bool returns a field that is true or false.
func (e Event) Bool(key string) bool { return field[bool](e, key, e.Fields[key]) }

// Float returns a field that is a number.
func (e Event) Float(key string) float64 { return field[float64](e, key, e.Fields[key]) }

// Int returns a field that is a whole number.
func (e Event) Int(key string) int { return int(e.Float(key)) }

// Texts returns a field that is a list of strings.
func (e Event) Texts(key string) []string {
	var texts []string
	for _, item := range field[[]any](e, key, e.Fields[key]) {
		texts = append(texts, field[string](e, key, item))
	}
	return texts
}

func field[T any](e Event, key string, value any) T {
	typed, ok := value.(T)
	if !ok {
		e.process.t.Fatalf("want a %T as %q in the event %v", typed, key, e.Fields)
	}
	return typed
}
