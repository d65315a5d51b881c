package inspect

import (
	"regexp"
	"slices"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/source/guess"
)

var (
	kindName   = regexp.MustCompile(`(?i)^(event_?)?type$`)
	momentName = regexp.MustCompile(`(_at|At)$`)
	voided     = regexp.MustCompile(`(?i)cancel|fail|void|trash|delet|draft`)
)

// filters suggests the settings by which some messages may have to be left out. The user may take up all of them at once.
func (t table) filters() (settings []setting) {
	keep, skip := setting{name: "only", suggested: true}, setting{name: "skip", suggested: true}
	if t.isDebezium() {
		keep.name = "where" // only is refused there
	}
	for _, p := range t.Paths {
		name, seen := quoted(p.Name), distinct(p.Values)
		switch {
		case kindName.MatchString(p.Name) && seen != nil:
			keep.inner = append(keep.inner, setting{name: name, value: "[" + firstOf(seen) + "]", comment: "keep those that count."})
		case !guess.IsStatus(p):
		case momentName.MatchString(p.Name):
			skip.inner = append(skip.inner, setting{name: name, value: "'*'"})
		case p.All(guess.IsBool):
			skip.inner = append(skip.inner, setting{name: name, value: "true"})
		case seen != nil:
			s := blank(name, "seen: "+firstOf(seen))
			if void := slices.DeleteFunc(seen, func(v string) bool { return !voided.MatchString(v) }); len(void) > 0 {
				s.value = "[" + firstOf(void) + "]"
			}
			skip.inner = append(skip.inner, s)
		}
	}
	for _, s := range []setting{keep, skip} {
		if s.inner != nil {
			settings = append(settings, s)
		}
	}
	if settings == nil {
		return nil
	}
	return slices.Insert(settings, 0, remark("Every message counts. To leave some out, start from:"))
}

// distinct returns the texts of some values, sorted. It leaves out nulls, and those that are too long for a status.
func distinct(values []jsonscan.Value) (texts []string) {
	const longest = 80
	for _, v := range values {
		if text := v.String(); !v.Null() && len(text) <= longest {
			texts = append(texts, text)
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func firstOf(texts []string) string { return listed(texts[:min(len(texts), 12)]) }
