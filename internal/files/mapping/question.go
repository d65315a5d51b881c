package mapping

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// question is a problem with a table, and the ways in which flags might settle it. As an error it refuses the table, and
// as a doubt it is a warning. The ways are only proposals: advice.go tries them before the user sees any.
type question struct {
	problem error // nil for a doubt that is not worth a warning of its own
	ways    []way // the likeliest first
	hint    string
	// follow marks a doubt that the advice for a refused table settles too, to save the user another round.
	follow bool
}

// way is one answer to a question.
type way struct {
	flags []flag
	// when tells it from the others where they differ in the money, so that the user must choose. Without it, the first
	// way that works is proposed.
	when string
}

type flag struct{ name, value string }

func ask(ways []way, format string, args ...any) *question {
	return &question{problem: fmt.Errorf(format, args...), ways: ways}
}

// orElse sets what is said if no way works.
func (q *question) orElse(hint string) *question {
	q.hint = hint
	return q
}

func (q *question) followed() *question {
	q.follow = true
	return q
}

func (q *question) Unwrap() error { return q.problem }

func (q *question) Error() string {
	if q.hint == "" {
		return q.problem.Error()
	}
	return q.problem.Error() + ": " + q.hint
}

func when(condition string, flags ...flag) way { return way{flags, condition} }

// oneOf returns a way for each value of a flag.
func oneOf(name string, values ...string) (ways []way) {
	for _, value := range values {
		ways = append(ways, when("", flag{name, value}))
	}
	return ways
}

// columnWays returns a way for each column that could hold a field.
func (t *table) columnWays(f field, columns []int) (ways []way) {
	for _, column := range columns {
		ways = append(ways, when("", t.flag(f, column)))
	}
	return ways
}

// flag returns the flag that gives a field a column.
func (t *table) flag(f field, column int) flag {
	return flag{"column", f.String() + "=" + t.reference(column)}
}

// reference names a column in a flag: by its header, unless that is unclear or hard to paste.
func (t *table) reference(column int) string {
	header := t.headers[column]
	if header == "" || slices.Index(t.headers, header) != column || slices.Contains(t.headers[column+1:], header) ||
		!printable(header) || strings.ContainsAny(header, "'=") || header[0] == '-' {
		return strconv.Itoa(column + 1)
	}
	return header
}

func printable(text string) bool { return strconv.Quote(text) == `"`+text+`"` }

var shellWord = regexp.MustCompile(`^[\pL\pN_=.-]+$`)

// String spells the flag for a shell.
func (f flag) String() string {
	switch {
	case f.value == "":
		return "--" + f.name
	case shellWord.MatchString(f.value):
		return "--" + f.name + " " + f.value
	}
	return "--" + f.name + " '" + strings.ReplaceAll(f.value, "'", `'\''`) + "'"
}

func spell(flags []flag) string {
	words := make([]string, len(flags))
	for i, f := range flags {
		words[i] = f.String()
	}
	return strings.Join(words, " ")
}

// with returns the options that the command line would give with more flags.
func (o Options) with(flags []flag) Options {
	lists := map[string]*[]string{"column": &o.Column, "skip": &o.Skip, "only": &o.Only}
	texts := map[string]*string{"decimal": &o.Decimal, "date-order": &o.DateOrder, "timezone": &o.Timezone, "discount-as": &o.DiscountAs}
	for _, f := range flags {
		if list := lists[f.name]; list != nil {
			*list = append(slices.Clip(*list), f.value)
		} else if text := texts[f.name]; text != nil {
			*text = f.value
		} else if f.name == "fill-down" {
			o.FillDown = true
		}
	}
	return o
}
