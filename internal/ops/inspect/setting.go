package inspect

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/source"
)

// setting is a part of a drafted source file: a name with a value, or with further settings under it.
// One with no name is a comment on a line of its own.
type setting struct {
	name, value string // as YAML
	inner       []setting
	comment     string
	suggested   bool // it is written as a comment, for the user to take up
}

// blank returns a setting that the user must fill in. The advice says how.
func blank(name, advice string) setting {
	return setting{name: name, value: source.Blank, comment: advice}
}

func remark(text string) setting { return setting{comment: text} }

// withOptions returns a field that reads a path with some options. It takes one line unless an option needs its own.
func withOptions(name, path string, options []setting) setting {
	if options == nil {
		return setting{name: name, value: path}
	}
	options = slices.Insert(options, 0, setting{name: "path", value: path})
	if slices.ContainsFunc(options, func(o setting) bool { return o.comment != "" }) {
		return setting{name: name, inner: options}
	}
	var pairs []string
	for _, o := range options {
		pairs = append(pairs, o.name+": "+o.value)
	}
	return setting{name: name, value: "{" + strings.Join(pairs, ", ") + "}"}
}

// write starts each line with margin.
func (s setting) write(w *strings.Builder, margin string) {
	if s.name == "" {
		w.WriteString(margin + "# " + s.comment + "\n")
		return
	}
	if s.suggested {
		margin += "# "
	}
	w.WriteString(margin + strings.TrimSpace(s.name+": "+s.value))
	if s.comment != "" {
		w.WriteString("  # " + s.comment)
	}
	w.WriteString("\n")
	for _, inner := range s.inner {
		inner.write(w, margin+"  ")
	}
}

var plainScalar = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)

// quoted keeps a message's own text from being read as YAML, or as more than one line of it.
func quoted(text string) string {
	if plainScalar.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	encoded, _ := json.Marshal(text) // a string always marshals
	return string(encoded)
}

// listed quotes some texts, and puts commas between them.
func listed(texts []string) string {
	all := make([]string, len(texts))
	for i, text := range texts {
		all[i] = quoted(text)
	}
	return strings.Join(all, ", ")
}

// at returns the setting of that name under this one, or nil.
func (s *setting) at(name string) *setting {
	if i := slices.IndexFunc(s.inner, func(inner setting) bool { return inner.name == name }); i >= 0 {
		return &s.inner[i]
	}
	return nil
}

func (s *setting) set(value, comment string) { s.value, s.comment = value, comment }

func (s setting) withTopic(topic string) setting {
	s.inner = slices.Insert(slices.Clone(s.inner), 0, setting{name: "topic", value: quoted(topic)})
	return s
}
