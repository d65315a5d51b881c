package source

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/pkg/order"
)

// matcher is a Match, compiled.
type matcher []condition

type condition struct {
	finder    *finder
	paths     choice
	values    []string
	numbers   []order.Amount // those of the values that are numbers, with 1 for true and 0 for false
	byAbsence bool           // it may hold of a message that lacks the path
}

func newMatcher(f *finder, match Match) (compiled matcher) {
	for _, key := range slices.Sorted(maps.Keys(match)) {
		c := condition{finder: f, values: match[key], byAbsence: slices.Contains(match[key], "null") || slices.Contains(match[key], "")}
		for _, path := range PathsOf(key) {
			c.paths = append(c.paths, f.add(path))
		}
		for _, value := range c.values {
			if n, numeric := numberOf([]byte(value)); numeric {
				c.numbers = append(c.numbers, n)
			}
		}
		compiled = append(compiled, c)
	}
	return compiled
}

// numberOf reads a value that is compared as a number. One with a leading zero, such as a postcode, is text.
func numberOf(text []byte) (n order.Amount, ok bool) {
	switch {
	case len(text) == 0 || len(text) > 1 && text[0] == '0' && text[1]-'0' <= 9:
		return n, false
	case text[0] == '-' || text[0]-'0' <= 9:
		return n, parseAmount(text, &n)
	case bytes.EqualFold(text, []byte("true")):
		return order.MustAmount("1"), true
	}
	return n, bytes.EqualFold(text, []byte("false"))
}

// Matches reports whether one of a condition's values holds of a message's.
func Matches(wanted string, v jsonscan.Value) bool {
	c := newMatcher(new(finder), Match{"value": {wanted}})[0]
	c.paths[0].Value = v
	holds, _ := c.holds()
	return holds
}

// holds also reports whether Debezium has left the value out.
func (c *condition) holds() (holds, leftOut bool) {
	v := c.paths.value()
	if v.Raw == nil && !c.byAbsence {
		return false, false
	}
	var room [64]byte
	text, _ := v.Text(room[:0])
	if isUnavailable(text) {
		return false, true
	}
	for _, value := range c.values {
		if value == "*" && !v.Null() && len(text) > 0 && !c.finder.omitted(v) {
			return true, false
		}
		if value == "null" && v.Null() || strings.EqualFold(value, string(text)) {
			return true, false
		}
	}
	if c.numbers == nil {
		return false, false
	}
	n, numeric := numberOf(text)
	return numeric && slices.ContainsFunc(c.numbers, func(wanted order.Amount) bool { return wanted.Cmp(n) == 0 }), false
}

// any reports whether one of the conditions holds. It sets unknown, unless that is nil, if a value was left out.
func (m matcher) any(unknown *bool) bool { return m.first(true, unknown) }

// all reports whether no condition fails, and sets unknown as any does.
func (m matcher) all(unknown *bool) bool { return !m.first(false, unknown) }

// first reports whether a condition is known to have the outcome that is wanted.
func (m matcher) first(wanted bool, unknown *bool) bool {
	for i := range m {
		if holds, leftOut := m[i].holds(); leftOut && unknown != nil {
			*unknown = true
		} else if !leftOut && holds == wanted {
			return true
		}
	}
	return false
}
