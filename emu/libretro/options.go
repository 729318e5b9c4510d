package libretro

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Option is one of a core's settings.
type Option struct {
	// Key is its name in Config.Options.
	Key string
	// Title and Help are for people. Help may be empty.
	Title, Help string
	// Values are those that it can take.
	Values []string
	// Default is the core's own choice, and Value the one in force.
	Default, Value string
}

// The three generations of declaration in libretro.h.
type (
	variable struct{ key, value *byte }

	optionValues struct {
		values   [128]struct{ value, label *byte }
		fallback *byte
	}
	optionV1 struct {
		key, title, help *byte
		optionValues
	}
	optionV2 struct {
		key, title, _, help, _, _ *byte
		optionValues
	}
	optionsV2 struct {
		_           uintptr
		definitions *optionV2
	}
)

// options are fixed for the life of a core, since a change is not in its state.
type options struct {
	given map[string]string
	// preferred replace the defaults, where the core has such values.
	preferred map[string]string
	// imposed are answered in place of any other value.
	imposed map[string]string
	list    []Option
	// texts are the C strings handed out, which a core may keep.
	texts map[string]uintptr
}

func (o *options) declareV0(first *variable) {
	terminated(first, func(v *variable) { o.declare(parseVariable(goString(v.key), goString(v.value))) })
}

// parseVariable reads a declaration of the form "Title; default|other".
func parseVariable(key, text string) Option {
	title, values, _ := strings.Cut(text, ";")
	return Option{Key: key, Title: title, Values: strings.Split(strings.TrimLeft(values, " "), "|")}
}

func (o *options) declareV1(first *optionV1) {
	terminated(first, func(d *optionV1) { o.declare(d.option(d.key, d.title, d.help)) })
}

func (o *options) declareV2(all *optionsV2) {
	if all != nil {
		terminated(all.definitions, func(d *optionV2) { o.declare(d.option(d.key, d.title, d.help)) })
	}
}

func (d *optionValues) option(key, title, help *byte) Option {
	option := Option{Key: goString(key), Title: goString(title), Help: goString(help), Default: goString(d.fallback)}
	for _, v := range &d.values {
		if v.value == nil {
			break
		}
		option.Values = append(option.Values, goString(v.value))
	}
	return option
}

// declare adds an option, or replaces it: cores declare again once they know the game.
func (o *options) declare(option Option) {
	if len(option.Values) == 0 {
		return
	}
	if !slices.Contains(option.Values, option.Default) {
		option.Default = option.Values[0]
	}
	option.Value = option.Default
	if value := o.preferred[option.Key]; value != "" && slices.Contains(option.Values, value) {
		option.Value = value
	}
	if key, ok := match(slices.Sorted(maps.Keys(o.given)), option.Key); ok {
		if value, ok := match(option.Values, o.given[key]); ok {
			option.Value = value
		}
	}
	if old := o.find(option.Key); old != nil {
		*old = option
	} else {
		o.list = append(o.list, option)
	}
}

func (o *options) find(key string) *Option {
	if i := slices.IndexFunc(o.list, func(option Option) bool { return option.Key == key }); i >= 0 {
		return &o.list[i]
	}
	return nil
}

func (o *options) answer(v *variable) {
	key := goString(v.key)
	value, known := o.imposed[key]
	if option := o.find(key); option != nil && !known {
		value, known = option.Value, true
	}
	if !known {
		v.value = nil
		return
	}
	if o.texts == nil {
		o.texts = map[string]uintptr{}
	}
	if o.texts[value] == 0 {
		o.texts[value] = cString(value)
	}
	v.value = at[byte](o.texts[value])
}

// check describes each given option that the core does not have.
func (o *options) check(core string) (mistakes []string) {
	var keys []string
	for _, option := range o.list {
		keys = append(keys, option.Key)
	}
	for _, given := range slices.Sorted(maps.Keys(o.given)) {
		key, known := match(keys, given)
		switch {
		case len(keys) == 0:
			mistakes = append(mistakes, fmt.Sprintf("the core %s has no option %q, nor any other", core, given))
		case !known:
			mistakes = append(mistakes, fmt.Sprintf("the core %s has no option %q; the nearest is %s", core, given, nearest(keys, given)))
		default:
			values := o.find(key).Values
			if _, ok := match(values, o.given[given]); !ok {
				mistakes = append(mistakes, fmt.Sprintf("the option %s of the core %s cannot be %q; it takes %s", key, core, o.given[given], some(values)))
			}
		}
	}
	return mistakes
}

// match finds a name as it is, or else whatever its letter case and outer spaces.
func match(names []string, typed string) (string, bool) {
	if slices.Contains(names, typed) {
		return typed, true
	}
	for _, name := range names {
		if strings.EqualFold(strings.TrimSpace(name), strings.TrimSpace(typed)) {
			return name, true
		}
	}
	return "", false
}

// nearest returns the name that shares most pairs of letters with typed, and
// of those the shortest.
func nearest(names []string, typed string) string {
	typed = strings.ToLower(typed)
	score := func(name string) (n int) {
		for i := range len(typed) - 1 {
			if strings.Contains(strings.ToLower(name), typed[i:i+2]) {
				n++
			}
		}
		return n<<8 - len(name)
	}
	return slices.MaxFunc(names, func(a, b string) int { return score(a) - score(b) })
}
